import itertools
import multiprocessing
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import zoom

import subwindow as sw
from subwindow.search import budget as budgets
from subwindow.search import loop, queue
from subwindow.search.budget import Budget
from subwindow.search.limits import limits_for
from subwindow.search.space import BoxSpace
from subwindow.search.sweep import engine as sweep
from tests import oracle
from tests.oracle import assert_best_boxes, every_sum, kadane, thorough

NOISE = np.random.default_rng(0).normal(-0.1, 1, (240, 320))


@thorough
@given(oracle.maps(52), oracle.constraints(24), st.booleans())
def test_sums_agree_with_brute_force(scores, constraints, scanning):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweep, "SMALL_MAP", 0 if scanning else np.inf)
        matches = assert_best_boxes(scores, scores.shape[::-1], every_sum(scores), constraints)
    for x0, y0, x1, y1 in (match.box for match in matches):
        box = scores[y0:y1, x0:x1]
        borders = box[:, 0], box[0], box[:, -1], box[-1]
        rests = np.array([x0, y0, x1, y1]) + np.diag([1, 1, -1, -1])
        with np.errstate(divide="ignore", invalid="ignore"):
            droppable = oracle.meets(rests, **constraints)
        assert all(border.any() for border, can in zip(borders, droppable, strict=True) if can)


@thorough
@given(oracle.maps(18), oracle.constraints(8), st.sampled_from([0, 0.3, 0.5]), st.booleans())
def test_overlapping_and_textbook_searches_agree_with_brute_force(scores, limits, share, textbook):
    bound = "textbook" if textbook else "auto"
    size = scores.shape[::-1]
    assert_best_boxes(scores, size, every_sum(scores), limits, 4, share, bound=bound)


@pytest.mark.parametrize("mean", [0.01, -0.01, -0.1, -1])
def test_maps_of_many_bands_agree_with_kadane(mean):
    scores = np.random.default_rng(1).normal(mean, 1, (290, 150))
    for match in sw.best_boxes(scores, 2):
        assert match.score == pytest.approx(kadane(scores))
        x0, y0, x1, y1 = match.box
        scores[y0:y1, x0:x1] = -np.inf


@pytest.mark.parametrize("seed", range(12))
def test_maps_with_objects_agree_with_kadane_however_the_search_is_sliced(seed):
    rng = np.random.default_rng(seed)
    scores = zoom(rng.normal(0.1, 1, (6, 5)), rng.uniform(18, 27), order=1)
    if seed % 2:  # as weighted points
        scores = rng.normal(scores, 2) * (rng.random(scores.shape) < 0.06)
    if seed % 3 == 0:
        scores[rng.random(scores.shape) < 2e-4] = -np.inf
    best = kadane(scores)
    assert sw.best_box(scores).score == pytest.approx(best)
    size = scores.shape[::-1]
    search = sweep.Sweep(scores, 0.0, limits_for(size), -np.inf)
    while search.ceiling > -np.inf:
        assert max(search.ceiling, search.score) >= best - 1e-9
        search.advance(1)
    assert search.score == pytest.approx(best)


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1, 1e40, 1e300])
@pytest.mark.parametrize("options", [{}, {"size": (9, 7)}, {"area": (1, 300)}])
def test_the_scale_of_the_scores_does_not_matter(scale, options):
    assert sw.best_box(NOISE * scale, **options).box == sw.best_box(NOISE, **options).box


@pytest.mark.parametrize("mask", [-np.inf, -1e30, np.finfo(float).min])
def test_a_mask_does_not_disturb_the_rest(mask):
    scores = NOISE * 1e-6
    scores[:100] = mask
    assert sw.best_box(scores).score == pytest.approx(sw.best_box(NOISE[100:]).score * 1e-6)


SMALL = np.array([[-1, 2, 3, -8], [-5, 1, -2, 1], [4, -9, -9, 1]])


