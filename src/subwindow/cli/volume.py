"""`subwindow box --volume`: cuboids from volumes in files."""

import logging
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from subwindow.cli.output import BoxPrinter
from subwindow.cuboids.volume import as_volume
from subwindow.heatmaps.boxes import baseline_for, check_k
from subwindow.heatmaps.reading import read_map
from subwindow.heatmaps.values import interpret_any
from subwindow.heatmaps.volumes import blob_cuboids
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
    return blob_cuboids(heatmap, level, k, sizes), level


def _read_volume(path: Path, channels: str | None) -> NDArray[Any]:
    """A file's values without any axes of batches or channels, if those have one entry."""
    values = read_map(path, channels)
    while values.ndim > 3 and 1 in values.shape:
        values = values.squeeze(values.shape.index(1))
    return as_volume(values)
