"""`subwindow ess`: a replacement for Lampert's program."""

import logging
import os
from itertools import islice
from pathlib import Path

log = logging.getLogger(__name__)


def ess(width: int, height: int, weights: Path, points: Path, /) -> None:
    """Search visual words with the arguments, files and output of Lampert's ess program.

    It prints `score left top right bottom` for each box; right and bottom are inclusive. It reads
    the environment variables numlevels, maxresults, iterations and verbose.

    ```
    subwindow ess 640 480 cow.weight cow.clst
    numlevels=2 maxresults=3 subwindow ess 151 101 car-l2.weight car.clst
    ```

    Parameters
    ----------
    width
        Of the image.
    height
        Of the image.
    weights
        A number a line: a whole vocabulary for each cell of the pyramid.
    points
        A line `x y word` for each feature, counted from 0.
    """
    from subwindow.cli import lampert

    levels, count = _setting("numlevels", 1), _setting("maxresults", 1)
    iterations, verbose = _setting("iterations", 100_000_000), _setting("verbose", 0)
    table = lampert.read_weights(weights, levels)
    features = lampert.read_points(points, (width, height), table.shape[1])
    if not len(features):
        log.warning(f"{points} holds no points, so every box scores 0")
    # An iteration splits a set in two, and bounds both.
    matches = lampert.search(
        features, table, (width, height), levels, max_evaluations=2 * iterations
    )
    results = []
    for number, match in enumerate(islice(matches, count), 1):
        if verbose:
            log.info(f"box {number}: {match.evaluations} bounds, gap {match.gap:.6g}")
        if match.gap > 0:
            log.warning(f"box {number} is unproven: another may score up to {match.gap:.6g} more")
        x0, y0, x1, y1 = match.box
        results.append(f"{match.score:.12g} {x0} {y0} {x1 - 1} {y1 - 1} ")
    print("".join(results))


def _setting(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal():
        raise ValueError(f"the environment variable {name} must be a whole number, but is {text!r}")
    return int(text)
