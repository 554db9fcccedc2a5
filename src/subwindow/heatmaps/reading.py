"""Maps from .npy, image and CSV files."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import read_text
from subwindow.heatmaps.boxes import as_maps
from subwindow.quality.maps import MAX_CELLS

_NUMERIC = re.compile(r"[-+]?(\.?\d|inf$|nan$)", re.IGNORECASE)


def read_maps(path: Path) -> dict[int | None, NDArray[Any]]:
    """The maps of a stack by their index, or a file's only map under None."""
    values = read_map(path)
    try:
        maps = as_maps(values)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return {None: maps} if maps.ndim == 2 else dict(enumerate(maps))


def read_map(path: Path) -> NDArray[Any]:
    """The values in a .npy, CSV or greyscale image file, unscaled."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    if suffix == ".npy":
        return _read_npy(path)
    if suffix in (".csv", ".tsv", ".txt"):
        return _read_table(path)
    if suffix in (".tif", ".tiff") and (values := _read_float_tiff(path)) is not None:
        return values
    from subwindow.images import is_image, read_pixels

    if not is_image(path):
        raise ValueError(f"{path} is not named as a map: .npy, .png, .tif or .csv")
    pixels = read_pixels(path)
    if not np.array_equal(pixels[..., :2], pixels[..., 1:], equal_nan=True):
        raise ValueError(f"{path} is a colour picture; save the map's values as greyscale or .npy")
    return pixels[..., 0]


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        values: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # a damaged header fails in NumPy, ast or tokenize
        raise ValueError(f"{path} is not a readable .npy array of numbers: {error}") from None
    _check_cells(path, values.shape)
    return np.asarray(values)


def _read_float_tiff(path: Path) -> NDArray[Any] | None:
    """The values of a TIFF of 16- or 64-bit floats, which Pillow cannot read; else None."""
    from tifffile import TiffFile

    try:
        with TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.dtype not in (np.float16, np.float64):
                return None
            if tiff.pages.is_multipage or page.ndim != 2:
                raise ValueError("it is a stack of several pages; save it as .npy")
            _check_cells("it", page.shape)
            return page.asarray()
    except Exception as error:  # as many kinds as there are ways to damage a file
        raise ValueError(f"{path} cannot be read: {error}") from None


def _check_cells(name: object, shape: tuple[int, ...]) -> None:
    if math.prod(shape[-2:]) > MAX_CELLS:
        raise ValueError(f"{name} has shape {shape}, over the limit of {MAX_CELLS:,} cells")


def _read_table(path: Path) -> NDArray[np.float64]:
    """Rows of numbers, less the titles, column names and row names that tables come with."""
    lines = [
        (number, line)
        for number, line in enumerate(read_text(path).replace('"', "").splitlines(), start=1)
        if re.search(r"[^\s,;|]", line) and not line.startswith("# ")
    ]
    last = next((line for _, line in reversed(lines) if re.search(r"\d", line)), "")
    separator = next((each for each in ";\t|," if each in last), None)

    rows: list[NDArray[np.float64]] = []
    has_row_names = False
    for number, line in lines:
        cells = (line if separator == "," else line.replace(",", ".")).split(separator)
        cells = [cell.strip() for cell in cells]
        while not cells[-1]:
            cells.pop()
        if not rows and _is_heading(cells, last):
            has_row_names = not cells[0]
            continue
        try:
            rows.append(np.array(cells[has_row_names:], dtype=np.float64))
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
        if len(rows[-1]) != len(rows[0]):
            raise ValueError(
                f"{path}, line {number}: found {len(rows[-1])} values, but the first row has "
                f"{len(rows[0])}"
            )
    if not rows:
        raise ValueError(f"{path} holds no rows of numbers")
    return np.array(rows)


def _is_heading(cells: list[str], last_line: str) -> bool:
    """Words, or pandas' column numbers above row numbers or above decimals."""
    counting = [str(column) for column in range(len(cells))]
    if cells == ["", *counting[:-1]] or (cells == counting and "." in last_line and cells[1:]):
        return True
    return not any(_NUMERIC.match(cell) for cell in cells)
