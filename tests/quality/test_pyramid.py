from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subwindow as sw
from subwindow.quality.pyramid import nodes
from tests import oracle

LEVELS = st.sampled_from([1, 2, 3, (3, 1), (2, 4)])


def grids(levels):
    return [levels] if isinstance(levels, tuple) else [(n, n) for n in range(1, levels + 1)]


def cells(box, levels, shared):
    x0, y0, x1, y1 = box
    for columns, rows in grids(levels):
        xs = x0 + np.arange(columns + 1) * (x1 - x0 - shared) // columns
        ys = y0 + np.arange(rows + 1) * (y1 - y0 - shared) // rows
        for i, j in np.ndindex(rows, columns):
            yield np.array([xs[j], ys[i], xs[j + 1] + shared, ys[i + 1] + shared])


def features(points, words, box, levels, shared=False):
    return np.concatenate([oracle.count_in(points, words, c) for c in cells(box, levels, shared)])


def random_pyramid(rng, largest, levels, shared, stride):
    points, words, size = oracle.random_words(rng, largest)
    weights = rng.normal(rng.choice([0, -0.5]), 1, 4 * sum(c * r for c, r in grids(levels)))
    quality = sw.Pyramid(points, words, weights, size, levels, shared_lines=shared)
    with oracle.table_stride(nodes, stride):
        quality.bounded()
    return quality, lambda box: features(points, words, box, levels, shared) @ weights


@settings(oracle.thorough, max_examples=60)
@given(oracle.seeds, oracle.constraints(4), LEVELS, st.booleans(), st.integers(1, 3))
def test_pyramids_agree_with_brute_force(rng, constraints, levels, shared, stride):
    quality, score = random_pyramid(rng, 8, levels, shared, stride)
    truth = np.array([score(box) for box in oracle.every_box(quality.size)])
    oracle.assert_best_boxes(quality, quality.size, truth, constraints, max_overlap=0.25)


@settings(oracle.thorough, max_examples=40)
@given(oracle.seeds, LEVELS | st.just(10), st.booleans(), st.integers(1, 3))
def test_the_bound_holds(rng, levels, shared, stride):
    quality, score = random_pyramid(rng, 60, levels, shared, stride)
    sw.check_bound(quality, 20)
    assert quality.score((0, 0, *quality.size)) == pytest.approx(score((0, 0, *quality.size)))


@oracle.thorough
@given(oracle.seeds, LEVELS)
def test_counts_are_the_features_that_the_weights_apply_to(rng, levels):
    points, words, size = oracle.random_words(rng, 12)
    box = rng.choice(oracle.every_box(size))
    counts = sw.pyramid_counts(points, words, box, 4, levels)
    np.testing.assert_array_equal(counts, features(points, words, box, levels))


@pytest.mark.parametrize(
    ("weights", "levels", "message"),
    [
        (7, 2, "7 weights do not divide among the 5 cells"),
        (506, 11, "1 to 10"),
        (4, (0, 4), "grid"),
    ],
)
def test_bad_levels_are_named(weights, levels, message):
    with pytest.raises(ValueError, match=message):
        sw.Pyramid([(0, 0)], [0], np.ones(weights), (5, 4), levels)


@settings(oracle.thorough, max_examples=10)
@given(oracle.seeds, LEVELS, st.booleans())
def test_coarse_tables_of_many_points_agree_with_exhaustive_search(rng, levels, shared):
    size, cells = (40, 24), sum(c * r for c, r in grids(levels))
    points, words = rng.integers(0, size, (400, 2)), rng.integers(0, 9, 400)
    arguments = points, words, rng.normal(size=9 * cells), size, levels
    coarse, fine = (sw.Pyramid(*arguments, shared_lines=shared) for _ in range(2))
    assert coarse.bounded().lattice.stride == 2
    with mock.patch.object(nodes, "POINTS_PER_STRIDE", 1000):
        assert fine.bounded().lattice.stride == 1
    assert sw.best_box(coarse).score == pytest.approx(sw.exhaustive(fine).score, rel=1e-9)
