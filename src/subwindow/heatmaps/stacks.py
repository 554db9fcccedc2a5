"""One map or many, and the part of its photograph that each one spans."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from subwindow._util.parallel import side_by_side
from subwindow.heatmaps.resize import Map
from subwindow.quality.maps import as_array, check_size
from subwindow.search.boxset import Box, Size

R = TypeVar("R")
Crop = float | Sequence[float]
Sizes = Size | Sequence[Size]  # of all photographs, or of each


def split_maps(heatmap: Any) -> tuple[list[Map], bool]:
    """The maps of an array or of a list of arrays, and whether they came as a stack."""
    if isinstance(heatmap, list | tuple) and all(getattr(each, "ndim", 0) > 1 for each in heatmap):
        return [one for each in heatmap for one in split_maps(each)[0]], True
    maps = as_maps(heatmap)
    return (list(maps), True) if maps.ndim == 3 else ([maps], False)


def as_maps(heatmap: Any) -> Map:
    """One map as ``(H, W)`` or a stack as ``(N, H, W)``, without any axis of channels."""
    maps = heatmap if isinstance(heatmap, np.ma.MaskedArray) else as_array(heatmap)
    if maps.ndim == 4 and maps.shape[1] == 1:
        return maps[:, 0]
    if maps.ndim in (3, 4) and maps.shape[-1] == 1:
        return maps[..., 0]
    if maps.ndim == 2:
        return maps
    from subwindow.images.channels import has_channels_last  # One map needs no image library.

    if maps.ndim != 3 or has_channels_last(maps.shape):
        raise ValueError(
            f"a heatmap has one channel, but this has shape {maps.shape}; choose one, as with "
            "--channels 1, or give a stack as (N, 1, H, W)"
        )
    return maps


def for_each_map(function: Callable[[int], R], count: int) -> list[R]:
    """Call a function with each place in a stack, on every core. A fault names its map."""

    def named(place: int) -> R:
        try:
            return function(place)
        except ValueError as error:
            raise ValueError(f"map {place} of the stack: {error}") from None

    return list(side_by_side(named, range(count)))


def seen_regions(image_size: Any, crop: Crop | None, count: int) -> list[Box | None]:
    """For each of so many maps, the box of its photograph that it spans."""
    if image_size is None:
        if crop is not None:
            raise ValueError("a crop needs the size of the photograph from which it was taken")
        return [None] * count
    if not (np.iterable(image_size) and all(map(np.iterable, image_size))):
        return [seen_region(image_size, crop)] * count
    regions: list[Box | None] = [seen_region(size, crop) for size in image_size]
    if len(regions) != count:
        raise ValueError(f"got {count} map(s), but an image_size for {len(regions)}")
    return regions


def seen_region(image_size: Size, crop: Crop | None) -> Box:
    """The box of the photograph that a map spans."""
    width, height = check_size(image_size)
    numbers = (0, 0, width, height) if crop is None else np.ravel(crop).tolist()
    if len(numbers) == 1 and 0 < numbers[0] <= 1:
        side = max(1, round(numbers[0] * min(width, height)))
        left, top = round((width - side) / 2), round((height - side) / 2)
        return left, top, left + side, top + side
    if len(numbers) == 4 and np.isfinite(numbers).all():
        x0, y0, x1, y1 = map(round, numbers)
        if 0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height:
            return x0, y0, x1, y1
    raise ValueError(
        f"crop must be a share of the shorter side, up to 1, or a box inside the {width}×{height} "
        f"photograph, but got {crop}"
    )
