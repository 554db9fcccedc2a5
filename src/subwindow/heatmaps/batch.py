"""The boxes of every map in many files."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from subwindow.heatmaps.boxes import HeatmapBoxes, heatmap_boxes
from subwindow.heatmaps.reading import read_maps
from subwindow.heatmaps.resize import Map

log = logging.getLogger(__name__)


class MapResult(NamedTuple):
    """One map of a file, with its place if the file is a stack."""

    path: Path
    place: int | None
    name: str
    values: Map
    boxes: HeatmapBoxes


def boxes_in_files(
    paths: Iterable[Path], channels: str | None = None, *, for_overlay: bool = False, **options: Any
) -> Iterator[MapResult | None]:
    """Yield each map's result in turn, or None for a file or map whose fault is named in the log.

    A stack is such a fault `for_overlay`. `options` are those of `heatmap_boxes`.
    """
    for path in paths:
        try:
            stack = read_maps(path, channels)
            if for_overlay and len(stack) > 1:
                raise ValueError(f"an overlay shows one map, but {path} holds {len(stack)}")
        except ValueError as error:
            log.error(f"error: {error}")
            yield None
        else:
            yield from (_result(path, place, values, options) for place, values in stack.items())


def _result(
    path: Path, place: int | None, values: Map, options: dict[str, Any]
) -> MapResult | None:
    name = str(path) if place is None else f"{path}[{place}]"
    try:
        boxes = cast(HeatmapBoxes, heatmap_boxes(values, **options))
    except ValueError as error:
        log.error(f"error: {name}: {error}")
        return None
    return MapResult(path, place, name, values, boxes)
