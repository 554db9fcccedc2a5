import numpy as np
import pytest

from subwindow.boxes import iou
from subwindow.detector.training.learner import Learner
from tests.detector.scenes import scene


def read(seed):
    if seed == "damaged":
        raise ValueError("cannot be read")
    return np.asarray(scene(seed, count=8)[0])


@pytest.fixture
def learner():
    return Learner(read, "sift", ["damaged", 0, 1])


def learn(learner, rounds):
    for _ in range(rounds):
        assert learner.learn()


def test_nothing_is_suggested_before_a_box_or_after_the_last_is_gone(learner):
    assert not learner.learn()
    assert len(learner.suggest(0)) == 0
    learner.teach(0, scene(0)[1][:1], ["disc"])
    learn(learner, 1)
    assert len(learner.suggest(0)) > 0
    learner.teach(0, [], [])
    assert not learner.learn()
    assert (len(learner.suggest(0)), learner.rounds) == (0, 2)


def test_two_boxes_bring_the_others_but_not_themselves(learner):
    discs = scene(0, count=8)[1][::2]
    learner.teach(0, discs[:2], ["disc"] * 2)
    learn(learner, 2)
    found = learner.suggest(0)
    assert iou(discs[2:], found.xyxy[:3]).max(axis=1).min() > 0.5
    assert iou(discs[:2], found.xyxy).max() < 0.5
    learner.teach(0, discs[:2], ["disc"] * 2, rejected=found.xyxy[:1])
    assert iou(found.xyxy[0], learner.suggest(0).xyxy).max() < 0.5


def test_a_complete_picture_teaches_the_next_with_classes_added_late(learner):
    _, boxes, names = scene(0, count=8)
    learner.teach(0, boxes[:1], ["to be renamed"])
    learn(learner, 1)
    learner.teach(0, boxes, names, complete=True)
    while learner.learn():
        pass
    _, boxes, names = scene(1, count=8)
    found = learner.suggest(1).above(0.5)
    overlaps = iou(boxes, found.xyxy)
    assert (
        np.sum((overlaps.max(axis=1) > 0.5) & (found.label[overlaps.argmax(axis=1)] == names)) >= 7
    )
    assert len(found) <= 9


def test_a_damaged_picture_is_named_and_does_not_stop_the_learning(learner):
    with pytest.raises(ValueError, match="cannot be read"):
        learner.suggest("damaged")
    learner.teach(0, scene(0)[1][:1], ["disc"])
    learn(learner, 1)
    assert learner.rounds == 1
