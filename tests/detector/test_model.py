import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from subwindow import Detector
from subwindow.boxes import iou
from subwindow.datasets import read_dataset
from subwindow.evaluation.metrics import average_precision
from tests.detector.scenes import draw, samples, scene


def test_finds_both_classes_in_new_pictures(detector, tmp_path):
    test = samples(tmp_path, range(100, 106))
    found = [detector.detect(each.path, 0) for each in test]
    result = average_precision(test, found, detector.thresholds)
    assert result.ap50 > 0.95
    assert result.ap > 0.6
    assert result.count_error < 0.2


def test_touching_objects_get_a_box_each(detector):
    picture = scene(7, count=0)[0]
    row = [(30 + 26 * i, 60, 56 + 26 * i, 86) for i in range(4)]
    for box in row:
        draw(picture, box)
    found = detector.detect(picture)
    assert len(found) == 4
    assert iou(row, found.xyxy).max(axis=1).min() > 0.6


def test_no_object_is_lost_or_doubled_at_a_seam(detector):
    picture, boxes, _ = scene(1, size=(1800, 480), count=120)
    found = detector.detect(picture)
    assert abs(len(found) - len(boxes)) <= 2
    assert (iou(boxes, found.xyxy) > 0.5).sum(axis=1).tolist().count(1) >= 118


@pytest.mark.parametrize("zoom", [0.5, 3])
def test_a_resized_picture_gives_the_same_objects(detector, zoom):
    picture, boxes, _ = scene(3)
    found = detector.detect(picture.resize(tuple(int(zoom * side) for side in picture.size)))
    assert len(found) == len(boxes)
    assert iou(boxes * zoom, found.xyxy).max(axis=1).min() > 0.5


def test_a_part_of_a_picture_gives_its_objects(detector):
    picture = scene(7, count=0)[0]
    draw(picture, box := (20, 15, 46, 41))
    found = detector.detect(picture.crop((0, 0, 64, 54)))
    assert len(found) == 1
    assert iou(box, found.xyxy) > 0.6


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (40_000, 2), (192, 160)])
def test_an_empty_picture_of_any_size_gives_no_box(detector, size):
    found = detector.detect(Image.new("RGB", size, (50, 50, 50)))
    assert found.xyxy.shape == (0, 4)


def test_a_threshold_only_filters(detector):
    picture = scene(40, count=12)[0].rotate(30)
    everything = detector.detect(picture, 0)
    for threshold in 0.1, 0.5, 0.9:
        expected = everything.xyxy[everything.confidence >= threshold]
        np.testing.assert_allclose(detector.detect(picture, threshold).xyxy, expected, atol=1e-3)


def test_evidence_is_positive_on_the_objects(detector):
    picture, boxes, names = scene(50)
    for name, evidence in detector.evidence(picture).items():
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 / picture.size * evidence.shape[::-1]).T
        assert (evidence[y.astype(int), x.astype(int)] > 0).tolist() == (names == name).tolist()


def test_threads_pickles_and_files_all_give_the_same_boxes(detector, tmp_path):
    detector.save(tmp_path / "m.safetensors")
    copies = [pickle.loads(pickle.dumps(detector)), Detector.load(tmp_path / "m.safetensors")]
    picture = np.asarray(scene(60)[0])
    expected = detector.detect(picture, 0)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda each: each.detect(picture, 0), [detector, *copies] * 3):
            np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=1e-3)
            np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-4)
            assert found.label.tolist() == expected.label.tolist()
    assert {each.fingerprint for each in copies} == {detector.fingerprint}


@pytest.mark.parametrize("threshold", [-0.1, 50, np.nan])
def test_a_confidence_is_a_probability(detector, threshold):
    with pytest.raises(ValueError, match="from 0 to 1"):
        detector.detect(scene(0)[0], threshold)


def test_the_plain_method_boxes_half_of_the_raccoons(data):
    detector = Detector.train(data / "raccoon" / "train", plain=True)
    test = read_dataset(data / "raccoon" / "test").samples
    tops = [iou(detector.detect(each.path).xyxy[:1], each.xyxy).max(initial=0) for each in test]
    assert np.mean(np.greater_equal(tops, 0.5)) >= 0.5


def test_a_training_image_is_known_under_any_name(detector, dataset, tmp_path):
    detector.save(tmp_path / "m.safetensors")
    loaded = Detector.load(tmp_path / "m.safetensors")
    (tmp_path / "renamed.png").write_bytes(dataset.samples[3].path.read_bytes())
    assert loaded.has_learned_from(tmp_path / "renamed.png")
    assert not loaded.has_learned_from(samples(tmp_path, [100])[0].path)
