import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from subwindow.boxes import iou
from subwindow.cli import main
from tests.photographs import texture, write_textures


@pytest.fixture(autouse=True)
def indexed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_textures(tmp_path / "photos", range(4))
    assert main(["index", "photos", "-o", "photos.index"]) == 0
    assert "holds 4 images: 4 added" in capsys.readouterr().err


def test_json_has_a_line_for_each_image_and_the_best_first(tmp_path, capsys):
    main(
        [
            "find",
            "photos.index",
            "photos/02.png",
            "--box",
            "20,10,120,90",
            "-k3",
            "--json",
            "--ranking",
        ]
    )
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(lines) == 3
    assert lines[0]["path"] == str(tmp_path / "photos" / "02.png")
    assert iou(lines[0]["boxes"][0]["box"], (20, 10, 120, 90)).item() > 0.9
    assert [line["doubtful"] for line in lines] == [False, True, True]


def test_only_verified_images_are_shown_with_all_their_copies(capsys):
    Image.fromarray(np.hstack([texture(7)] * 3)).save("photos/three.png")
    Image.fromarray(texture(7)).save("one.png")
    main(["index", "photos", "-o", "photos.index"])
    boxes = ["--box", "0,0,160,120", "--box", "20,10,120,90"]
    assert main(["find", "photos.index", "one.png", "photos/02.png", *boxes, "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    found = {Path(line["path"]).name: len(line["boxes"]) for line in lines}
    assert found == {"three.png": 3, "02.png": 1}


def test_no_match_is_said_plainly(capsys):
    Image.fromarray(texture(7)).save("absent.png")
    assert main(["find", "photos.index", "absent.png", "--sheet", "sheet.png"]) == 0
    output, messages = capsys.readouterr()
    assert (output, "no match: none of the 4 images" in messages) == ("", True)
    assert Path("sheet.png").exists()


def test_a_sheet_is_not_indexed(capsys):
    main(["find", "photos.index", "photos/02.png", "--sheet", "photos/found.png"])
    assert main(["index", "photos", "-o", "photos.index"]) == 0
    assert "holds 4 images: 0 added" in capsys.readouterr().err


def test_a_sheet_is_drawn_although_an_image_has_gone(tmp_path, capsys):
    (tmp_path / "photos" / "00.png").unlink()
    assert main(["find", "photos.index", "photos/02.png", "--ranking", "--sheet", "sheet.png"]) == 0
    table, messages = capsys.readouterr()
    assert table.splitlines()[1].endswith("02.png")
    assert "00.png" in messages
    with Image.open("sheet.png") as sheet:
        assert sheet.width > 3 * sheet.height
    assert "00.png" not in table


def test_an_unreadable_image_shows_in_the_exit_status(tmp_path, capsys):
    (tmp_path / "photos" / "torn.png").write_bytes(b"")
    assert main(["index", "photos", "-o", "photos.index"]) == 1
    assert "torn.png" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("find photos.index photos/00.png --box 1,2,3", "--box must be four numbers"),
        ("find photos.index photos/00.png --box -5,0,90,90", "outside the 160×120 query"),
        ("find photos.index photos/00.png --sheet photos/03.png", "also an input"),
        ("find photos/00.png photos.index", "not a subwindow index"),
        ("find missing.index photos/00.png", "does not exist"),
        ("index photos fotos -o photos.index", "fotos does not exist"),
        ("index photos -o photos.index --channels 2", "made with all channels; make a new index"),
        ("index photos -o new.index --channels red", "channels must be"),
        ("index photos -o new.index --detail 9", "detail must be from 0 to 4"),
        ("index photos -o new.index --detail 2 --features dinov2", "only keypoints have a detail"),
        ("index photos -o photos/00.png", "is not a subwindow index"),
    ],
)
def test_a_mistake_gets_one_sentence(command, message, capsys):
    assert main(command.split()) == 1
    output, error = capsys.readouterr()
    assert (output, error.count("\n")) == ("", 1)
    assert message in error
