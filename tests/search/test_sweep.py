"""The sweep's ways with thin maps, ties, areas and overlaps, on maps large enough for them."""

import tracemalloc

import numpy as np
import pytest
from scipy.ndimage import zoom

import subwindow as sw
from subwindow.search import touching
from subwindow.search.limits import allowed_sizes, limits_for
from subwindow.search.sweep.engine import Sweep
from subwindow.search.sweep.thin import folding_for
from tests.oracle import assert_best_boxes, every_sum


def best_sum(scores, **constraints):
    """By every allowed size at every place. No box may hold ``-inf``."""
    scores = np.asarray(scores, float)
    tables = np.zeros((2, len(scores) + 1, scores.shape[1] + 1))
    tables[:, 1:, 1:] = (
        np.array([np.nan_to_num(scores, neginf=0), np.isinf(scores)]).cumsum(1).cumsum(2)
    )
    best = -np.inf
    for width, height in allowed_sizes(limits_for(scores.shape[::-1], **constraints)):
        rows = tables[:, height:] - tables[:, :-height]
        sums, masks = rows[..., width:] - rows[..., :-width]
        best = max(best, sums.max(where=masks == 0, initial=-np.inf))
    return best


def assert_best(scores, k, **constraints):
    left = np.array(scores, float)
    for match in sw.best_boxes(scores, k, min_score=-np.inf, **constraints):
        x0, y0, x1, y1 = match.box
        assert match.gap == 0
        assert match.score == pytest.approx(left[y0:y1, x0:x1].sum(), rel=1e-9)
        assert match.score == pytest.approx(best_sum(left, **constraints), rel=1e-9)
        left[y0:y1, x0:x1] = -np.inf


