"""`subwindow box --volume`: cuboids from volumes in files."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.nodata import fill_value
from subwindow.cli.output import BoxPrinter
from subwindow.cuboids.volume import as_volume
from subwindow.heatmaps.baseline import choose_baseline, is_signed
from subwindow.heatmaps.blobs import background_score
from subwindow.heatmaps.reading import read_map
from subwindow.locate import best_cuboids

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
    sizes = {name: options.pop(name, None) for name in SIZES}
    for name, value in options.items():
        if value:
            raise ValueError(f"--{name.replace('_', '-')} is only for maps; --volume cannot use it")
    if not math.isfinite(baseline or 0):
        raise ValueError(f"baseline must be a finite number, but got {baseline}")
    printer, status = BoxPrinter(as_json, axes="xyz"), 0
    for path in paths:
        try:
            scores, level = _above_baseline(_read_volume(path, channels), baseline)
            matches = best_cuboids(scores, k, **sizes)
        except ValueError as error:
            log.error(f"error: {error}" if str(path) in str(error) else f"error: {path}: {error}")
            status = 1
            continue
        if matches and not as_json:
            log.info(f"{path}: baseline {level:g}")
        printer.print(path, [m.box for m in matches], [m.score for m in matches], baseline=level)
    return status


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
        baseline = _default_baseline(scores[np.isfinite(scores)])
    scores -= baseline
    if (missing := np.isnan(scores)).any():
        log.info(f"{np.count_nonzero(missing):,} missing voxel(s) count as background")
        scores[missing] = background_score(scores.reshape(-1, scores.shape[2]))
    return scores, baseline


def _default_baseline(known: NDArray[Any]) -> float:
    if not known.size or known.min() == known.max():
        raise ValueError("the volume has no two values that differ, so it has no cuboid")
    return 0.0 if is_signed(known) else choose_baseline(known)
