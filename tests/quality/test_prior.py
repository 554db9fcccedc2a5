import numpy as np
import pytest
from hypothesis import given, settings

import subwindow as sw
from tests import oracle


def random_prior(rng, size):
    """A prior, and its score for every box."""
    boxes = oracle.every_box(size)
    (width, height), (x, y) = (boxes[:, 2:] - boxes[:, :2]).T, (boxes[:, 2:] + boxes[:, :2]).T / 2
    measures = {"side": np.sqrt(width * height), "aspect": width / height, "x": x, "y": y}
    terms, truth = {}, np.zeros(len(boxes))
    for name, values in measures.items():
        if rng.random() < 0.7:
            terms[name] = typical, spread = rng.choice(values), rng.uniform(1.05, 3)
            scale = (lambda value: value) if name in "xy" else np.log
            truth -= ((scale(values) - scale(typical)) / scale(spread)) ** 2 / 2
    return sw.Prior(size, **terms), truth


@oracle.thorough
@given(oracle.maps(16), oracle.seeds, oracle.constraints(6))
def test_a_sum_with_a_prior_agrees_with_brute_force(scores, rng, constraints):
    scores, size, factor = scores.astype(float), scores.shape[::-1], rng.uniform(0.1, 5)
    prior, penalties = random_prior(rng, size)
    quality = np.float64(factor) * prior + 2 * sw.Sum(scores, 1)
    truth = 2 * (oracle.every_sum(scores) + 1) + factor * penalties
    oracle.assert_best_boxes(quality, size, truth, constraints)


@settings(oracle.thorough, max_examples=40)
@given(oracle.maps(30), oracle.seeds)
def test_the_bounds_hold(scores, rng):
    prior, _ = random_prior(rng, scores.shape[::-1])
    sw.check_bound(prior, 30)
    sw.check_bound(sw.Sum(scores.astype(float)) + prior, 30)


@settings(oracle.thorough, max_examples=40)
@given(oracle.seeds)
def test_any_qualities_add_and_scale(rng):
    points, words, size = oracle.random_words(rng, 8)
    likeness, factor = sw.Intersection(points, words, [1, 2, 0, 1], size), rng.choice([0, 3.5])
    prior, penalties = random_prior(rng, size)
    truth = factor * np.array([likeness.score(box) for box in oracle.every_box(size)]) - 1
    oracle.assert_best_boxes(factor * likeness - 1 + prior, size, truth + penalties, {})


def test_a_fitted_prior_prefers_the_typical_box():
    prior = sw.Prior.fit([(10, 25, 30, 35), (0, 10, 80, 50)], (100, 60))
    assert (
        repr(prior) == "Prior((100, 60), side=(28.28, 2), aspect=(2, 1.05), x=(30, 10), y=(30, 3))"
    )
    assert sw.best_box(prior).box == (10, 20, 50, 40)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sw.Prior((9, 9), side=(5, 1)), "factor above 1"),
        (lambda: sw.Prior((9, 9), x=3), "spread above 0"),
        (lambda: sw.Prior.fit([(1, 1, 1, 5)], (9, 9)), "box 0.*no size"),
        (lambda: -1 * sw.Prior((9, 9)), "non-negative"),
        (lambda: sw.Prior((9, 9)) + sw.Prior((9, 8)), "cannot be added"),
    ],
)
def test_bad_priors_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_ties_at_a_score_of_zero_are_not_all_visited():
    rng, size = np.random.default_rng(0), (320, 240)
    penalties = sw.WeightedPoints(rng.integers(0, size, (3000, 2)), -rng.random(3000), size)
    match = sw.best_box(penalties + sw.Prior(size, side=(4, 2)), max_evaluations=10_000)
    assert (match.score, match.gap) == (0, 0)


def test_nor_where_penalties_fade_to_nothing():
    penalties = -np.exp(-(np.hypot(*np.mgrid[-100:140, -200:120]) ** 2) / 50)
    quality = sw.Sum(penalties) + sw.Prior((320, 240), aspect=(1, 1.5))
    match = sw.best_box(quality, max_evaluations=10_000)
    assert (match.score, match.gap) == (0, 0)


@pytest.mark.parametrize("mask", [-np.inf, -1e30, -np.logspace(0, 30, 10)])
def test_a_keep_out_zone_does_not_drown_a_prior(mask):
    zone = np.zeros((30, 40))
    zone[:10, :10] = mask
    prior = sw.Prior((40, 30), side=(10, 1.2), aspect=(1, 1.2), x=(25, 3), y=(20, 3))
    assert sw.best_box(sw.Sum(zone) + prior).box == (20, 15, 30, 25)


@settings(oracle.thorough, max_examples=40)
@given(oracle.seeds)
def test_priors_add_and_scale(rng):
    size = tuple(rng.integers(1, 8, 2).tolist())
    (a, first), (b, second) = random_prior(rng, size), random_prior(rng, size)
    factor = rng.choice([0, 0.3, 20])
    both = factor * (a + 1) + b
    truth = factor * (first + 1) + second
    assert [both.score(box) for box in oracle.every_box(size)] == pytest.approx(truth, abs=1e-9)
    scores = rng.normal(size=size[::-1])
    oracle.assert_best_boxes(both + sw.Sum(scores), size, truth + oracle.every_sum(scores), {})


def test_equal_qualities_take_as_many_bounds_however_they_are_written():
    scores, size = np.random.default_rng(0).normal(size=(40, 60)), (60, 40)
    whole, half, side, aspect = sw.Sum(scores), sw.Sum(scores / 2), (20, 1.5), (2, 1.3)
    a, b = sw.Prior(size, side=side), sw.Prior(size, aspect=aspect)
    merged = sw.best_box(whole + 16 * sw.Prior(size, side=side, aspect=aspect))
    for quality in (
        whole + 16 * (a + b),
        whole + 16 * a + 16 * b,
        16 * b + half + 16 * a + half,
        2 * (half + 8 * a) + 16 * b,
        (16 * a + 1) + whole + (16 * b - 1),
    ):
        match = sw.best_box(quality)
        assert (match.box, match.evaluations) == (merged.box, merged.evaluations)
