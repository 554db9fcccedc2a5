import json

import numpy as np
import pytest
from PIL import Image

from subwindow import Detector
from subwindow.cli import main
from tests.labelling import voc, voc_object, write


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Patches of red noise on grey, split into train and test, and a model of them."""
    folder, rng = tmp_path_factory.mktemp("patches"), np.random.default_rng(0)
    for index in range(10):
        pixels = rng.integers(120, 130, (100, 200, 3), dtype=np.uint8)
        x, y = rng.integers(10, 130), rng.integers(5, 35)
        pixels[y : y + 60, x : x + 60] = rng.integers(0, (256, 40, 40), (60, 60, 3))
        label = voc(voc_object("patch", (x + 1, y + 1, x + 60, y + 60)))
        path = write(folder / ("train" if index < 7 else "test") / f"{index}.xml", label)
        Image.fromarray(pixels).save(path.with_suffix(".png"))
    Detector.train(folder, features="sift", plain=True).save(folder / "model.safetensors")
    return folder


def run(folder, *options):
    return main(["eval", str(folder / "model.safetensors"), str(folder), *map(str, options)])


def test_the_held_out_split_is_scored(folder, capsys):
    assert run(folder, "--json") == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["images"], record["classes"]["patch"]["ap50"]) == (3, 1)
    assert (record["boxes"], record["found"]) == (3, 3)
    assert record["thresholds"] == Detector.load(folder / "model.safetensors").thresholds


def test_training_images_are_no_test(folder, capsys):
    assert run(folder, "--split", "all", "--json") == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["images"], len(record["training_images"])) == (3, 7)
    assert run(folder, "--split", "train") == 1
    assert "learned from all 7 of these images" in capsys.readouterr().err


def test_a_table_and_a_report(folder, tmp_path, capsys):
    options = "--split", "train", "--include-training", "--report", tmp_path / "report.html"
    assert run(folder, *options) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[2:5] == ["7", "7", "1.000"]
    assert "evidence for patch" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_report_cannot_replace_a_label(folder, capsys):
    assert run(folder, "--report", folder / "train" / "0.xml") == 1
    assert "in .html" in capsys.readouterr().err