@pytest.mark.parametrize("seed", range(16))
def test_thin_maps_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    rows = [1, 2, 3, 7][seed % 4] if seed else 31
    scores = rng.normal([0.05, -0.05, -0.5, -9][seed // 4], 1, (rows, rng.integers(256, 600)))
    scores = scores.round() if seed % 3 == 0 else scores
    scores[rng.random(scores.shape) < seed % 2 * 0.002] = -np.inf
    sizes = {"min_size": (1, 2), "max_size": (np.inf, 5)} if rows == 7 else {}
    if seed % 5 == 0:
        scores, sizes = scores.T, {name: size[::-1] for name, size in sizes.items()}
    assert_best(scores, 3 if seed else 1, **sizes)


@pytest.mark.parametrize("seed", range(24))
def test_thin_maps_with_limits_on_the_long_side_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    rows, columns, least = rng.integers(1, 4), rng.integers(256, 700), rng.integers(1, 40)
    scores = rng.normal(rng.choice([0.3, 0, -0.1, -2]), 1, (rows, columns))
    scores[rng.random(scores.shape) < seed % 2 * 0.004] = -np.inf
    limits = [
        {"min_size": (least, 1)},
        {"max_size": (least, rows)},
        {"min_size": (least, 1), "max_size": (least + seed, 2)},
        {"area": (least, 60), "aspect": (2, 40)},
        {"area": (least, np.inf)},
    ][seed % 5]
    assert folding_for(rows, columns, limits_for((columns, rows), **limits))
    assert_best(scores if seed % 2 else (scores * 9).astype(np.int8), 3, **limits)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_thin_map_names_a_cell_that_cannot_be_summed(value):
    scores = np.full((2, 300), -np.inf)
    scores[1, 299] = value
    with pytest.raises(ValueError, match="row 1, column 299"):
        sw.best_box(scores)


@pytest.mark.parametrize(
    ("shape", "dtype", "limits"),
    [
        ((1, 50_000), float, {}),
        ((50_000, 1), float, {"max_size": (1, 100)}),
        ((31, 2000), float, {}),
        ((2, 50_000), np.int8, {}),
    ],
)
def test_a_thin_map_takes_little_memory(shape, dtype, limits):
    scores = np.random.default_rng(0).normal(-1, 10, shape).astype(dtype)
    sw.best_boxes(scores, 2, **limits)
    tracemalloc.start()
    sw.best_boxes(scores, 2, **limits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 2 * scores.nbytes


Y, X = np.mgrid[:480, :640]
TIES = [(X + Y) % 2 * 2.0 - 1, (X // 5 + Y // 5) % 2 * 0.2 - 0.1, (X + Y) // 7 % 2 * 2 - 1]


@pytest.mark.parametrize("scores", TIES)
def test_ties_take_far_fewer_passes_than_all_pairs_of_rows(scores):
    assert sw.best_box(scores).evaluations < 480 * 480 / 2 / 16 / 3


@pytest.mark.parametrize("seed", range(6))
def test_a_lead_among_ties_is_found(seed):
    rng = np.random.default_rng(seed)
    scores = TIES[seed % 3][:130, :70].astype(float)
    scores[rng.integers(0, 130, 3), rng.integers(0, 70, 3)] += 1e-6
    assert_best(scores, 2, **({"min_size": (3, 21)} if seed > 2 else {}))


def test_rows_of_zeros_stay_in_a_box_whose_width_needs_them():
    scores = np.zeros((256, 208))
    scores[130:] = -1
    scores[109, 181], scores[119, 1] = 10_000, 20_000
    # The shortest and the tallest box are 100 wide, and those between may be wider.
    limits = {"min_size": (1, 50), "max_size": (200, 200), "area": (5000, 20_000)}
    assert sw.best_box(scores, aspect=(0.5, 2), **limits).score == 30_000


def test_a_gap_from_a_hugely_negative_score_reaches_the_best():
    scores = np.ones((64, 64))
    scores[:15], scores[16:18] = 9, -1e30
    for evaluations in range(4):
        match = sw.best_box(scores, min_size=(1, 20), max_evaluations=evaluations)
        assert match.score + match.gap >= 46 * 64


@pytest.mark.parametrize("seed", range(12))
def test_a_limit_on_the_area_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    smooth = zoom(rng.normal(0.3, 1, (5, 4)), (22, 19), order=1)
    scores = [smooth, rng.normal(smooth / 9, 1), (smooth * 2).round().astype(int)][seed % 3]
    aspect = {"aspect": (0.3, 4)} if seed % 4 == 0 else {}
    assert_best(scores, 2, area=(seed % 2 * 30, rng.integers(60, 900)), **aspect)


@pytest.mark.parametrize("seed", range(24))
def test_priced_bounds_hold_under_all_limits_however_the_search_is_sliced(seed):
    rng = np.random.default_rng(seed)
    smooth = zoom(rng.normal(0.5, 1, (7, 3)), (23, 14), order=1)
    scores = [smooth, np.tanh(5 * smooth), rng.normal(smooth / 9, 1), np.sign(smooth)][seed % 4]
    scores[rng.random(scores.shape) < seed % 3 * 0.001] = -np.inf
    limits = {"area": (rng.integers(0, 60), rng.integers(100, 700))}
    others = {"aspect": (0.1, 3), "min_size": (3, 4), "max_size": (30, 99)}
    limits |= {name: value for name, value in others.items() if rng.random() < 0.4}
    search = Sweep(scores, 0.0, limits_for(scores.shape[::-1], **limits), -np.inf)
    for _ in range(2):
        best = best_sum(scores, **limits)
        while search.ceiling > -np.inf:
            assert max(search.ceiling, search.score) >= best - 1e-9
            search.advance(rng.integers(1, 9))
        assert search.score == pytest.approx(best, rel=1e-9)
        x0, y0, x1, y1 = search.box
        search.forbid(search.box)
        scores[y0:y1, x0:x1] = -np.inf


def test_a_limit_on_the_area_of_a_flat_object_takes_few_passes():
    scores = np.tanh(3 * zoom(np.random.default_rng(0).normal(1, 1, (6, 8)), 80, order=1))
    assert sw.best_box(scores, area=(1, 400)).evaluations < 1500


@pytest.mark.parametrize("seed", range(16))
def test_many_overlapping_boxes_agree_with_brute_force(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(touching, "MAX_KEPT", 100 if seed % 5 == 0 else np.inf)
    smooth = zoom(rng.normal(0.2, 1, (4, 4)), (8, 7), order=1)
    scores = [smooth, rng.normal(smooth, 1), np.sign(smooth), -abs(smooth)][seed % 4]
    constraints = {"min_size": (3, 2), "area": (0, 300)} if seed % 3 == 0 else {}
    share = [0.1, 0.25, 0.5, 0.9][seed // 4]
    assert_best_boxes(scores, (28, 32), every_sum(scores), constraints, 10, share)


def test_overlapping_boxes_take_few_bounds():
    scores = zoom(np.random.default_rng(0).normal(-0.2, 1, (6, 8)), 60, order=1)
    noise = np.random.default_rng(0).normal(size=(240, 320))
    for each, most in (scores, 60_000), (noise, 100_000):
        matches = sw.best_boxes(each, 10, max_overlap=0.3)
        assert sum(match.evaluations for match in matches) < most
