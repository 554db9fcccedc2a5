from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subwindow as sw
from subwindow.quality import histogram
from tests import oracle


def raw_intersection(query, counts):
    return np.minimum(query, counts).sum()


def intersection(query, counts):
    return np.minimum(query / query.sum(), counts / max(counts.sum(), 1)).sum()


def chi_square(query, counts):
    if not counts.any():
        return -2
    q, h = query / query.sum(), counts / counts.sum()
    return -sum((a - b) ** 2 / (a + b) for a, b in zip(q, h, strict=True) if a + b)


MEASURES = st.sampled_from(
    [
        (partial(sw.Intersection, normalize=False), raw_intersection),
        (sw.Intersection, intersection),
        (sw.ChiSquare, chi_square),
    ]
)


def random_similarity(rng, largest, measure, stride):
    points, words, size = oracle.random_words(rng, largest)
    query = rng.permutation([1, *rng.integers(0, 4, 3)])
    quality = measure[0](points, words, query, size)
    with oracle.table_stride(histogram, stride):
        quality.bounded()
    return quality, lambda box: measure[1](query, oracle.count_in(points, words, box))


@settings(oracle.thorough, max_examples=80)
@given(oracle.seeds, oracle.constraints(4), MEASURES, st.integers(1, 3))
def test_similarities_agree_with_brute_force(rng, constraints, measure, stride):
    quality, score = random_similarity(rng, 9, measure, stride)
    truth = np.array([score(box) for box in oracle.every_box(quality.size)])
    oracle.assert_best_boxes(quality, quality.size, truth, constraints)


@settings(oracle.thorough, max_examples=40)
@given(oracle.seeds, MEASURES, st.integers(1, 3))
def test_the_bound_holds(rng, measure, stride):
    sw.check_bound(random_similarity(rng, 40, measure, stride)[0], 40)


@pytest.mark.parametrize("query", [[0, 0], [1, -1], [np.nan, 1], [[1, 1]]])
def test_a_bad_query_is_refused(query):
    with pytest.raises(ValueError, match="query must be"):
        sw.ChiSquare([(0, 0)], [0], query, (4, 4))


@settings(oracle.thorough, max_examples=20)
@given(oracle.seeds, st.sampled_from([sw.Intersection, sw.ChiSquare]), st.integers(1, 3))
def test_many_structureless_words_agree_with_exhaustive_search(rng, kind, stride):
    size, count = (36, 28), rng.integers(200, 2000)
    points, words = rng.integers(0, size, (count, 2)), rng.integers(0, 12, count)
    query = rng.random(12) * (np.arange(12) > 1) + rng.integers(2)
    quality = kind(points, words, query, size)
    with oracle.table_stride(histogram, stride):
        sw.check_bound(quality, 20)
    best = sw.exhaustive(kind(points, words, query, size))
    assert sw.best_box(quality).score == pytest.approx(best.score, rel=1e-9)
