import numpy as np
import pytest

from subwindow.boxes import (
    IGNORED,
    UNMATCHED,
    Detections,
    area,
    inside,
    intersection,
    iou,
    match,
    overlap,
    suppress,
)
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


def test_ranking_is_stable():
    three = found([(0, 0, 1, 1)] * 3, [0.2, 0.9, 0.2], ["a", "b", "c"])
    assert three.ranked().label.tolist() == ["b", "a", "c"]


def plain_matches(ranked, true, threshold, ignored, crowd):
    free = set(np.flatnonzero(~ignored & ~crowd))
    for ious, shares in zip(iou(ranked, true), inside(ranked, true), strict=True):
        best, index = max(((ious[index], index) for index in free), default=(0, None))
        if best >= threshold:
            free.remove(index)
            yield index, best
        else:
            covered = np.where(crowd, shares, ious * ignored) >= threshold
            yield IGNORED if covered.any() else UNMATCHED, 0


def test_matching_equals_the_plain_greedy_rule():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 30, (400, 2))
    ranked, true = np.split(np.hstack([corners, corners + rng.integers(4, 9, (400, 2))]), [300])
    ignored, crowd = rng.random((2, len(true))) < 0.1
    thresholds = [0.75, 0.3, 0.5]
    many = match(ranked, true, thresholds, ignored=ignored, crowd=crowd)
    for level, threshold in enumerate(thresholds):
        one = match(ranked, true, threshold, ignored=ignored, crowd=crowd)
        expected = list(plain_matches(ranked, true, threshold, ignored, crowd))
        assert list(zip(*one, strict=True)) == expected
        assert list(zip(many.true_index[level], many.iou[level], strict=True)) == expected
        assert all(mask.any() for mask in (one.right, one.wrong, one.ignored))


def test_nothing_to_match():
    assert match([(0, 0, 1, 1)], []).wrong.tolist() == [True]
    assert match([], [(0, 0, 1, 1)], [0.5, 0.75]).right.shape == (2, 0)


def test_detections_show_as_a_table_and_convert_to_records():
    xyxy, labels = np.array([[1, 2, 30.25, 40], [5, 6, 7, 8]]), np.array(["<b>", "a\x1b"])
    found = Detections(xyxy, np.array([0.9, 0.4]), labels)
    first = {"label": "<b>", "confidence": 0.9, "x0": 1, "y0": 2, "x1": 30.25, "y1": 40}
    assert found.records()[0] == first
    assert [line.split() for line in repr(found).splitlines()] == [
        list(first),
        ["<b>", "0.90", "1.0", "2.0", "30.2", "40.0"],
        ["a\\x1b", "0.40", "5.0", "6.0", "7.0", "8.0"],
    ]
    assert "<td>&lt;b&gt;</td>" in found._repr_html_()
    assert Detections.empty().records() == []


def test_each_class_may_have_its_own_threshold():
    found = Detections(np.zeros((2, 4)), np.array([0.6, 0.4]), np.array(["a", "b"]))
    assert found.above({"a": 0.7, "b": 0.4}).label.tolist() == ["b"]
    assert found.above(0.5).label.tolist() == ["a"]
    assert len(Detections.empty().above({"a": 0.5})) == 0
