import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.linear_model import LogisticRegression

import subwindow as sw
from tests import oracle


@settings(oracle.thorough, max_examples=40)
@given(oracle.maps(40))
def test_the_bound_holds(scores):
    sw.check_bound(scores, 30)


@settings(oracle.thorough, max_examples=40)
@given(oracle.seeds, oracle.constraints(5))
def test_a_classifier_is_searched_with_its_intercept(rng, constraints):
    points, words, size = oracle.random_words(rng, 9)
    model = LogisticRegression().fit(rng.integers(0, 9, (8, 4)), [0, 1] * 4)
    counts = [oracle.count_in(points, words, box) for box in oracle.every_box(size)]
    quality = sw.BagOfWords(points + rng.random(points.shape), words, model, size)
    oracle.assert_best_boxes(quality, size, model.decision_function(counts), constraints)


def test_points_on_one_pixel_add_up():
    quality = sw.WeightedPoints([(1, 1), (1, 1), (3, 1), (2, 1)], [2, 2, 3, -np.inf], (5, 4))
    assert [(m.box, m.score) for m in sw.best_boxes(quality)] == [
        ((1, 1, 2, 2), 4),
        ((3, 1, 4, 2), 3),
    ]


@pytest.mark.parametrize(
    ("points", "words", "weights", "message"),
    [
        ([(0, 0), (5, 1)], [0, 1], [1, 2], r"point 1 at \(5, 1\) is outside the 5×4 image"),
        ([(0, np.nan)], [0], [1, 2], "point 0"),
        ([(0, 0, 0)], [0], [1, 2], r"\(N, 2\)"),
        ([(0, 0)], [2], [1, 2], "word 2 of point 0 is outside the vocabulary of 2"),
        ([(0, 0)], [0.5], [1, 2], "word 0.5"),
        ([(0, 0)], [0, 1], [1, 2], "each of 1 points"),
        ([(0, 0)], [0], [1, np.nan], "weight 1 is nan"),
        ([(0, 0)], [0], np.eye(3), "one class's numbers"),
        ([(0, 0)], [0], LogisticRegression(), "not a fitted linear"),
        ([(0, 0)], [0], LogisticRegression().fit(np.eye(3), [0, 1, 2]), "more than two classes"),
    ],
)
def test_bad_points_are_named(points, words, weights, message):
    with pytest.raises(ValueError, match=message):
        sw.BagOfWords(points, words, weights, (5, 4))