@pytest.mark.parametrize(
    "scores",
    [
        *(SMALL.astype(kind) for kind in ("i1", "i8", "f2", ">f8", np.longdouble)),
        SMALL.tolist(),
        np.asfortranarray(SMALL, float),
        SMALL[::-1, ::-1].astype(float)[::-1, ::-1],
        np.broadcast_to(SMALL.repeat(2, axis=1).astype("f4")[:, ::2], SMALL.shape),
        np.ma.masked_array(np.where(SMALL == -9, 99, SMALL), SMALL == -9),
    ],
)
def test_any_array_like(scores):
    before = np.array(scores)
    assert [(m.box, m.score) for m in sw.best_boxes(scores, 2)] == [
        ((1, 0, 3, 1), 5),
        ((0, 2, 1, 3), 4),
    ]
    np.testing.assert_array_equal(np.array(scores), before)


@pytest.mark.parametrize("search", [sw.best_box, sw.exhaustive, sw.gradient_ascent])
def test_a_size_and_a_shape_as_people_write_them(search):
    scores = np.pad(np.ones((9, 16)), 4, constant_values=-1)
    assert search(scores, size=(16, 9)).box == (4, 4, 20, 13)
    x0, y0, x1, y1 = search(scores, aspect=1.778).box
    assert x1 - x0 == round(1.778 * (y1 - y0))


def test_tensors():
    torch = pytest.importorskip("torch")
    for dtype in torch.bfloat16, torch.float64:
        assert sw.best_box(torch.tensor(SMALL, dtype=dtype, requires_grad=True)).box == (1, 0, 3, 1)


def test_a_map_without_negatives_points_to_heatmaps():
    with pytest.warns(UserWarning, match="heatmap_boxes"):
        assert sw.best_box(SMALL > 1).box == (0, 0, 3, 3)
    assert sw.best_box(SMALL > 1, max_size=(2, 1)).box == (1, 0, 3, 1)


def test_boxes_must_score_above_min_score():
    assert [match.score for match in sw.best_boxes(SMALL)] == [5, 4, 2, 1]
    assert [match.score for match in sw.best_boxes(SMALL, min_score=2)] == [5, 4]
    assert [match.score for match in sw.best_boxes(sw.Sum(SMALL) - 3)] == [2, 1]
    assert sw.best_boxes(np.zeros((9, 9))) == sw.best_boxes(SMALL, 0) == []


def poisoned(value):
    scores = NOISE.copy()
    scores[37, 301] = value
    return scores


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (poisoned(np.nan), {}, "nan at row 37, column 301"),
        (poisoned(np.inf), {}, "inf at row 37, column 301"),
        (poisoned(np.nan).T, {}, "nan at row 301, column 37"),
        (poisoned(np.nan), {"bound": "textbook"}, "nan at row 37, column 301"),
        (poisoned(np.nan), {"max_size": (2, 2)}, "nan at row 37, column 301"),
        (np.full((4, 4), 1e308), {}, "scale the map down"),
        (np.zeros(5), {}, r"2-D map, but have shape \(5,\)"),
        (np.zeros((0, 3)), {}, "3×0 map is empty"),
        (np.zeros((2, 2), complex), {}, "complex128"),
        (np.broadcast_to(np.int8(0), (20_000, 20_000)), {}, "past the limit"),
        (np.full((3, 3), -np.inf), {}, "forbidden"),
        (NOISE, {"min_size": (800, 20)}, r"min_size \(800, 20\) is wider than the 320×240 map"),
        (NOISE, {"aspect": (1, 1), "area": (5, 8)}, r"meets aspect \(1, 1\) and area \(5, 8\)"),
        (NOISE, {"aspect": (2, 1)}, "no box"),
        (NOISE, {"aspect": (1.778, 1.778)}, "as one number, 1.778, for that shape"),
        (NOISE, {"aspect": (16, 9)}, "as one number, 1.778, for that shape"),
        (NOISE, {"aspect": 1e300}, "meets aspect 1e"),
        (NOISE, {"aspect": 0}, "aspect must be positive"),
        (NOISE, {"aspect": "wide"}, "or one such as 16 / 9"),
        (NOISE, {"size": (9, 900)}, r"^size \(9, 900\) is taller"),
        (NOISE, {"size": (9, 9), "max_size": (9, 9)}, "leave out min_size and max_size"),
        (NOISE, {"max_size": 5}, "max_size must be two"),
        (NOISE, {"area": (np.nan, 3)}, "area must be two"),
        (NOISE, {"bound": "best"}, "'best'"),
        (NOISE, {"max_seconds": -1}, "max_seconds"),
    ],
)
def test_bad_input_is_named(scores, options, message):
    with pytest.raises(ValueError, match=message):
        sw.best_box(scores, **options)


