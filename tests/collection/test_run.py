import errno
import itertools
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from subwindow import read_image
from subwindow.collection.coco import CocoResults
from subwindow.collection.counting import CountsTable
from subwindow.collection.objects import ObjectsTable
from subwindow.collection.pictures import PictureFolder
from subwindow.collection.run import write_outputs
from subwindow.collection.yolo import YoloLabels
from subwindow.report.pictures import detections_jpeg
from tests.photographs import SquareFinder, Watched, write_squares

CLASSES = SquareFinder.classes
OUTPUTS = {
    "counts": CountsTable(Path("out/c.csv"), CLASSES),
    "objects": ObjectsTable(Path("out/o.csv")),
    "coco": CocoResults(Path("out/r.json"), CLASSES),
    "yolo": YoloLabels(Path("out/y"), CLASSES),
    "pictures": PictureFolder(Path("out/p"), partial(detections_jpeg, CLASSES)),
}
MIXES = [" ".join(mix) for n in range(1, 6) for mix in itertools.combinations(OUTPUTS, n)]
ALL = MIXES[-1]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count in range(5):
        write_squares(Path(f"in/{count}.png"), count)


def run(mix, detector=None, **options):
    outputs = [OUTPUTS[kind] for kind in mix.split()]
    return write_outputs(detector or SquareFinder(), "in", outputs, **options)


def interrupt(mix, after=3):
    with Watched(limit=after) as executor, pytest.raises(KeyboardInterrupt):
        run(mix, executor=executor)


def jobs_to_finish(mix):
    with Watched() as executor:
        assert run(mix, executor=executor)
    return executor.jobs


def written():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("mix", MIXES)
def test_every_mix_of_outputs_resumes(mix):
    run(mix)
    expected = written()
    shutil.rmtree("out")
    interrupt(mix)
    interrupt(mix, after=1)
    assert jobs_to_finish(mix) == 1
    assert written() == expected
    assert not list(Path("out").rglob(".*"))


def test_resuming_draws_again_what_is_gone_or_of_another_run():
    run("pictures", min_confidence=0.9)
    stale = Path("out/p/2.png.jpg").read_bytes()
    interrupt("pictures")
    Path("out/p/1.png.jpg").unlink()
    Path("out/p/2.png.jpg").write_bytes(stale)
    assert jobs_to_finish("pictures") == 4
    assert len(written()) == 5
    assert Path("out/p/2.png.jpg").read_bytes() != stale


@pytest.mark.parametrize("name", ["1.txt", "4.txt"])
def test_resuming_spares_labels_that_were_edited_meanwhile(name):
    interrupt("yolo")
    Path("out/y", name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        run("yolo")
    assert Path("out/y", name).read_text() == "mine"


def test_the_labels_of_a_finished_run_are_the_users():
    run("yolo")
    with pytest.raises(FileExistsError, match="already holds labels"):
        run("yolo")


@pytest.mark.parametrize(
    ("mix", "names"),
    [
        ("yolo", ["a.jpg", "a.png"]),
        ("yolo", ["a.jpg", "A.png"]),
        ("yolo", ["\u00e9.jpg", "e\u0301.png"]),
        ("yolo", ["Classes.jpg"]),
        ("yolo", ["a.jpg", "a.txt/b.jpg"]),
        ("pictures", ["a.png", "a.png.jpg"]),
        ("pictures", ["a.png", "A.PNG.JPG"]),
        ("coco", ["a.jpg", "a.png"]),
        ("coco", ["01.jpg"]),
    ],
)
def test_a_clash_of_names_is_found_before_the_work(mix, names):
    for name in names:
        write_squares(Path("in", name), 1)
    with Watched(limit=0) as executor, pytest.raises(ValueError, match="rename one"):
        run(f"counts {mix}", executor=executor)
    assert not Path("out").exists()


@pytest.mark.parametrize("path", ["out/y", "out/y/../y/3.txt", "out/Y/classes.txt", "out"])
def test_two_outputs_never_share_a_file(path):
    with pytest.raises(ValueError, match="rename one"):
        write_outputs(SquareFinder(), "in", [OUTPUTS["yolo"], CountsTable(Path(path), CLASSES)])


@pytest.mark.parametrize("mishap", ["absent", "empty", "unreadable"])
def test_earlier_results_outlast_the_images(mishap):
    run("counts coco")
    earlier = written()
    shutil.rmtree("in")
    if mishap != "absent":
        Path("in").mkdir()
    if mishap == "unreadable":
        Path("in/0.png").symlink_to("../drive/0.png")
    with pytest.raises(ValueError, match="no image"):
        run("counts coco")
    assert written() == earlier


def test_a_picture_that_cannot_be_written_is_named_and_the_rest_are_done(caplog):
    Image.new("L", (66_000, 2)).save("in/wide.png")
    write_squares(Path(f"in/{'n' * 250}.png"), 1)
    Path("out/p/2.png.jpg").mkdir(parents=True)
    interrupt(ALL, after=6)
    assert not run(ALL)
    assert Path("out/c.csv").read_text().count(",ok") == 7
    assert sum(path.suffix == ".jpg" for path in written()) == 4
    assert all(name in caplog.text for name in ("wide.png", "nnn.png.jpg", "2.png.jpg"))


@pytest.mark.parametrize("name", ["1.png.jpg", "2.txt", "c.csv", "o.csv", "r.json"])
def test_a_full_disk_names_the_file_and_the_run_resumes(monkeypatch, name):
    def fill(draft, target):
        if target.name == name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.replace(draft, target)  # noqa: PTH105

    with monkeypatch.context() as full:
        full.setattr(Path, "replace", fill)
        with pytest.raises(OSError, match=f"^cannot write out/.*{name}: No space left"):
            run(ALL)
    assert jobs_to_finish(ALL) < 5
    assert len(written()) == 14


class DeepFinder(SquareFinder):
    """A model that learned from values of 29,300 to 29,800."""

    def read(self, image):
        return read_image(image, (29_300, 29_800), strict=True)

    def detect(self, image, min_confidence=None):
        return super().detect(self.read(image), min_confidence)


def test_deep_images_are_drawn_and_reported_by_the_models_range(caplog):
    warm = np.full((40, 200), 29_300, np.uint16)
    warm[5:35, 100:130] = 29_800
    Image.fromarray(warm).save("in/warm.png")
    Image.fromarray(warm + 20_000).save("in/x.png")
    assert not run(ALL, DeepFinder())
    rows = Path("out/c.csv").read_text().splitlines()
    assert rows[-2:] == ["warm.png,,1,0,ok", "x.png,,,,out of range"]
    assert caplog.text.count("x.png") == 1
    assert not Path("out/y/x.txt").exists()
    picture = read_image("out/p/warm.png.jpg")
    assert picture[20, 115].min() > 240
    assert picture[30, 10].max() < 15


def test_each_image_is_opened_once(monkeypatch):
    opened = []

    def watch(file, *arguments, open_image=Image.open, **options):
        opened.append(file)
        return open_image(file, *arguments, **options)

    monkeypatch.setattr(Image, "open", watch)
    run(ALL)
    assert len(opened) == 5
