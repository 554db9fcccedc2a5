import logging
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from subwindow import Detector
from subwindow.boxes import iou
from subwindow.cli import main
from subwindow.datasets import Dataset
from subwindow.features import dinov2
from tests.detector.conftest import shorten
from tests.detector.scenes import draw, sample, samples, scene
from tests.labelling import voc, voc_object, write


class MeanColour:
    name, stride = "mean colour", 4

    def __call__(self, image):
        return np.asarray(Image.fromarray(image).reduce(self.stride), np.float32)


def test_the_seed_decides_the_model(dataset, hasty):
    two = replace(dataset, samples=dataset.samples[:2])
    first, again, other = (Detector.train(two, features="sift", seed=s) for s in (0, 0, 1))
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_the_command_says_what_it_read_and_how_it_did(tmp_path, hasty, capsys):
    for each in samples(tmp_path, range(3), count=1):
        write(each.path.with_suffix(".xml"), voc(voc_object("disc", each.xyxy[0]), size=each.size))
    (tmp_path / "2.png").write_bytes((tmp_path / "2.png").read_bytes()[:400])
    empty = tmp_path / ".empty"
    empty.mkdir()
    samples(empty, [9], count=0)
    Image.new("RGB", (1, 1)).save(empty / "dot.png")
    model = tmp_path / "m.safetensors"
    options = ["-o", str(model), "--features", "sift", "--negatives", str(empty)]
    assert main(["train", str(tmp_path), *options]) == 0
    said = capsys.readouterr().err
    assert "2.png cannot be read" in said
    assert "Read 4 images, 2 of them negatives; boxes: 2 disc" in said
    assert "Features: sift" in said
    assert "disc: AP@.5 " in said
    assert "false alarms per empty image: 0." in said
    assert Detector.load(model).classes == ("disc",)


def test_one_picture_is_enough_but_is_not_called_held_out(dataset, hasty, caplog):
    caplog.set_level(logging.INFO, "subwindow")
    Detector.train(replace(dataset, samples=dataset.samples[:1]), features="sift")
    assert "disc: not measured" in caplog.text
    assert "AP@" not in caplog.text


def test_an_own_extractor_is_recorded_and_asked_for(dataset, monkeypatch, tmp_path):
    shorten(monkeypatch, 60)
    trained = Detector.train(dataset, features=MeanColour())
    trained.save(path := tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match="trained with the extractor 'mean colour'"):
        Detector.load(path)
    picture, boxes, _ = scene(70)
    found = Detector.load(path, features=MeanColour()).detect(picture, 0)
    assert iou(found.xyxy[0], boxes).max() > 0.5


def test_long_boxes_beside_square_ones(tmp_path, monkeypatch):
    def strip(seed):
        picture, top = scene(seed, size=(900, 400), count=0)[0], 20 + 37 * (seed % 5)
        boxes = [(15 * seed, top, 15 * seed + 771, top + 61), (90 * seed, 300, 90 * seed + 70, 370)]
        for box in boxes:
            picture.paste("white", box)
        return sample(tmp_path, f"{seed}.png", picture, boxes, "part")

    shorten(monkeypatch, 120)
    detector = Detector.train(Dataset(("part",), [*map(strip, (0, 3, 6))]), features="sift")
    test = strip(2)
    assert iou(test.xyxy, detector.detect(test.path).xyxy).max(axis=1).min() > 0.5


def test_faint_twelve_bit_images_keep_their_contrast(tmp_path, monkeypatch):
    def faint(seed):
        picture = scene(seed, count=0)[0]
        boxes = [(10 + 9 * seed, 20, 36 + 9 * seed, 46), (120, 60 + 9 * seed, 146, 86 + 9 * seed)]
        for box in boxes:
            draw(picture, box, "white")
        deep = Image.fromarray(2000 + np.asarray(picture.convert("L"), np.uint16) // 8)
        return sample(tmp_path, f"{seed}.png", deep, boxes, "cell")

    shorten(monkeypatch, 60)
    Detector.train(Dataset(("cell",), [*map(faint, (0, 3, 6))]), features="sift").save(
        tmp_path / "m"
    )
    detector, test = Detector.load(tmp_path / "m"), faint(2)
    assert detector.intensity_range == pytest.approx((2000, 2031), abs=1)
    assert iou(test.xyxy, detector.detect(test.path).xyxy).max(axis=1).min() > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "hog"}, "sift or dinov2"),
        ({"features": "dinov2", "plain": True}, "always uses SIFT"),
        ({"features": "sift", "negatives": "nowhere"}, "no images in nowhere"),
        ({"features": lambda image: image}, "needs a name"),
        ({"features": type("Mine", (MeanColour,), {"name": "sift"})()}, "is taken"),
        ({"features": type("Mine", (MeanColour,), {"__call__": lambda _, x: x})()}, "must turn"),
        ({"seed": -1}, "negative"),
    ],
)
def test_bad_options(dataset, options, message):
    with pytest.raises(ValueError, match=message):
        Detector.train(dataset, **options)


def test_a_dataset_without_boxes(tmp_path):
    with pytest.raises(ValueError, match="no usable box"):
        Detector.train(Dataset((), samples(tmp_path, [0], count=0)), features="sift")


def test_missing_weights_are_named_before_any_image_is_read(dataset, monkeypatch):
    def offline():
        raise OSError("could not be downloaded")

    monkeypatch.setattr(dinov2, "_network", dinov2._Network)
    monkeypatch.setattr(dinov2, "_weights_file", offline)
    monkeypatch.setattr(Image, "open", None)
    with pytest.raises(OSError, match="could not be downloaded"):
        Detector.train(dataset)


def test_images_in_memory_give_the_model_that_their_files_do(tmp_path, hasty):
    scenes = [scene(seed) for seed in range(3)]
    files = [sample(tmp_path, f"{i}.png", *each) for i, each in enumerate(scenes)]
    kinds = (lambda image: image, np.asarray, lambda image: np.transpose(image, (2, 0, 1)))
    held = ((kind(image), *labels) for kind, (image, *labels) in zip(kinds, scenes, strict=True))
    in_memory = Detector.train(held, features="sift")
    from_files = Detector.train(Dataset(in_memory.classes, files), features="sift")
    assert in_memory.fingerprint == replace(from_files, image_hashes=np.uint64([])).fingerprint


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (np.zeros((9, 9)), r"image 0 must come as \(image, boxes\)"),
        ((np.zeros((9, 9)), [1, 2, 3]), r"image 0: boxes must be \(N, 4\)"),
        ((np.zeros((9, 9)), [[1, 2, 3, 4]], ["a", "b"]), "1 boxes but 2 labels"),
        ((np.zeros((9, 9)), [[0.1, 0.2, 0.3, 0.4]]), "in fractions, where pixels belong"),
        ((np.zeros((9, 9)), []), "no usable box"),
    ],
)
def test_bad_labels_in_memory(item, message):
    with pytest.raises(ValueError, match=message):
        Detector.train([item], features="sift")
