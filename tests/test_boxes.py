import numpy as np
import pytest

from subwindow.boxes import Detections, area, inside, intersection, iou, overlap, suppress
from tests.labelling import found


def test_measures_of_half_open_boxes():
    big, others = [(0, 0, 4, 4)], [(2, 2, 4, 4), (4, 0, 8, 4), (1, 1, 1, 1)]
    assert area(others).tolist() == [4, 16, 0]
    assert intersection(big, others).tolist() == [[4, 0, 0]]
    assert iou(big, others).tolist() == inside(big, others).tolist() == [[0.25, 0, 0]]
    assert overlap(big, others).tolist() == [[1, 0, 0]]
    assert iou([], others).shape == (0, 3)


@pytest.mark.parametrize("measure", [overlap, iou])
@pytest.mark.parametrize("threshold", [0, 0.3, 0.7])
def test_suppression_equals_the_plain_greedy_rule(measure, threshold):
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 200, (300, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 50, (300, 2))])
    scores, table, expected = rng.random(300), measure(boxes, boxes), []
    for index in np.argsort(-scores):
        if not (table[index, expected] > threshold).any():
            expected.append(index)
    assert suppress(boxes, scores, threshold, measure=measure).tolist() == expected


def test_nothing_to_suppress():
    assert suppress([], [], 0.5).tolist() == []


def test_detections_index_as_arrays_do():
    both = found([(0, 0, 1, 1), (2, 2, 3, 3)], [0.9, 0.2], ["cat", "dog"])
    assert both[both.confidence < 0.5].label.tolist() == ["dog"]
    assert [each.xyxy.shape for each in both] == [(1, 4), (1, 4)]
    assert len(Detections.empty()) == len(both[:0]) == 0
