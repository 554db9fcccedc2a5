"""`subwindow box --volume`: cuboids from volumes in files."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from subwindow.cli.output import BoxPrinter
from subwindow.cuboids.volume import as_volume
from subwindow.heatmaps.blobs import background_score
from subwindow.heatmaps.boxes import baseline_for, check_k, scores_above
from subwindow.heatmaps.reading import read_map
from subwindow.heatmaps.values import interpret_any
from subwindow.locate import best_cuboids
from subwindow.search.budget import Match

log = logging.getLogger(__name__)

SIZES = "size", "min_size", "max_size"


def print_cuboids(
    paths: list[Path],
    channels: str | None,
    k: int,
    baseline: tuple[float | None, float | None],
    as_json: bool,
    **options: Any,
) -> int:
    """Print each file's cuboids, or log its fault. Returns the exit status.

    The `baseline` is a level and a share, of which at most one is given.
    """
    check_k(k)
    sizes = {name: options.pop(name, None) for name in SIZES}
    for name, value in options.items():
        if value:
            raise ValueError(f"--{name.replace('_', '-')} is only for maps; --volume cannot use it")
    printer, status = BoxPrinter(as_json, axes="xyz"), 0
    for path in paths:
        try:
            matches, level = _cuboids(_read_volume(path, channels), k, baseline, sizes)
        except ValueError as error:
            log.error(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}")
            status = 1
            continue
        if matches and not as_json:
            log.info(f"{path}: baseline {level:g}")
        printer.print(path, [m.box for m in matches], [m.score for m in matches], baseline=level)
    return status


def _cuboids(
    volume: NDArray[Any], k: int, baseline: tuple[float | None, float | None], sizes: dict[str, Any]
) -> tuple[list[Match], float]:
    """The cuboids and their baseline, by the rules for heatmaps."""
    heatmap = interpret_any(volume)
    level = baseline_for(heatmap, *baseline)
    if heatmap.peak() <= level:
        return [], level
    scores = scores_above(heatmap, level, np.result_type(volume.dtype, np.float32))
    unit = math.exp(heatmap.log_peak or 0)
    del heatmap  # which may hold copies of the volume
    matches = (_one_for_each_blob if level else best_cuboids)(scores, k, **sizes)
    return [replace(each, score=each.score * unit) for each in matches], level


def _one_for_each_blob(scores: NDArray[Any], k: int, **sizes: Any) -> list[Match]:
    """Flatten each cuboid's blob, or the caps that it leaves of a round one would come next."""
    matches: list[Match] = []
    background = background_score(scores)
    floor = 0.0
    while len(matches) < k and (found := best_cuboids(scores, 1, min_score=floor, **sizes)):
        matches += found
        starts, ends = np.reshape(found[0].box, (2, 3))[:, ::-1]
        corner = np.maximum(2 * starts - ends, 0)
        around = scores[tuple(map(slice, corner, 2 * ends - starts))]
        inside = tuple(map(slice, starts - corner, ends - corner))
        # Later cuboids are specks of noise if they score less than a single voxel of this one.
        floor = floor or float(np.nextafter(around[inside].max(), 0))
        around[_blobs_in(around > 0, inside)] = background
        around[inside] = -np.inf
    return matches


def _blobs_in(raised: NDArray[np.bool_], part: tuple[slice, ...]) -> NDArray[np.bool_]:
    """The raised voxels that are connected to those in a part of the volume."""
    blobs, count = ndimage.label(raised, np.ones((3, 3, 3)))
    is_inside = np.zeros(count + 1, bool)
    is_inside[blobs[part]], is_inside[0] = True, False
    return np.asarray(is_inside[blobs])


def _read_volume(path: Path, channels: str | None) -> NDArray[Any]:
    """A file's values without any axes of batches or channels, if those have one entry."""
    values = read_map(path, channels)
    while values.ndim > 3 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    return as_volume(values)
