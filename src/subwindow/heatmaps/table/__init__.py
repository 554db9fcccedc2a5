"""A map from a text table, as NumPy, pandas, R and spreadsheets write it."""

import csv
import logging
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import read_text
from subwindow.heatmaps.table.cells import (
    Cells,
    Line,
    as_number,
    check_thousands,
    filled,
    is_numeric,
    is_word,
    split_lines,
)
from subwindow.heatmaps.table.names import names_columns, names_rows, split_titles

log = logging.getLogger(__name__)

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|mean|average", re.IGNORECASE)


def read_table(path: Path) -> NDArray[np.float64]:
    """Rows of numbers, less titles and the names of columns and rows, with NaN where missing."""
    lines = split_lines(read_text(path))
    try:
        titles, lines = split_titles(lines)
        values = _values(path, titles, lines) if lines else np.zeros((0, 0))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}, {error}") from None
    if not values.size:
        raise ValueError(f"{path} holds no rows of numbers")
    if _lists_cells(values):
        raise ValueError(f"{path} lists x, y and a value for each cell; pivot it into a grid")
    return values


def _values(path: Path, titles: list[Cells], lines: list[Line]) -> NDArray[np.float64]:
    """The values under the titles. Numbers that are taken for names are mentioned in the log."""
    rows = [line for line in lines if line.text.strip(f'{line.separator}" ')]
    worded = (cells for cells in titles if not any(map(is_numeric, cells)))
    heading = max(worded, key=lambda cells: len(filled(cells)), default=[])
    left = [line.cell(0) for line in rows]
    if rows[1:] and names_columns(rows, left[1:]):
        top, left = rows.pop(0), left[1:]
        heading, lines = top.cells(), lines[lines.index(top) + 1 :]
        log.info(f"{path}: line {top.number} is taken for column names")
    has_row_names = all(map(is_word, left))
    if not has_row_names and (has_row_names := names_rows(rows, heading, left)):
        log.info(f"{path}: the first column is taken for row names")
    if total := next(filter(_TOTAL.fullmatch, heading + left), None):
        raise ValueError(f"{total!r} is no part of a map; delete that row or column")
    ends_empty = not rows[0].cells()[-1].strip()
    if len(heading) > 2 and all(heading[:-1]) and not heading[-1] and not ends_empty:
        raise ValueError(f"line {rows[0].number}: the last column has no name; name or delete it")
    check_thousands(rows)

    try:
        values = _plain_grid(rows, has_row_names)
    except ValueError:
        values = _grid(rows, has_row_names)
    # Bare separators are missing cells only in a table that has others; else they are padding.
    used = np.flatnonzero(~np.isnan(values).all(axis=0)).max(initial=-1) + 1
    if np.isnan(values[:, :used]).any():
        values = _with_empty_rows(values, rows, lines)
    else:
        values = values[:, :used] if ends_empty else values
        if empty := len(lines) - len(rows):
            log.info(f"{path}: {empty} empty row(s) skipped; write NaN for missing cells")
    for cells in titles:
        if cells[0].lower() == "nodata_value":  # ESRI's ASCII grid
            values[values == as_number(filled(cells)[-1])] = np.nan
    return values


def _plain_grid(rows: list[Line], has_row_names: bool) -> NDArray[np.float64]:
    """The values by NumPy's fast parser, which takes only full rows of numbers."""
    separator = rows[0].separator
    texts = (row.text if separator == "," else row.text.replace(",", ".") for row in rows)
    values = np.loadtxt(
        (f"{text}nan" if text[-1] == separator != " " else text for text in texts),
        delimiter=None if separator == " " else separator,
        converters={0: len} if has_row_names else None,
        comments=None,
        quotechar='"',
        ndmin=2,
    )
    if len(values) < len(rows):
        raise ValueError("an open quote has joined two lines")
    return values[:, has_row_names:]


def _grid(rows: list[Line], has_row_names: bool) -> NDArray[np.float64]:
    """The values cell by cell, so that a missing one is NaN and a fault has its line."""
    values: list[NDArray[np.float64]] = []
    for line in rows:
        cells = line.cells()[has_row_names:]
        try:
            try:
                row = np.array(cells, np.float64)
            except ValueError:
                row = np.array([as_number(cell) for cell in cells])
            if values and len(row) != len(values[0]):
                raise ValueError(f"found {len(row)} values, but the first row has {len(values[0])}")
        except ValueError as error:
            raise ValueError(f"line {line.number}: {error}") from None
        values.append(row)
    return np.array(values)


def _with_empty_rows(
    values: NDArray[np.float64], rows: list[Line], lines: list[Line]
) -> NDArray[np.float64]:
    spaced = np.full((len(lines), values.shape[1]), np.nan)
    spaced[np.isin([line.number for line in lines], [line.number for line in rows])] = values
    return spaced


def _lists_cells(values: NDArray[np.float64]) -> bool:
    """Whether three columns are a long table, whose first two hold each pair of coordinates."""
    if values.shape[1] != 3 or len(values) < 6:
        return False
    across, down = (len(np.unique(column)) for column in values.T[:2])
    is_grid = across * down == len(values) == len(np.unique(values[:, :2], axis=0))
    return is_grid and min(across, down) > 1
