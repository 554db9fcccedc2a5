"""A gap of 0 is a proof, and any other gap is true, whatever the magnitudes."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subwindow as sw
from tests import oracle

HUGE = st.sampled_from([1e9, 1e13, 1e18, 1e100])
OVERLAPS = st.sampled_from([0, 0.5])
some = settings(oracle.thorough, max_examples=80)


def with_huge_cells(rng, huge, signs):
    scores = rng.normal(size=rng.integers(1, 8, 2)).round(2)
    chosen = rng.random(scores.shape) < rng.choice([0.1, 0.6])
    scores[chosen] = huge * rng.choice(signs, chosen.sum())
    return scores


def assert_true_gaps(quality, size, truth, constraints, max_overlap=0.0, **options):
    boxes = oracle.every_box(size)
    allowed = oracle.meets(boxes, **constraints)
    if not allowed.any():
        return
    options |= {"min_score": -np.inf, "max_overlap": max_overlap, "max_seconds": 60}
    for match in sw.best_boxes(quality, 4, **options, **constraints):
        (index,) = np.flatnonzero((boxes == match.box).all(axis=1))
        assert allowed[index]
        assert match.score == pytest.approx(float(truth[index]), rel=1e-9, abs=1e-11)
        shortfall = float(truth[allowed].max() - truth[index])
        assert shortfall <= match.gap + 3e-9 * abs(match.score) + 1e-11
        allowed &= oracle.overlaps(boxes, match.box) <= max_overlap


@some
@given(oracle.seeds, HUGE, oracle.constraints(3), OVERLAPS, st.sampled_from(["auto", "textbook"]))
def test_a_spike_hides_no_other_box(rng, huge, constraints, max_overlap, bound):
    scores = with_huge_cells(rng, huge, [1, 1, -np.inf])
    size, truth = scores.shape[::-1], oracle.every_sum(scores)
    oracle.assert_best_boxes(scores, size, truth, constraints, 4, max_overlap, bound=bound)


@oracle.thorough
@given(oracle.seeds, HUGE, oracle.constraints(3), OVERLAPS, st.sampled_from([0, -1]))
def test_huge_cells_that_cancel_are_counted_in_the_gap(rng, huge, constraints, overlap, offset):
    scores = with_huge_cells(rng, huge, [1, -1])
    truth = oracle.every_exact_sum(scores) + Fraction(offset * huge)
    assert_true_gaps(sw.Sum(scores, offset * huge), scores.shape[::-1], truth, constraints, overlap)


def test_a_gap_that_rounding_leaves_is_announced():
    scores = [[1e18, 5, -1e18, -9, 1, 1, 1]]
    with pytest.warns(sw.UnprovenWarning, match="rounding"):
        match = sw.best_box(scores, min_size=(3, 1))
    assert match.score + match.gap >= 5


@some
@given(oracle.seeds, HUGE, oracle.constraints(3), OVERLAPS, st.booleans())
def test_huge_cells_do_not_drown_another_quality(rng, huge, constraints, max_overlap, apart):
    scores = with_huge_cells(rng, huge, [1, -1, -np.inf])
    size = scores.shape[::-1]
    prior = sw.Prior(size, side=(1.4, 3), x=(2, 1))
    quality = sw.Sum(scores) + (prior + 1 if apart else prior)
    penalties = [prior.score(box) + apart for box in oracle.every_box(size)]
    truth = oracle.every_exact_sum(scores).astype(float) + penalties
    oracle.assert_best_boxes(quality, size, truth, constraints, 4, max_overlap)


@some
@given(oracle.seeds, HUGE, st.sampled_from([1, -1]), oracle.constraints(3), st.booleans())
def test_a_huge_weight_does_not_drown_a_pyramid(rng, huge, sign, constraints, shared):
    points, words, size = oracle.random_words(rng, 7, vocabulary=12)
    weights = rng.normal(size=(5, 12))
    weights[rng.integers(5), 0] = sign * huge
    quality = sw.Pyramid(points, words, weights, size, 2, shared_lines=shared)
    truth = np.array([quality.score(box) for box in oracle.every_box(size)])
    oracle.assert_best_boxes(quality, size, truth, constraints)


@settings(oracle.thorough, max_examples=30)
@given(oracle.seeds, HUGE, st.booleans())
def test_a_huge_count_does_not_drown_a_histogram(rng, huge, normalize):
    points, words, size = oracle.random_words(rng, 7, vocabulary=3)
    quality = sw.Intersection(points, words, [1, 2, 3, huge], size, normalize=normalize)
    best = max(quality.score(box) for box in oracle.every_box(size))
    match = sw.best_box(quality)
    assert (match.score, match.gap) == (pytest.approx(best, rel=1e-9, abs=0), 0)


def test_a_spike_costs_few_bounds():
    scores = np.random.default_rng(0).normal(-0.5, 1, (120, 160))
    scores[50:90, 70:130] += 1
    prior, found = sw.Prior((160, 120), side=(30, 2)), []
    for spike in 1e4, 1e18:
        scores[:2, :2] = [[spike, -np.inf], [-np.inf, -np.inf]]
        found.append(sw.best_boxes(sw.Sum(scores) + prior, 2, max_evaluations=10**5)[1])
    assert [(match.box, match.gap) for match in found] == [(found[0].box, 0)] * 2


def test_bounds_from_before_a_spike_was_taken_prove_nothing_false():
    scores = np.random.default_rng(0).normal(0.05, 1, (100, 90))
    scores[39:42, 39:42] = -np.inf
    expected = sw.best_boxes(scores, 2)
    scores[40, 40] = 1e18
    found = sw.best_boxes(scores, 3)[1:]
    assert [(match.box, match.gap) for match in found] == [(match.box, 0) for match in expected]


@pytest.mark.parametrize("bound", ["auto", "textbook"])
@pytest.mark.parametrize("cells", [[2**53, -(2**62), 2**53 + 1], [2**60, 1], [1, 2**63 - 1]])
def test_integers_that_floats_cannot_tell_apart_get_a_gap(cells, bound):
    match = sw.best_box([cells], max_size=(9, 9), bound=bound)
    assert 1 <= match.gap <= 2e-9 * match.score
    assert match.score == float(sum(cells[match.box[0] : match.box[2]]))


def test_large_integers_are_not_ties():
    assert sw.best_box([[2**53, -(2**62), 2**53 + 1]]).box == (2, 0, 3, 1)
    scores = np.full((70, 3), np.iinfo(np.int64).min)
    scores[[0, 1, 68], 0] = 10**15, 1, 10**15 + 2
    match = sw.best_box(scores)
    assert (match.box, match.score, match.gap) == ((0, 68, 1, 69), 10**15 + 2, 0)


@pytest.mark.parametrize("options", [{}, {"min_size": (5, 20)}])
def test_the_smallest_floats(options):
    for seed in range(60):
        whole = np.round(np.random.default_rng(seed).normal(0.1, 1, (112, 112)) * 3)
        match = sw.best_box(whole * 5e-324, **options)
        assert (match.score, match.gap) == (sw.best_box(whole, **options).score * 5e-324, 0)
