import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from subwindow import Detector
from subwindow.cli import main
from tests.photographs import SquareFinder, write_squares


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command on two images, with a model that finds squares and calls them `=1+1`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Detector, "load", lambda path: SquareFinder(("=1+1",)))
    Path("model").touch()
    write_squares(Path("photos/a b/two.png"), 2)
    write_squares(Path("photos/none.jpg"), 0)
    return lambda options: (main(["detect", "model", *options.split()]), *capsys.readouterr())


def test_a_table_by_default(run):
    status, output, _ = run("photos")
    assert status == 0
    assert output.splitlines()[1].split()[:6] == ["8", "8", "24", "24", "0.75", "=1+1"]
    assert len(output.splitlines()) == 4


def test_json_keeps_the_order_and_goes_on_past_an_unreadable_file(run):
    Path("torn.jpg").write_bytes(b"\xff\xd8")
    status, output, error = run("photos/none.jpg torn.jpg photos --json")
    lines = [json.loads(line) for line in output.splitlines()]
    assert [Path(line["path"]).name for line in lines] == ["none.jpg", "two.png"]
    assert lines[0]["boxes"] == []
    assert lines[1]["boxes"][0] == {"box": [8, 8, 24, 24], "score": 0.75, "label": "=1+1"}
    assert status == 1
    assert "torn.jpg" in error


@pytest.mark.parametrize(("threshold", "count"), [(0.5, 2), (0.9, 0)])
def test_every_output_at_once_also_without_detections(run, threshold, count):
    options = "--counts c.csv --coco c.json --yolo labels --pictures boxed --objects o.csv"
    assert run(f"photos {options} --min-confidence {threshold}")[:2] == (0, "")
    assert Path("c.csv").read_text().splitlines()[:2] == [
        "path,time,'=1+1,status",
        f"a b/two.png,,{count},ok",
    ]
    assert len(Path("o.csv").read_text().splitlines()) == 1 + count
    assert len(json.loads(Path("c.json").read_text())) == count
    assert len(Path("labels/a b/two.txt").read_text().splitlines()) == count
    assert Path("labels/none.txt").read_text() == ""
    red, green, _ = Image.open("boxed/a b/two.png.jpg").split()
    assert (np.subtract(red, green, dtype=int).max() > 100) == bool(count)


def test_earlier_pictures_are_replaced_and_are_not_taken_for_images(run):
    assert run("photos --pictures photos/boxed")[:2] == run("photos --pictures photos/boxed")[:2]
    assert not Path("photos/boxed/boxed").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--pictures photos --overwrite",
        "--pictures mine",
        "--counts photos/none.jpg --overwrite",
        "--coco model --overwrite",
        "--counts mine/none.txt",
        "--coco mine/none.txt",
        "--yolo mine",
        "--counts both --coco both",
        "--counts mine --overwrite",
        "--yolo model",
        "--counts c.csv --pictures model/boxed",
        "--coco-ids model",
        "--objects mine/none.txt",
        "--objects both --counts both",
        "--pixel-size 2um",
        "--objects o.csv --pixel-size 2",
        "gone.jpg --counts c.csv",
        "--min-confidence 50 --yolo labels",
    ],
)
def test_a_refusal_changes_no_file(run, tmp_path, options):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write_squares(Path("mine/none.jpg"), 3)
    Path("mine/none.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    before = files()
    status, output, error = run(f"photos {options}")
    assert (status, output, error.count("\n")) == (1, "", 1)
    assert files() == before


def test_labels_are_replaced_when_asked(run):
    Path("photos/none.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    assert run("photos --yolo photos --overwrite")[0] == 0
    assert Path("photos/none.txt").read_text() == ""


def test_a_folder_without_images_is_an_error(run):
    Path("empty").mkdir()
    assert run("empty") == (1, "", "error: there are no images in empty\n")
