"""The search for sums against the best C++, side by side on one core.

    python benchmarks/search.py [DATA] [--only GROUP...]

It exits with 1 if a target is missed.
"""

import argparse
import json
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from cases import (
    SIZES,
    made_maps,
    overlap_cases,
    planted_object,
    real_maps,
    thin_maps,
    tied_maps,
    waves,
)
from peers import Peers
from timing import fastest, geometric_mean, header, milliseconds, row, use_one_core

import subwindow as sw
from subwindow.search.limits import allowed_sizes, limits_for

TEXTBOOK_SECONDS = 0.2
SAMPLE = "noise, mean 0", "noise, mean -0.1", "rbc-1 ×20", "raccoon-1.clst"
CONSTRAINTS = [
    {"size": (8, 8)},
    {"size": (64, 64)},
    {"size": (300, 200)},
    {"min_size": (60, 60), "max_size": (65, 65)},
    {"min_size": (32, 32), "max_size": (200, 200)},
    {"aspect": (0.5, 2), "area": (1000, 9000)},
    {"aspect": 1},
    {"area": (3600, 3600)},
]
Maps = dict[str, np.ndarray]
misses = []
peers = cache(Peers)


def verdict(case: str, ratio: float, met: bool) -> str:
    if not met:
        misses.append(case)
    return f"{ratio:.1f}" + ("" if met else " (missed)")


def capped(call, seconds: float) -> float:
    """The time of a call, or infinity if a trial in another process takes longer than this."""
    trial = multiprocessing.get_context("fork").Process(target=call)
    trial.start()
    trial.join(seconds + 0.1)
    if not trial.is_alive():
        return fastest(call)
    trial.kill()
    return math.inf


def shown(seconds: float) -> str:
    return "slower" if seconds == math.inf else milliseconds(seconds)


def checked_time(peer: str, scores: np.ndarray) -> float:
    """The time of a peer, whose box must have our score."""
    boxes, search = [], peers().box
    seconds = fastest(lambda: boxes.append(search(peer, scores)), 0.02)
    x0, y0, x1, y1 = boxes[0]
    theirs = scores[y0:y1, x0:x1].sum(dtype=float)
    assert math.isclose(max(sw.best_box(scores).score, 0), theirs, rel_tol=1e-9)
    return seconds


def size_of(scores: np.ndarray) -> str:
    return f"{scores.shape[1]}×{scores.shape[0]}"


def time_best_box(name: str, scores: np.ndarray) -> float:
    kadane = checked_time("kadane", scores)
    dlib = capped(partial(peers().box, "dlib", scores), kadane)
    ours, floor = fastest(partial(sw.best_box, scores)), fastest(scores.sum, 0.02)
    ratio, small = min(dlib, kadane) / ours, scores.size < 320 * 240
    met = ours <= 25e-6 if scores.size <= 32 * 24 else small or ratio >= 2 or ours <= 3 * floor
    textbook = partial(sw.best_box, scores, bound="textbook", max_seconds=TEXTBOOK_SECONDS)
    slow = math.inf if textbook().gap else fastest(textbook, 0.01)
    case = name, size_of(scores), scores.dtype
    times = map(shown, (ours, dlib, kadane, slow, floor))
    row(*case, *times, verdict(" ".join(map(str, case)), ratio, met))
    return ratio


def best_box_header() -> None:
    header("map", "size", "type", "ours, ms", "dlib", "Kadane", "textbook", "np.sum", "ratio")


def time_real(real: Maps) -> None:
    best_box_header()
    kinds = np.float32, np.float64
    ratios = [time_best_box(name, a.astype(kind)) for name, a in real.items() for kind in kinds]
    mean = geometric_mean(ratios) if ratios else math.nan
    print("\nGeometric mean:", verdict("real maps", mean, mean >= 8) if real else "no data")


def time_made(real: Maps) -> None:
    best_box_header()
    for size in SIZES:
        for name, scores in made_maps(size):
            for kind in (np.float32, np.float64) if size[0] <= 640 else [np.float64]:
                time_best_box(name, scores.astype(kind))


def middling(real: Maps, names: tuple[str, ...] = ()) -> Maps:
    """The made and the real maps of up to about 640×480, or those of them with these names."""
    maps = dict(made_maps((640, 480))) | {n: a for n, a in real.items() if "×60" not in n}
    return {name: a.astype(float) for name, a in maps.items() if name in names or not names}


def time_several(real: Maps) -> None:
    header("ten boxes", "ours, ms", "faster peer", "ratio")
    for name, scores in middling(real).items():
        kadane = fastest(partial(peers().boxes, "kadane", scores, 10), 0.01)
        peer = min(kadane, capped(partial(peers().boxes, "dlib", scores, 10), kadane))
        ours = fastest(partial(sw.best_boxes, scores, 10))
        ratio = peer / ours
        row(name, shown(ours), shown(peer), verdict(f"ten boxes, {name}", ratio, ratio >= 2))


