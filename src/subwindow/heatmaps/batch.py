"""The boxes of every map in many files, and a baseline from the maps in others."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from subwindow._util.files import walk
from subwindow._util.parallel import side_by_side
from subwindow.heatmaps.boxes import HeatmapBoxes, heatmap_boxes
from subwindow.heatmaps.fitting import fit_baseline
from subwindow.heatmaps.pairing import Photographs
from subwindow.heatmaps.reading import is_map, read_maps
from subwindow.heatmaps.resize import Map
from subwindow.heatmaps.stacks import Crop
from subwindow.search.boxset import Size

log = logging.getLogger(__name__)

Labels = Mapping[Path, tuple[Size, Any]]  # each photograph's size and true boxes


class MapResult(NamedTuple):
    """One map of a file, with its place if the file is a stack."""

    path: Path
    place: int | None
    name: str
    values: Map
    photograph: Path | None
    boxes: HeatmapBoxes


def boxes_in_files(
    paths: Sequence[Path],
    channels: str | None = None,
    image: Path | None = None,
    *,
    for_overlay: bool = False,
    **options: Any,
) -> Iterator[MapResult | None]:
    """Yield each map's result in turn, or None for a file or map whose fault is named in the log.

    `image` is the photograph of all maps, or a folder with that of each. A stack is a fault
    `for_overlay`. `options` are those of `heatmap_boxes`.
    """
    folder = None
    if image:
        from subwindow import images

        if image.is_dir():
            folder = Photographs(images.find_images(image))
        else:
            options["image_size"] = images.image_size(image)

    def of_map(job: tuple[Path, int | None, Map, Path | None]) -> MapResult | str:
        path, place, values, photograph = job
        name = str(path) if place is None else f"{path}[{place}]"
        try:
            size = images.image_size(photograph) if folder and photograph else None
            own = dict(options, image_size=size) if size else options
            boxes = cast(HeatmapBoxes, heatmap_boxes(values, **own))
        except ValueError as error:
            return f"{name}: {error}"
        return MapResult(path, place, name, values, photograph, boxes)

    def of_file(path: Path) -> list[MapResult | str]:
        try:
            stack = read_maps(path, channels)
            if for_overlay and len(stack) > 1:
                raise ValueError(f"an overlay shows one map, but {path} holds {len(stack)}")
            photographs = folder.of(path, len(stack)) if folder else [image] * len(stack)
        except ValueError as error:
            return [str(error)]
        jobs = [(path, *item, each) for item, each in zip(stack.items(), photographs, strict=True)]
        return list(side_by_side(of_map, jobs))

    for results in side_by_side(of_file, paths):
        for result in results:
            if isinstance(result, str):
                log.error(f"error: {result}")
            yield None if isinstance(result, str) else result


def baseline_from_files(
    examples: Path, channels: str | None, labels: Labels | None, crop: Crop | None
) -> float:
    """`fit_baseline` for a file of maps or a folder of them. Without labels, they show nothing."""
    paths = list(filter(is_map, walk(examples))) if examples.is_dir() else [examples]
    stacks = {path: read_maps(path, channels) for path in paths}
    maps = [values for stack in stacks.values() for values in stack.values()]
    if not maps:
        raise ValueError(f"{examples} holds no maps to learn a baseline from")
    if labels is None:
        level = fit_baseline(maps)
    else:
        photographs = Photographs(labels)
        paired = (each for path in paths for each in photographs.of(path, len(stacks[path])))
        sizes, boxes = zip(*(labels[each] for each in paired), strict=True)
        level = fit_baseline(maps, boxes, image_size=sizes, crop=crop)
    kind = "of good parts" if labels is None else "with labels"
    log.info(f"Learned from {len(maps)} map(s) {kind}: --baseline {level}")
    return level