@pytest.mark.parametrize("bound", ["auto", "textbook"])
@pytest.mark.parametrize("budget", [0, 30, 100, 300])
@pytest.mark.parametrize("constraints", [{}, {"aspect": (2, 3), "min_size": (30, 9)}])
def test_a_budget_leaves_a_real_box_and_a_true_gap(bound, budget, constraints):
    best = sw.best_box(NOISE, **constraints)
    match = sw.best_box(NOISE, bound=bound, max_evaluations=budget, **constraints)
    assert match.score == pytest.approx(sw.Sum(NOISE).score(match.box))
    assert match.score - 1e-9 <= best.score <= match.score + match.gap + 1e-9
    assert match.gap > 0 or budget > 30
    assert match.evaluations <= budget + 150


@pytest.mark.parametrize("budget", [1, 40, 200, 2000])
def test_a_budget_covers_both_engines_of_an_overlapping_search(budget):
    options = {"area": (1, 4000), "max_overlap": 0.3}
    first, second = sw.best_boxes(NOISE, 2, max_evaluations=budget, **options)
    assert 0 < second.gap < np.inf
    assert budget <= second.evaluations <= budget + 150
    space = BoxSpace((320, 240), limits_for((320, 240), area=(1, 4000)), max_overlap=0.3)
    rival = loop.BranchAndBound(sw.Sum(NOISE).bounded(), space.without(first.box))
    assert Budget(evaluations=20_000).spend(rival).score <= second.score + second.gap


def test_seconds_are_a_budget_too():
    assert sw.best_box(NOISE, bound="textbook", max_seconds=0.01).gap > 0


@pytest.mark.parametrize(
    ("module", "limit", "value", "cause"),
    [
        (loop, "DEFAULT_BUDGET", Budget(seconds=0, is_default=True), "default"),
        (queue, "MAX_SETS", 4096, "memory"),
    ],
)
def test_a_search_that_has_to_stop_says_so(monkeypatch, module, limit, value, cause):
    monkeypatch.setattr(module, limit, value)
    with pytest.warns(sw.UnprovenWarning, match=cause):
        match = sw.best_box(NOISE, bound="textbook")
    assert match.score + match.gap >= sw.best_box(NOISE).score


def test_the_default_budget_is_for_all_boxes_together(monkeypatch):
    clock = itertools.count()  # a second passes at every look
    monkeypatch.setattr(budgets, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    with pytest.warns(sw.UnprovenWarning, match="default 60 s"):
        matches = sw.best_boxes(NOISE, 1000, bound="textbook", min_score=-np.inf)
    assert len(matches) >= 1
    assert next(clock) < 75


def test_extra_memory_is_within_three_maps():
    scores = np.tile(NOISE, (2, 2))
    sw.best_boxes(NOISE, 2)
    tracemalloc.start()
    sw.best_boxes(scores, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 3 * scores.nbytes


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_get_the_same_answers():
    maps = [NOISE + shift / 100 for shift in range(8)]
    expected = list(map(sw.best_box, maps))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(sw.best_box, maps)) == expected
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map(sw.best_box, maps) == expected


def test_ctrl_c_stops_a_search():
    program = """
import signal, numpy as np, subwindow as sw
signal.signal(signal.SIGINT, signal.default_int_handler)
scores = np.random.default_rng(0).normal(-0.1, 1, (900, 900))
sw.best_box(scores, bound="textbook", max_evaluations=1)
print(flush=True)
try:
    sw.best_box(scores, bound="textbook", max_seconds=1000)
except KeyboardInterrupt:
    raise SystemExit(42)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.wait() == 42


def test_importing_loads_nothing_heavy():
    program = "import subwindow, sys; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_budget_also_ends_the_search_for_a_box_that_is_not_there():
    with pytest.warns(sw.UnprovenWarning, match="its budget"):
        assert sw.best_boxes(NOISE, 1, min_score=200, bound="textbook", max_evaluations=100) == []


def test_rounding_does_not_lift_a_blank_box_above_min_score():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(12, 14)) * (rng.random((12, 14)) < 0.15)
    assert min(match.score for match in sw.best_boxes(scores, np.inf, bound="textbook")) > 0
