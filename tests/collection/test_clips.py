import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from subwindow import Detector, count_objects, detect_images, measure_objects, read_image
from subwindow.cli import main
from subwindow.images import find_images
from tests.clips import overwrite_middle, write_clip
from tests.collection.test_counting import rows
from tests.photographs import SquareFinder, Watched, write_squares

# Squares and circles, second by second: enough for three parts.
SCENES = [(0, 0), (1, 0), (3, 0), *[(0, 0)] * 14, (2, 2), (0, 1), (0, 0)]


class RowFinder(SquareFinder):
    """Takes the patches in the lower row for circles."""

    def detect(self, image, min_confidence=None):
        found = super().detect(image, min_confidence)
        return replace(found, label=np.where(found.xyxy[:, 1] < 30, *self.classes))


def scene(*counts):
    pixels = np.zeros((64, 96, 3), np.uint8)
    for top, count in zip((8, 40), counts, strict=True):
        for left in range(8, 8 + 24 * count, 24):
            pixels[top : top + 16, left : left + 16] = 255
    return pixels


def write_scenes(name, scenes=SCENES):
    return write_clip(Path(name), [scene(*each) for each in scenes for _ in range(4)], "mjpeg", 4)


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Detector, "load", lambda path: RowFinder())
    write_scenes("in/a.MP4")
    write_squares(Path("in/a.png"), 1)
    return lambda options: (main(["detect", "model", *options.split()]), *capfd.readouterr())


def test_a_clip_counts_the_most_at_once_and_its_objects_carry_their_time():
    measure_objects(RowFinder(), "in", "o.csv", counts="c.csv", pixel_size="1cm")
    assert rows(Path("c.csv"))[1:] == [["a.MP4", "", "3", "2", "ok"], ["a.png", "", "1", "0", "ok"]]
    objects = rows(Path("o.csv"))[1:]
    times = {"1.000": 1, "2.000": 3, "17.000": 4, "18.000": 1, "": 1}
    assert Counter(row[1] for row in objects) == times
    assert objects[0] == "a.MP4 1.000 square 0.75 8 8 24 24 16 16 16 16".split()  # noqa: SIM905


@pytest.mark.parametrize(("fps", "step"), [(1, 1), (0.1, 10), (1 / 3, 3), (2, 0.5), (60, 0.25)])
def test_frames_at_the_rate_that_is_asked_for(fps, step):
    (clip,) = detect_images(RowFinder(), "in/a.MP4", fps=fps)
    assert (clip.path, clip.size) == (Path("in/a.MP4"), (96, 64))
    assert [(time, len(found)) for time, found in clip.frames] == [
        (time, sum(SCENES[int(time)])) for time in np.arange(0, 20, step)
    ]


@pytest.mark.parametrize("fps", [-1, np.nan, np.inf])
def test_a_rate_that_is_none_is_refused(fps):
    with pytest.raises(ValueError, match="fps must be"):
        detect_images(RowFinder(), "in", fps=fps)


def test_clips_are_passed_over_at_rate_0_and_by_all_else(caplog):
    assert [each.path for each in detect_images(RowFinder(), "in", fps=0)] == [Path("in/a.png")]
    assert list(find_images("in")) == [Path("in/a.png")]
    assert caplog.messages == ["passed over: 1 .mp4"] * 2


@pytest.mark.parametrize(("fps", "jobs"), [(1, 2), (0.5, 3)])
def test_a_run_resumes_within_a_clip_unless_the_rate_is_another(fps, jobs):
    count_objects(RowFinder(), "in", "whole.csv", fps=fps)
    with Watched(limit=2) as executor, pytest.raises(KeyboardInterrupt):
        count_objects(RowFinder(), "in", "c.csv", executor=executor)
    with Watched() as executor:
        count_objects(RowFinder(), "in", "c.csv", fps=fps, executor=executor)
    assert executor.jobs == jobs
    assert rows(Path("c.csv")) == rows(Path("whole.csv"))


def test_damaged_clips_are_named_once_and_the_rest_are_done(run):
    cut = write_scenes("in/0 cut.avi")
    cut.write_bytes(cut.read_bytes()[:20_000])
    overwrite_middle(write_scenes("in/0 hole.mov"), bytes)
    Path("in/0 text.mp4").write_text("frames")
    status, _, error = run("in --counts c.csv")
    assert status == 1
    assert [row[2:] for row in rows(Path("c.csv"))[1:5]] == [
        *[["", "", "unreadable"]] * 3,
        ["3", "2", "ok"],
    ]
    *skipped, _ = error.splitlines()
    for line, name in zip(skipped, ["cut.avi", "hole.mov", "text.mp4"], strict=True):
        assert line.count(name) == 1


def test_the_table_and_json_give_each_frames_time(run):
    write_scenes("empty.avi", [(0, 0)] * 3)
    table = run("in/a.MP4 empty.avi")[1].splitlines()
    assert table[1].endswith("in/a.MP4 at 1.000 s")
    assert table[10].split()[4:] == ["no", "box", "-", "empty.avi"]
    lines = [json.loads(line) for line in run("in/a.MP4 --json")[1].splitlines()]
    assert [(line["path"], line["time"], len(line["boxes"])) for line in lines] == [
        ("in/a.MP4", time, sum(counts)) for time, counts in enumerate(SCENES)
    ]


def test_a_clips_picture_is_its_fullest_frame_and_labels_leave_it_out(run):
    status, _, error = run("in --pictures boxed --yolo labels --coco r.json")
    assert (status, error.count("leave out the clips")) == (0, 2)
    picture = read_image("boxed/a.MP4.jpg")
    assert picture[[20, 52], 40].min() > 200
    assert picture[20, 64].max() < 50
    assert sorted(path.name for path in Path("labels").iterdir()) == ["a.txt", "classes.txt"]
    assert [each["file_name"] for each in json.loads(Path("r.json").read_text())] == ["a.png"]


def test_labels_alone_cost_no_work_on_clips(run):
    assert run("in --yolo labels")[::2] == (0, "passed over: 1 .mp4\n")
