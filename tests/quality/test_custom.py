import numba
import numpy as np
import pytest

import subwindow as sw
from tests import oracle

SCORES = np.random.default_rng(0).normal(size=(7, 9))
SIZE = 9, 7


def score(box):
    x0, y0, x1, y1 = box
    return SCORES[y0:y1, x0:x1].sum()


def bound(boxes):
    x0, y0, x1, y1 = boxes.largest
    gains = np.maximum(SCORES[y0:y1, x0:x1], 0).sum()
    x0, y0, x1, y1 = boxes.smallest
    return gains + np.minimum(SCORES[y0:y1, x0:x1], 0).sum()


def too_low(boxes):
    return 0.5


def failing(boxes):
    if boxes.x0[0] > 2:
        raise ValueError("my own fault")
    return 99.0


both_ways = pytest.mark.parametrize("prepare", [lambda f: f, numba.njit], ids=["python", "numba"])


@both_ways
def test_a_users_bound_agrees_with_brute_force(prepare):
    mine = sw.Quality(prepare(score), prepare(bound), SIZE)
    sw.check_bound(mine, 100)
    oracle.assert_best_boxes(mine, SIZE, oracle.every_sum(SCORES), {"aspect": (0.5, 2)}, 4, 0.3)


def test_a_python_bound_adds_to_a_compiled_one():
    mine = sw.Quality(score, bound, SIZE)
    oracle.assert_best_boxes(2 * mine + sw.Sum(SCORES), SIZE, 3 * oracle.every_sum(SCORES), {})


@both_ways
def test_a_wrong_bound_is_caught(prepare):
    mine = sw.Quality(prepare(score), prepare(too_low), SIZE)
    with pytest.raises(ValueError, match=r"gives 0.5 for BoxSet\(x0=.*but box \(\d+, .* scores"):
        sw.check_bound(mine)
    with pytest.raises(ValueError, match="the bound is wrong"):
        sw.best_box(mine)


@both_ways
def test_a_bound_that_raises_gives_no_proof(prepare):
    with pytest.raises(ValueError, match=r"my own fault|is nan"):
        sw.best_box(sw.Quality(prepare(score), prepare(failing), SIZE))
