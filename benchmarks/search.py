"""The search for sums against the best C++, side by side on one core.

    python benchmarks/search.py [DATA] [--quick]

It exits with 1 if a target is missed.
"""

import argparse
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from cases import SIZES, made_maps, real_maps
from peers import Peers
from timing import fastest, geometric_mean, header, milliseconds, row, use_one_core

import subwindow as sw
from subwindow.search.limits import allowed_sizes, limits_for

TEXTBOOK_SECONDS = 0.2
CONSTRAINTS = [
    {"min_size": (8, 8), "max_size": (8, 8)},
    {"min_size": (64, 64), "max_size": (64, 64)},
    {"min_size": (300, 200), "max_size": (300, 200)},
    {"min_size": (60, 60), "max_size": (65, 65)},
    {"min_size": (32, 32), "max_size": (200, 200)},
    {"aspect": (0.5, 2), "area": (1000, 9000)},
    {"aspect": (1, 1)},
    {"area": (3600, 3600)},
]
misses = []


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


def time_best_box(peers: Peers, name: str, scores: np.ndarray) -> float:
    x0, y0, x1, y1 = peers.box("kadane", scores)
    match = sw.best_box(scores)
    assert math.isclose(max(match.score, 0), scores[y0:y1, x0:x1].sum(dtype=float), rel_tol=1e-9)
    kadane = fastest(partial(peers.box, "kadane", scores), 0.02)
    dlib = capped(partial(peers.box, "dlib", scores), kadane)
    ours, floor = fastest(partial(sw.best_box, scores)), fastest(scores.sum, 0.02)
    textbook = partial(sw.best_box, scores, bound="textbook", max_seconds=TEXTBOOK_SECONDS)
    slow = math.inf if textbook().gap else fastest(textbook, 0.01)
    ratio, small = min(dlib, kadane) / ours, scores.size < 320 * 240
    met = ours <= 25e-6 if scores.size <= 32 * 24 else small or ratio >= 2 or ours <= 3 * floor
    case = name, f"{scores.shape[1]}×{scores.shape[0]}", scores.dtype
    times = map(shown, (ours, dlib, kadane, slow, floor))
    row(*case, *times, verdict(" ".join(map(str, case)), ratio, met))
    return ratio


def time_best_boxes(peers: Peers, name: str, scores: np.ndarray) -> None:
    kadane = fastest(partial(peers.boxes, "kadane", scores, 10))
    peer = min(kadane, capped(partial(peers.boxes, "dlib", scores, 10), kadane))
    ours = fastest(partial(sw.best_boxes, scores, 10))
    row(
        name, shown(ours), shown(peer), verdict(f"ten boxes, {name}", peer / ours, peer >= 2 * ours)
    )


def time_constrained(peers: Peers, name: str, scores: np.ndarray, constraints: dict) -> None:
    sizes = np.array(list(allowed_sizes(limits_for(scores.shape[::-1], **constraints))))
    sample = np.ascontiguousarray(sizes[:: 1 + len(sizes) // 500])
    scan = fastest(partial(peers.scan, scores, sample)) * len(sizes) / len(sample)
    sw.best_box(scores, **constraints)
    ours = fastest(partial(sw.best_box, scores, **constraints))
    limits = ", ".join(f"{key}={value}" for key, value in constraints.items())
    row(
        name,
        limits,
        shown(ours),
        shown(scan),
        verdict(f"{name}, {limits}", scan / ours, scan >= 2 * ours),
    )


def time_processes() -> None:
    search = "import numpy as np, subwindow as sw; sw.best_box(np.eye(99) - 0.5)"
    with tempfile.TemporaryDirectory() as cache:
        for name, program, limit in [
            ("import", "import subwindow", 0.2),
            ("first search ever", search, 15),
            ("first search of a later process", search, 1),
        ]:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", program],
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                check=True,
            )
            seconds = time.perf_counter() - start
            row(name, f"{seconds:.2f}", verdict(name, limit, seconds <= limit))


def main(data: Path | None, quick: bool) -> None:
    use_one_core()
    warnings.filterwarnings("ignore", "the map has no negative")
    peers, kinds = Peers(), (np.float32, np.float64)
    real = dict(real_maps(data)) if data and data.is_dir() else {}
    header("map", "size", "type", "ours, ms", "dlib", "Kadane", "textbook", "np.sum", "ratio")
    for size in SIZES[: 3 if quick else None]:
        for name, scores in made_maps(size):
            for kind in kinds:
                time_best_box(peers, name, scores.astype(kind))
    ratios = [
        time_best_box(peers, name, a.astype(kind)) for name, a in real.items() for kind in kinds
    ]
    mean = geometric_mean(ratios) if ratios else math.nan
    print(
        "\nReal maps, geometric mean:", verdict("real maps", mean, mean >= 5) if real else "no data"
    )
    maps = dict(made_maps((640, 480))) | {
        n: a.astype(float) for n, a in real.items() if "×60" not in n
    }
    header("ten boxes", "ours, ms", "faster peer", "ratio")
    for name, scores in maps.items():
        time_best_boxes(peers, name, scores)
    header("map", "constraints", "ours, ms", "scan", "ratio")
    for name in ("noise, mean 0", "noise, mean -0.1", "rbc-1 ×20", "raccoon-1.clst"):
        for constraints in CONSTRAINTS if name in maps else []:
            time_constrained(peers, name, maps[name], constraints)
    header("process", "seconds", "limit")
    time_processes()
    print("\nMissed:", "; ".join(misses) or "nothing")
    sys.exit(bool(misses))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder with maps/ and points/")
    parser.add_argument("--quick", action="store_true", help="leave out the largest made maps")
    main(**vars(parser.parse_args()))
