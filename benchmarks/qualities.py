"""Pyramids against Lampert's program, other qualities against exhaustive search, and the baselines.

python benchmarks/qualities.py DATA [--ess PROGRAM] [--only PART]
"""

import argparse
import math
import os
import resource
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from cases import real_maps, reference_rows
from timing import fastest, geometric_mean, header, milliseconds, row, use_one_core

import subwindow as sw
from subwindow.cli import lampert

PATIENCE = 10  # seconds for the reference program
OUR_COMMAND = [Path(sys.executable).with_name("subwindow"), "ess"]


class Times(NamedTuple):
    """Seconds for our search in this process, our whole command, and Lampert's whole program."""

    search: float
    command: float
    theirs: float


def process_seconds(command: list, settings: dict) -> float:
    start = time.perf_counter()
    try:
        subprocess.run(
            command, env=os.environ | settings, capture_output=True, check=True, timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return math.inf
    return time.perf_counter() - start


def first_boxes(count: int, *arguments) -> list[sw.Match]:
    return list(islice(lampert.search(*arguments), count))


def quickest_process(command: list, settings: dict) -> float:
    """The shortest of three runs; of one, if that takes seconds."""
    first = process_seconds(command, settings)
    return min([first, *(process_seconds(command, settings) for _ in range(2 * (first < 2)))])


def time_case(data: Path, case: dict[str, str], program: Path | None) -> Times:
    size, levels = (int(case["width"]), int(case["height"])), int(case["numlevels"])
    files = data / "points" / case["weights"], data / "points" / case["points"]
    weights = lampert.read_weights(files[0], levels)
    points = lampert.read_points(files[1], size, weights.shape[1])
    search = partial(first_boxes, int(case["maxresults"]), points, weights, size, levels)
    search()  # compiles, for the command too
    arguments = [*map(str, size), *files]
    settings = {name: case[name] for name in ("numlevels", "maxresults")}
    recorded = float(case["seconds"].replace(">40", "inf"))
    return Times(
        search=fastest(search),
        command=quickest_process([*OUR_COMMAND, *arguments], settings),
        theirs=quickest_process([program, *arguments], settings) if program else recorded,
    )


def mean_and_range(ratios: list[float]) -> str:
    mean, least, most = (
        f"{ratio:.2g}×" if ratio < 10 else f"{ratio:,.0f}×"
        for ratio in (geometric_mean(ratios), min(ratios), max(ratios))
    )
    return f"{mean} ({least} to {most})"


def against_lampert(data: Path, program: Path | None) -> None:
    theirs = "`ess`" if program else "`ess`, as recorded"
    header("points", "levels", "boxes", "our search", "our command", theirs)
    sums, pyramids = [], []
    for case in reference_rows(data):
        times = time_case(data, case, program)
        shown = (milliseconds(each) if each < math.inf else "no answer" for each in times)
        name = f"{Path(case['points']).stem}, {case['width']}×{case['height']}"
        row(name, case["numlevels"], case["maxresults"], *shown)
        (sums if case["numlevels"] == "1" else pyramids).append(times)
    header("", "cases", "our search", "our command")
    for name, cases in ("sums", sums), ("pyramids", pyramids):
        answered = [times for times in cases if times.theirs < math.inf]
        row(
            name,
            f"{len(answered)} of {len(cases)}",
            mean_and_range([times.theirs / times.search for times in answered]),
            mean_and_range([times.theirs / times.command for times in answered]),
        )
    print(f"\nOur start-up: {min(times.command - times.search for times in sums):.2f} s")


def compiled_sum(scores: np.ndarray) -> sw.Quality:
    """The textbook bound, as a user would write it."""
    gains, losses = (
        np.pad(part.cumsum(0).cumsum(1), (1, 0)) for part in (scores.clip(0), scores.clip(None, 0))
    )

    @numba.njit
    def total(table, box):
        x0, y0, x1, y1 = box
        return table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]

    score = numba.njit(lambda box: total(gains, box) + total(losses, box))
    bound = numba.njit(lambda boxes: total(gains, boxes.largest) + total(losses, boxes.smallest))
    return sw.Quality(score, bound, scores.shape[::-1])


