"""Brute force, written from the definitions, and strategies for the inputs to compare on."""

from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import subwindow as sw
from subwindow.quality.lattice import lattice_for

thorough = settings(
    max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def every_box(size):
    """(N, 4): all non-empty boxes of a map."""
    (x0, x1), (y0, y1) = (np.triu_indices(side + 1, 1) for side in size)
    i, j = np.indices((len(x0), len(y0))).reshape(2, -1)
    return np.column_stack([x0[i], y0[j], x1[i], y1[j]])


def every_sum(scores):
    """The sum of each of `every_box`, by additions alone, so that masks cannot spoil it."""
    return _every_sum(np.asarray(scores, float))


def _every_sum(scores):
    def spans(array):
        return np.concatenate([np.cumsum(array[start:], axis=0) for start in range(len(array))])

    return spans(spans(scores).T).ravel()


def every_exact_sum(scores):
    """As `every_sum`, in fractions, which no rounding touches."""
    cells = [
        [cell if cell == -np.inf else Fraction(cell) for cell in row] for row in scores.tolist()
    ]
    return _every_sum(np.array(cells, object))


def kadane(scores):
    """The best sum, by Kadane's algorithm on every pair of rows."""
    best = -np.inf
    for top in range(len(scores)):
        run = 0
        for column in np.cumsum(scores[top:], axis=0, dtype=float).T:
            run = np.maximum(run, 0) + column
            best = max(best, run.max())
    return best


def meets(
    boxes, size=None, min_size=(1, 1), max_size=(np.inf,) * 2, aspect=(0, np.inf), area=(0, np.inf)
):
    sizes = boxes[:, 2:] - boxes[:, :2]
    ratio, cells = sizes[:, 0] / sizes[:, 1], sizes.prod(axis=1)
    in_size = (sizes >= (size or min_size)).all(axis=1) & (sizes <= (size or max_size)).all(axis=1)
    if np.ndim(aspect):
        in_shape = (aspect[0] <= ratio) & (ratio <= aspect[1])
    else:
        in_shape = abs(sizes[:, 0] - aspect * sizes[:, 1]) <= min(1, aspect) / 2 + 1e-9
    return in_size & in_shape & (area[0] <= cells) & (cells <= area[1])


def overlaps(boxes, box):
    box = np.array(box)
    common = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return common.prod(axis=1) / np.minimum(areas, np.prod(box[2:] - box[:2]))


def assert_best_boxes(quality, size, truth, constraints, k=3, max_overlap=0.0, **options):
    """`best_boxes` returns what brute force does, given the true score of `every_box`.

    Arrays have a row for each span of columns, and a column for each span of rows.
    """
    xs, ys = (np.column_stack(np.triu_indices(side + 1, 1)) for side in size)
    widths, heights = np.diff(xs)[:, 0], np.diff(ys)[:, 0]
    one_of_each_size = np.pad(np.indices(size).reshape(2, -1).T + 1, [(0, 0), (2, 0)])
    allowed = meets(one_of_each_size, **constraints).reshape(size)[widths - 1][:, heights - 1]
    options |= {"min_score": -np.inf, "max_overlap": max_overlap, **constraints}
    if not allowed.any():
        with pytest.raises(ValueError, match=r"no box|than the"):
            sw.best_boxes(quality, k, **options)
        return []
    truth = np.reshape(truth, allowed.shape)
    allowed &= truth > -np.inf
    matches = sw.best_boxes(quality, k, **options)
    for match in matches:
        x0, y0, x1, y1 = match.box
        index = xs.tolist().index([x0, x1]), ys.tolist().index([y0, y1])
        assert allowed[index]
        assert match.gap == 0
        assert match.score == pytest.approx(truth[index], rel=1e-9, abs=1e-11)
        assert match.score == pytest.approx(truth[allowed].max(), rel=1e-9, abs=1e-11)
        common = np.outer(np.diff(xs.clip(x0, x1)), np.diff(ys.clip(y0, y1)))
        smaller = np.outer(widths, heights).clip(max=(x1 - x0) * (y1 - y0))
        allowed &= common / smaller <= max_overlap
    assert len(matches) == k or not allowed.any()
    return matches


@st.composite
def constraints(draw, largest):
    sides, given = st.tuples(*[st.integers(1, largest)] * 2), {}
    if draw(st.booleans()):
        given["min_size"] = draw(sides)
    if draw(st.booleans()):
        spare = draw(st.sampled_from([(0, 0), (1, 2), (7, 0)]) | sides)
        given["max_size"] = tuple(np.add(given.get("min_size", 1), spare).tolist())
    if draw(st.integers(0, 2)) == 0:
        ratios = st.sampled_from([0.1, 1 / 3, 0.5, 0.7, 1, 1.1, 1.5, 2, 7 / 3, np.inf])
        shapes = st.sampled_from([0.3, 9 / 16, 2 / 3, 1, 1.5, 1.778, 3])
        given["aspect"] = draw(st.tuples(ratios, ratios).map(sorted).map(tuple) | shapes)
    if draw(st.integers(0, 2)) == 0:
        given["area"] = tuple(sorted(draw(st.tuples(*[st.integers(1, largest**2)] * 2))))
    return given


@st.composite
def maps(draw, largest):
    rng = draw(seeds)
    shape = rng.integers(1, largest + 1, 2)
    noise = rng.normal(size=shape)
    scores = draw(
        st.sampled_from(
            [
                noise,
                noise - 0.1,
                noise - 1,
                -np.abs(noise),
                noise.round(),
                noise * (rng.random(shape) < 0.03),
                np.sin(noise.cumsum(0).cumsum(1) / 30),
                np.full(shape, -0.1),
            ]
        )
    ).copy()
    if mask := draw(st.sampled_from([0, 0, -np.inf, -1e30])):
        scores[rng.random(shape) < draw(st.sampled_from([0.003, 0.05, 0.7]))] = mask
    return scores.astype(draw(st.sampled_from([np.float32, np.float64])))


def random_words(rng, largest, vocabulary=4):
    """Points, their words, and the size of their image."""
    size = tuple(rng.integers(1, largest + 1, 2).tolist())
    count = rng.integers(0, 40)
    return rng.integers(0, size, (count, 2)), rng.integers(0, vocabulary, count), size


def table_stride(module, stride):
    """Make a module build its tables as if finer ones did not fit in memory."""

    def coarse_lattice(x, y, size, table_bytes):
        least = min(stride, max(1, len(set(x)), len(set(y))))
        return lattice_for(x, y, size, lambda lattice: np.inf if lattice.stride < least else 0)

    return mock.patch.object(module, "lattice_for", coarse_lattice)


def count_in(points, words, box, vocabulary=4):
    inside = ((points >= box[:2]) & (points < box[2:])).all(axis=1)
    return np.bincount(words[inside], minlength=vocabulary)