def time_constrained(real: Maps) -> None:
    header("map", "constraints", "ours, ms", "scan", "ratio")
    for (name, scores), constraints in product(middling(real, SAMPLE).items(), CONSTRAINTS):
        sizes = np.array(list(allowed_sizes(limits_for(scores.shape[::-1], **constraints))))
        sample = np.ascontiguousarray(sizes[:: 1 + len(sizes) // 500])
        scan = fastest(partial(peers().scan, scores, sample)) * len(sizes) / len(sample)
        sw.best_box(scores, **constraints)
        ours = fastest(partial(sw.best_box, scores, **constraints))
        limits = ", ".join(f"{key}={value}" for key, value in constraints.items())
        ratio = verdict(f"{name}, {limits}", scan / ours, scan >= 2 * ours)
        row(name, limits, shown(ours), shown(scan), ratio)


def time_ties(real: Maps) -> None:
    header("ties, 640×480", "ours, ms", "Kadane", "ratio")
    for name, scores in tied_maps((640, 480)):
        kadane, ours = checked_time("kadane", scores), fastest(partial(sw.best_box, scores))
        row(name, shown(ours), shown(kadane), verdict(name, kadane / ours, kadane >= 2 * ours))


def time_thin(real: Maps) -> None:
    """The peer always has float64 and no limit."""
    header("thin map", "case", "ours, ms", "scalar Kadane", "ratio", "memory, in maps")
    for noise in thin_maps():
        scalar, order = checked_time("scalar", noise), 1 if len(noise) < noise.shape[1] else -1
        for case, scores, limits in [
            ("plain", noise, {}),
            ("int8", (noise * 20).astype(np.int8), {}),
            ("at most 100 long", noise, {"max_size": (100, 99)[::order]}),
            ("at least 100 long", noise, {"min_size": (100, 1)[::order]}),
        ]:
            ours = fastest(search := partial(sw.best_box, scores, **limits))
            tracemalloc.start()
            search()
            memory = tracemalloc.get_traced_memory()[1] / scores.nbytes
            tracemalloc.stop()
            name = size_of(scores)
            ratio = verdict(f"{name}, {case}", scalar / ours, scalar >= ours)
            maps = verdict(f"{name}, {case}, memory", memory, memory <= 3)
            row(name, case, shown(ours), shown(scalar), ratio, maps)


def time_overlap(real: Maps) -> None:
    header("map", "boxes", "max_overlap=0.3, ms", "disjoint", "times as long")
    maps = middling(real, (*SAMPLE, "raccoon-1 ×20"))
    cases = [("an object, 1920×1080", planted_object(), 2), *overlap_cases()]
    for name, scores, k in cases + [(*each, k) for each in maps.items() for k in (2, 10, 30)]:
        sw.best_boxes(scores[:9, :9], 2, min_score=-np.inf, max_overlap=0.3)
        ours = fastest(partial(sw.best_boxes, scores, k, max_overlap=0.3), 0.02)
        disjoint = fastest(partial(sw.best_boxes, scores, k))
        ratio = verdict(f"{k} overlapping boxes, {name}", ours / disjoint, ours <= 20 * disjoint)
        row(name, k, shown(ours), shown(disjoint), ratio)


def time_area(real: Maps) -> None:
    header("map", "side", "area=(1, side²), ms", "max_size=(side, side)", "times as long")
    maps = middling(real, (*SAMPLE, "raccoon-1 ×20"))
    cases = [("waves, 3840×2160", waves(), 20)]
    for name, scores, side in cases + [
        (*each, s) for each in maps.items() for s in (5, 20, 50, 150)
    ]:
        calls = [
            partial(sw.best_box, scores, area=(1, side**2)),
            partial(sw.best_box, scores, max_size=(side, side)),
        ]
        assert calls[0]().score >= calls[1]().score * (1 - 1e-9)
        area, size = map(fastest, calls)
        ratio = verdict(f"area {side**2}, {name}", area / size, area <= 3 * size)
        row(name, side, shown(area), shown(size), ratio)


def time_compiling(real: Maps) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python = partial(subprocess.check_output, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        kinds = json.loads(python([sys.executable, Path(__file__).with_name("compiling.py")]))
        header("first call", "CPU seconds")
        for name, seconds in kinds.items():
            row(name, f"{seconds:.1f}")
        results = [("the first", kinds["a map"], 6), (f"all {len(kinds)}", sum(kinds.values()), 30)]
        search = "import numpy as np, subwindow as sw; sw.best_box(np.eye(99) - 0.5)"
        for name, program, limit in ("import", "import subwindow", 0.2), ("one search", search, 1):
            call = partial(python, [sys.executable, "-c", program])
            results.append((f"a later process: {name}", fastest(call, 0.1), limit))
    header("", "seconds", "limit")
    for name, seconds, limit in results:
        row(name, f"{seconds:.2f}", verdict(name, limit, seconds <= limit))


GROUPS = {
    "real": time_real,
    "made": time_made,
    "several": time_several,
    "constrained": time_constrained,
    "ties": time_ties,
    "thin": time_thin,
    "overlap": time_overlap,
    "area": time_area,
    "compiling": time_compiling,
}


def main(data: Path | None, only: list[str]) -> None:
    use_one_core()
    warnings.filterwarnings("ignore", "the map has no negative")
    real = dict(real_maps(data)) if data and data.is_dir() else {}
    for group in only:
        GROUPS[group](real)
    print("\nMissed:", "; ".join(misses) or "nothing")
    sys.exit(bool(misses))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder with maps/ and points/")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    main(**vars(parser.parse_args()))
