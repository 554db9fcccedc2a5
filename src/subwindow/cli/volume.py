"""`subwindow box --volume`: cuboids from volumes in files."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from subwindow._util.nodata import fill_value
from subwindow.cli.output import BoxPrinter
from subwindow.cuboids.volume import as_volume
from subwindow.heatmaps.baseline import choose_baseline
from subwindow.heatmaps.blobs import background_score
from subwindow.heatmaps.reading import read_map
from subwindow.heatmaps.values import is_signed
from subwindow.locate import best_cuboids
from subwindow.search.budget import Match

log = logging.getLogger(__name__)

SIZES = "size", "min_size", "max_size"


def print_cuboids(
    paths: list[Path],
    channels: str | None,
    k: int,
    baseline: float | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Print each file's cuboids, or log its fault. Returns the exit status."""
    if k < 1:
        raise ValueError(f"k must be a whole number from 1, but got {k}")
    sizes = {name: options.pop(name, None) for name in SIZES}
    for name, value in options.items():
        if value:
            raise ValueError(f"--{name.replace('_', '-')} is only for maps; --volume cannot use it")
    printer, status = BoxPrinter(as_json, axes="xyz"), 0
    for path in paths:
        try:
            scores, level = _above_baseline(_read_volume(path, channels), baseline)
            matches = (_one_for_each_blob if level else best_cuboids)(scores, k, **sizes)
        except ValueError as error:
            log.error(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}")
            status = 1
            continue
        if matches and not as_json:
            log.info(f"{path}: baseline {level:g}")
        printer.print(path, [m.box for m in matches], [m.score for m in matches], baseline=level)
    return status


def _one_for_each_blob(scores: NDArray[Any], k: int, **sizes: Any) -> list[Match]:
    """Flatten each cuboid's blob, or the caps that it leaves of a round one would come next."""
    matches: list[Match] = []
    background = background_score(scores.reshape(-1, scores.shape[2]))
    floor = 0.0
    while len(matches) < k and (found := best_cuboids(scores, 1, min_score=floor, **sizes)):
        matches += found
        starts, ends = np.reshape(found[0].box, (2, 3))[:, ::-1]
        corner = np.maximum(2 * starts - ends, 0)
        around = scores[tuple(map(slice, corner, 2 * ends - starts))]
        inside = tuple(map(slice, starts - corner, ends - corner))
        # Later cuboids are specks of noise if they score less than a single voxel of this one.
        floor = floor or float(np.nextafter(around[inside].max(), 0))
        blobs = ndimage.label(around > 0, np.ones((3, 3, 3)))[0]
        around[np.isin(blobs, blobs[inside]) & (blobs > 0)] = background
        around[inside] = -np.inf
    return matches


def _read_volume(path: Path, channels: str | None) -> NDArray[Any]:
    """A file's values without any axes of batches or channels, if those have one entry."""
    values = read_map(path, channels)
    while values.ndim > 3 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    return as_volume(values)


def _above_baseline(values: NDArray[Any], baseline: float | None) -> tuple[NDArray[Any], float]:
    """The scores and their baseline, by the rules for heatmaps: missing voxels are background."""
    scores = values.astype(np.result_type(values.dtype, np.float32))
    if (fill := fill_value(scores)) is not None:
        scores[scores == fill] = np.nan
    if baseline is None:
        baseline = _default_baseline(scores.reshape(-1, scores.shape[2]))
    scores -= baseline
    if (missing := np.isnan(scores)).any():
        log.info(f"{np.count_nonzero(missing):,} missing voxel(s) count as background")
        scores[missing] = background_score(scores.reshape(-1, scores.shape[2]))
    return scores, baseline


def _default_baseline(slices: NDArray[Any]) -> float:
    """That of the slices, laid out one below the other as a map."""
    finite = np.isfinite(slices)
    known = slices if finite.all() else slices[finite]
    if not known.size or known.min() == known.max():
        raise ValueError("the volume has no two values that differ, so it has no cuboid")
    if is_signed(known):
        return 0.0
    return choose_baseline(slices if known is slices else np.where(finite, slices, np.nan))