def against_exhaustive(data: Path) -> None:
    size = 320, 240
    points, other = (np.loadtxt(data / "points" / f"raccoon-{i}.clst", int) for i in (1, 2))
    points = points[(points[:, :2] < size).all(axis=1)]
    own = compiled_sum(dict(real_maps(data, [10]))["rbc-1 ×10"].astype(float))
    makers = {"own bound, rbc-1 ×10": lambda: own}
    for name, source in ("present", points), ("absent", other):
        query = sw.pyramid_counts(source[:, :2], source[:, 2], (100, 80, 200, 180), 1000, 1)
        for kind in sw.Intersection, sw.ChiSquare:
            makers[f"{kind.__name__}, query {name}"] = partial(
                kind, points[:, :2], points[:, 2], query, size
            )
    rng = np.random.default_rng(0)
    counts = (1000, 20), (5000, 100), (5000, 1000), (20_000, 50), (76_800, 20)
    for count, vocabulary, sides in [*((*each, size) for each in counts), (19_200, 20, (160, 120))]:
        located = rng.integers(0, sides, (count, 2)), rng.integers(0, vocabulary, count)
        query = rng.random(vocabulary)
        for kind in sw.Intersection, sw.ChiSquare:
            name = f"{kind.__name__}, {count:,} random points of {vocabulary:,} words"
            name += "" if sides == size else ", in {}×{}".format(*sides)
            makers[name] = partial(kind, *located, query, sides)
    header("320×240", "ours, ms", "exhaustive, s (from 16 sizes)", "ratio")
    for name, make in makers.items():
        sample = partial(sw.exhaustive, make(), min_size=(100, 80), max_size=(103, 83))
        width, height = make().size
        boxes, scored = math.comb(width + 1, 2) * math.comb(height + 1, 2), sample().evaluations
        assert sw.best_box(make()).gap == 0
        ours, theirs = (
            fastest(lambda make=make: sw.best_box(make())),
            fastest(sample) * boxes / scored,
        )
        row(name, milliseconds(ours), f"{theirs:.0f}", f"{theirs / ours:,.0f}")


def baselines(data: Path) -> None:
    maps = [scores.astype(float) for _, scores in real_maps(data, [8]) if scores.size < 1e5]
    best = [sw.best_box(scores).score for scores in maps]
    header(
        f"{len(maps)} maps",
        "median ms",
        "median evaluations",
        "missed",
        "median loss",
        "worst loss",
    )
    for name, search in {
        "subwindow": sw.best_box,
        "textbook bound": partial(sw.best_box, bound="textbook"),
        "exhaustive": sw.exhaustive,
        "sliding window": sw.sliding_window,
        "sliding window, stride 1": partial(sw.sliding_window, stride=1),
        "gradient ascent": sw.gradient_ascent,
    }.items():
        search(maps[0][:40, :40] - 2)
        times, matches = [], []
        for scores in maps:
            start = time.perf_counter()
            matches.append(search(scores))
            times.append(time.perf_counter() - start)
        losses = np.maximum(0, 1 - np.divide([match.score for match in matches], best))
        evaluations = np.median([match.evaluations for match in matches])
        missed = (losses > 1e-9).sum(), f"{np.median(losses):.1%}", f"{losses.max():.1%}"
        row(name, milliseconds(np.median(times)), f"{evaluations:,.0f}", *missed)


def deepest_pyramid() -> None:
    rng, size = np.random.default_rng(0), (640, 480)
    points, words = rng.integers(0, size, (20_000, 2)), rng.integers(0, 1000, 20_000)
    sw.best_box(sw.Pyramid(points, words, rng.normal(size=385_000), size, 10), max_seconds=3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"\n10 levels, 20,000 points: {peak} MiB at peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with maps/ and points/")
    parser.add_argument("--ess", type=Path, help="Lampert's program, to time on this machine")
    parser.add_argument("--only", choices=["memory", "lampert", "exhaustive", "baselines"])
    arguments = parser.parse_args()
    use_one_core()
    for name, part in {
        "memory": deepest_pyramid,  # first, as it reads the peak of the process
        "lampert": partial(against_lampert, arguments.data, arguments.ess),
        "exhaustive": partial(against_exhaustive, arguments.data),
        "baselines": partial(baselines, arguments.data),
    }.items():
        if arguments.only in (None, name):
            part()
