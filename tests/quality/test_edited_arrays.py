"""A sum follows its map, and the qualities of points keep copies. None mixes old with new."""

import numpy as np
import pytest

import subwindow as sw

SIZE = 9, 9
PRIOR = sw.Prior(SIZE, side=(3, 2))


def search(quality):
    return sw.best_boxes(quality, 2, max_overlap=0.3), quality.score((1, 2, 7, 8))


@pytest.mark.parametrize("kind", [np.float64, np.int32, np.ma.masked_array])
@pytest.mark.parametrize(
    "build",
    [
        sw.Sum,
        lambda scores: 2 * sw.Sum(scores) - 1,
        lambda scores: sw.Sum(scores) + sw.Sum(scores.T),
        lambda scores: sw.Sum(scores) + PRIOR,
    ],
)
def test_a_sum_follows_its_map(build, kind):
    scores = kind(np.random.default_rng(0).normal(0, 9, SIZE))
    quality = build(scores)
    before = search(quality)
    scores *= -1
    assert search(quality) == search(build(scores.copy())) != before


def test_a_map_of_another_shape_is_refused():
    scores = [[1, -1], [2, -3]]
    quality = sw.Sum(scores)
    scores.pop()
    with pytest.raises(ValueError, match="shape has changed"):
        sw.best_box(quality)


@pytest.mark.parametrize(
    "build",
    [
        lambda points, words, values: sw.WeightedPoints(points, values, SIZE),
        lambda points, words, values: sw.BagOfWords(points, words, values, SIZE),
        lambda points, words, values: sw.Pyramid(points, words, values, SIZE, 2),
        lambda points, words, values: sw.Intersection(points, words, values, SIZE),
        lambda points, words, values: sw.ChiSquare(points, words, values, SIZE),
    ],
)
def test_qualities_of_points_keep_their_own_copies(build):
    rng = np.random.default_rng(0)
    arguments = rng.integers(0, 9, (20, 2)), rng.integers(0, 4, 20), rng.random(20)
    quality, expected = build(*arguments), search(build(*arguments))
    for argument in arguments:
        argument[:] = 0
    assert search(quality) == expected
