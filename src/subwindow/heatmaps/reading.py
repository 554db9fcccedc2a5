"""Maps from .npy, image and CSV files."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from subwindow.heatmaps.resize import Map
from subwindow.heatmaps.stacks import as_maps
from subwindow.heatmaps.table import read_table
from subwindow.quality.maps import MAX_CELLS

if TYPE_CHECKING:
    from subwindow.images import LoadedImage

_TABLES = ".csv", ".tsv", ".txt"


def is_map(path: Path) -> bool:
    """Whether a file is named as one that may hold maps."""
    from subwindow.images import is_image

    return path.suffix.lower() in (".npy", *_TABLES) or is_image(path)


def read_maps(path: Path, channels: str | None = None) -> dict[int | None, Map]:
    """The maps of a stack by their index, or a file's only map under None."""
    values = read_map(path, channels)
    try:
        maps = as_maps(values)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return {None: maps} if maps.ndim == 2 else dict(enumerate(maps))


def read_map(path: Path, channels: str | None = None) -> Map:
    """The values in a .npy, CSV or greyscale image file, unscaled, with NaN where missing."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    if suffix == ".npy":
        values = _read_npy(path)
    elif suffix in _TABLES:
        values = read_table(path)
    else:
        return _one_channel(_load_picture(path), channels)
    return values if channels is None else _one_channel(_as_image(path, values), channels)


def _read_npy(path: Path) -> Map:
    try:
        values: Map = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # a damaged header fails in NumPy, ast or tokenize
        raise ValueError(f"{path} is not a readable .npy array of numbers: {error}") from None
    if math.prod(values.shape[-2:]) > MAX_CELLS:
        raise ValueError(f"{path} has shape {values.shape}, over the limit of {MAX_CELLS:,} cells")
    return np.asarray(values)


def _load_picture(path: Path) -> "LoadedImage":
    from subwindow.images import load_image

    if not is_map(path):
        raise ValueError(f"{path} is not named as a map: .npy, .png, .tif or .csv")
    return load_image(path, max_pixels=MAX_CELLS)


def _as_image(path: Path, values: Map) -> "LoadedImage":
    from subwindow.images.pixels import as_loaded

    is_batch = values.ndim == 4 and values.shape[1] == 1
    try:
        image = as_loaded(values[:, 0, ..., None] if is_batch else values)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return replace(image, name=str(path))


def _one_channel(image: "LoadedImage", channels: str | None) -> Map:
    """The map that an image's equal channels hold, or its pages' maps as ``(N, 1, H, W)``."""
    from subwindow.images.channels import Selection

    planes, _ = Selection.parse(channels).apply(image)
    if np.ma.is_masked(planes):
        planes = np.ma.filled(planes.astype(np.result_type(planes.dtype, np.float32)), np.nan)
    planes = np.ma.getdata(planes)
    if not np.array_equal(planes[..., :-1], planes[..., 1:], equal_nan=True):
        raise ValueError(
            f"{image.name} is a colour picture or has several bands; save the map's values as "
            "greyscale or .npy, or choose a band, as with --channels 1"
        )
    return planes[0, ..., 0] if len(planes) == 1 else planes[:, None, ..., 0]
