import json

import numpy as np
import pytest
from PIL import Image

from subwindow.cli import main
from subwindow.report.pictures import RED
from tests.labelling import photo


@pytest.fixture
def cam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.zeros((14, 14), dtype=np.float32)
    values[2:6, 7:12] = 1
    np.save("cam.npy", values)
    return values


def test_a_table_and_its_baseline(cam, capsys):
    assert main(["box", "cam.npy"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[1].split()[:4] == ["7", "2", "12", "6"]
    assert "cam.npy: baseline 0.49" in err


def test_boxes_and_overlay_in_an_upright_photograph(cam, tmp_path, capsys):
    photo(tmp_path / "phone.jpg", (280, 140), orientation=6)
    assert main(["box", "cam.npy", "--image", "phone.jpg", "--json", "-o", "out.png"]) == 0
    assert json.loads(capsys.readouterr().out)["boxes"][0]["box"] == [70, 40, 120, 120]
    with Image.open("out.png") as overlay:
        assert (overlay.size, overlay.getpixel((70, 100))) == ((140, 280), RED)
    assert main(["box", "cam.npy", "--image", "phone.jpg", "-o", "phone.jpg"]) == 1
    assert "also an input" in capsys.readouterr().err


def test_a_stack_gives_a_line_for_each_map(cam, capsys):
    np.save("stack.npy", np.stack([cam, 0 * cam])[:, None])
    assert main(["box", "stack.npy", "--json", "--size", "7x6"]) == 0
    out, err = capsys.readouterr()
    first, second = map(json.loads, out.splitlines())
    assert [box["box"] for box in first["boxes"]] == [[6, 1, 13, 7]]
    assert (second["index"], second["boxes"]) == (1, [])
    assert "constant" in err


@pytest.mark.parametrize("aspect", ["16:9", "16/9", "1.778", "7:4,9:5"])
def test_an_aspect_as_people_write_it(cam, aspect, capsys):
    assert main(["box", "cam.npy", "--json", "--aspect", aspect, "--min-size", "1,4"]) == 0
    x0, y0, x1, y1 = json.loads(capsys.readouterr().out)["boxes"][0]["box"]
    assert (x1 - x0, y1 - y0) == (7, 4)


def test_a_bad_map_is_named_and_the_rest_are_done(cam, capsys):
    np.save("nan.npy", cam * np.nan)
    assert main(["box", "nan.npy", "absent.npy", "cam.npy", "--json"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["path"] == "cam.npy"
    assert "error: nan.npy: the score nan" in err
    assert "error: absent.npy" in err


def test_a_bad_map_of_a_stack_is_named_and_the_rest_are_done(cam, capsys):
    np.save("stack.npy", np.stack([cam, cam * np.nan, cam]))
    assert main(["box", "stack.npy", "--json"]) == 1
    out, err = capsys.readouterr()
    assert [json.loads(line)["index"] for line in out.splitlines()] == [0, 2]
    assert "error: stack.npy[1]: the score nan" in err


def test_a_chosen_band_with_missing_cells_is_drawn(cam, capsys):
    cam[10:] = np.nan
    np.save("bands.npy", np.dstack([cam.T, cam]))
    assert main(["box", "bands.npy", "--channels", "2", "--json", "-o", "out.png"]) == 0
    assert json.loads(capsys.readouterr().out)["boxes"][0]["box"] == [7, 2, 12, 6]
    with Image.open("out.png") as overlay:
        assert overlay.getpixel((10, 440)) == overlay.getpixel((10, 10))
