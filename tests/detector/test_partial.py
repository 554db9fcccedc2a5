import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from subwindow import Detector, evaluate
from subwindow.cli import main
from subwindow.datasets import Dataset
from subwindow.detector.method import Found
from subwindow.detector.training import run
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.partial import check_complete, impute
from subwindow.detector.training.thresholds import choose_thresholds
from tests.detector.conftest import shorten
from tests.detector.scenes import SHAPES, samples, scene
from tests.labelling import truth, voc, voc_object, write

IMAGES, PLACES, OBJECTS = 12, 60, 24
BOXES = np.arange(PLACES)[:, None] * [20.0, 0, 20, 0] + [0, 0, 10, 10]


def simulated(coverage, separation, complete):
    """Labels on a share of the objects, and held-out boxes that tell them from clutter so well."""
    rng, is_object = np.random.default_rng(0), np.arange(PLACES) < OBJECTS
    labelled = [
        replace(truth(BOXES[:OBJECTS][rng.random(OBJECTS) < coverage], "a"), complete=complete)
        for _ in range(IMAGES)
    ]
    scores = rng.normal(separation * (is_object - 0.5), 1, (IMAGES, PLACES))
    found = [Found(BOXES, expit(each), np.zeros(PLACES, int)) for each in scores]
    return TrainingSet(("a",), labelled, np.arange(IMAGES) % 4, None, None), found


@pytest.mark.parametrize("coverage", [0.08, 1 / 3, 0.5])
def test_labels_that_look_partial_get_a_question(coverage):
    with pytest.raises(ValueError, match=r"--partial if so, or with --complete"):
        check_complete(*simulated(coverage, 5, complete=True))


@pytest.mark.parametrize(
    ("coverage", "separation", "complete"),
    [(1, 5, True), (0.85, 5, True), (1, 1, True), (1 / 3, 5, False)],
)
def test_other_labels_get_none(coverage, separation, complete):
    assert check_complete(*simulated(coverage, separation, complete)) is None


@pytest.mark.parametrize("coverage", [0.1, 1 / 3, 1])
def test_imputing_restores_the_total_and_keeps_the_labels(coverage):
    data, found = simulated(coverage, 5, complete=False)
    imputed = impute(data, found)
    assert len(imputed.objects) == pytest.approx(IMAGES * OBJECTS, rel=0.1)
    assert np.mean([each.xyxy[0] < 20 * OBJECTS for each in imputed.objects]) > 0.95
    assert not imputed.incomplete
    for old, new in zip(data.samples, imputed.samples, strict=True):
        np.testing.assert_array_equal(new.xyxy[: len(old.xyxy)], old.xyxy)


def test_boxes_on_doubtful_places_count_towards_the_imputed_total():
    data, found = simulated(1 / 3, 2, complete=False)
    imputed = impute(data, found)
    assert sum(sample.ignored.sum() for sample in imputed.samples) > IMAGES
    noise = np.random.default_rng(1).normal(0, 0.2, (IMAGES, PLACES))
    again = [f._replace(confidence=f.confidence + n) for f, n in zip(found, noise, strict=True)]
    [threshold] = choose_thresholds(data, again, imputed)
    total = sum(np.sum(each.confidence >= threshold) for each in again)
    assert total == pytest.approx(len(imputed.objects), rel=0.03)


def test_a_third_of_the_labels_gives_the_whole_count(tmp_path, monkeypatch, caplog):
    def third(sample):
        per_box = ("xyxy", "label", "ignored", "crowd")
        return replace(sample, **{name: getattr(sample, name)[:4] for name in per_box})

    caplog.set_level(logging.INFO, "subwindow")
    shorten(monkeypatch, 120)
    labelled = [third(each) for each in samples(tmp_path, range(6), count=12)]
    detector = Detector.train(Dataset(tuple(SHAPES), labelled), features="sift", partial=True)
    total = sum(len(detector.detect(scene(seed, count=12)[0])) for seed in range(100, 104))
    assert total == pytest.approx(48, rel=0.15)
    assert "In 6 partly labelled images" in caplog.text
    assert "count error" not in caplog.text


@pytest.mark.parametrize(("flags", "asks"), [([], True), (["--complete"], False)])
def test_the_command_asks_unless_it_was_told(tmp_path, hasty, monkeypatch, capsys, flags, asks):
    monkeypatch.setattr(run, "check_complete", lambda *_: check_complete(*simulated(0.3, 5, True)))
    for each in samples(tmp_path, range(2), count=1):
        write(each.path.with_suffix(".xml"), voc(voc_object("disc", each.xyxy[0]), size=each.size))
    model = tmp_path / "m.safetensors"
    status = main(["train", str(tmp_path), "-o", str(model), "--features", "sift", *flags])
    assert (status != 0, "--partial" in capsys.readouterr().err) == (asks, asks)
    assert model.exists() != asks


def test_the_plain_method_refuses_partial_labels(dataset):
    with pytest.raises(ValueError, match="needs every object labelled"):
        Detector.train(dataset, plain=True, partial=True)


def test_partial_labels_test_no_model(detector, tmp_path):
    whole, part = samples(tmp_path, (100, 101))
    part = replace(part, complete=False)
    result = evaluate(detector, Dataset(detector.classes, [whole, part]))
    assert (len(result.truths), [each.path for each in result.skipped]) == (1, [part.path])
    with pytest.raises(ValueError, match="no image is marked as complete"):
        evaluate(detector, Dataset(detector.classes, [part]))
