import json

import numpy as np
import pytest
from PIL import Image

from subwindow.cli import main
from subwindow.report.pictures import RED
from tests.labelling import photo, voc, voc_object, write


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


def found(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_each_map_takes_its_photograph_from_a_folder(cam, tmp_path, capsys):
    photo(tmp_path / "photos" / "cam.jpg", (140, 280))
    photo(tmp_path / "photos" / "dog.jpg", (280, 140))
    np.save("stack.npy", np.stack([cam, cam]))
    assert main(["box", "cam.npy", "stack.npy", "--image", "photos", "--json"]) == 0
    assert [line["boxes"][0]["box"][3] for line in found(capsys)] == [120, 120, 60]
    np.save("cat.npy", cam)
    np.save("three.npy", np.stack([cam] * 3))
    assert main(["box", "cat.npy", "three.npy", "--image", "photos"]) == 1
    errors = capsys.readouterr().err
    assert "cat.npy is not named after one of the photographs" in errors
    assert "holds 3 maps, but there are 2 photographs" in errors
    assert main(["box", "cam.npy", "--image", "photos", "-o", "photos/cam.jpg"]) == 1
    assert "also an input" in capsys.readouterr().err


def test_a_baseline_is_learned_from_good_parts(cam, capsys):
    np.save("good.npy", np.stack([0.4 * cam, 0.5 * cam]))
    assert main(["box", "good.npy", "cam.npy", "--fit-baseline", "good.npy", "--json"]) == 0
    assert [len(line["boxes"]) for line in found(capsys)] == [0, 0, 1]
    assert main(["box", "cam.npy", "--fit-baseline", "good.npy", "--baseline", "1"]) == 1
    assert main(["box", "cam.npy", "--labels", "good.npy"]) == 1


def test_a_baseline_is_learned_from_labels(cam, tmp_path, capsys):
    cam[3:5, 8:11] = 2
    (tmp_path / "maps").mkdir()
    np.save("maps/a.npy", cam)
    photo(tmp_path / "labelled" / "a.jpg", (140, 140))
    write(tmp_path / "labelled" / "a.xml", voc(voc_object("x", (81, 31, 110, 50)), size=(140, 140)))
    options = ["--fit-baseline", "maps", "--labels", "labelled", "--json"]
    assert main(["box", "maps/a.npy", *options]) == 0
    assert found(capsys)[0]["boxes"][0]["box"] == [8, 3, 11, 5]
