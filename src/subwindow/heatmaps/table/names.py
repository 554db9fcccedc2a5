"""Telling a table's titles, column names and row names from its values."""

import numpy as np
from numpy.typing import NDArray

from subwindow.heatmaps.table.cells import Cells, Line, as_number, filled, is_numeric, is_word

_GLANCE = 8  # cells, which tell most long rows from an axis before the rest are parsed


def split_titles(lines: list[Line]) -> tuple[list[Cells], list[Line]]:
    """The lines above the numbers, which hold only words or a word and its value, and the rest."""
    is_wide = any(len(filled(line.cells())) > 2 for line in lines[-9:])
    titles, start = [], 0
    for index, line in enumerate(lines):
        cells = [cell.strip() for cell in line.cells()]
        present = filled(cells)
        is_words = any(map(is_word, present)) and not any(map(is_numeric, present))
        if is_words or (is_word(cells[0]) and len(present) == 2 and is_wide):
            titles.append(cells)
            start = index + 1
        elif present:
            return titles, lines[start:]
    return titles, []


def names_columns(rows: list[Line], left: Cells) -> bool:
    """Whether the first row's numbers name the columns. `left` begins each row below it."""
    top, below = ([cell.strip() for cell in line.cells()] for line in rows[:2])
    if len(top) == len(below) - 1:  # R writes no corner.
        return len(left) > 1 and _are_labels(top) and _are_labels(left)
    if is_word(top[0]):
        if not is_word(below[0]):
            return len(top) > 2 and _are_labels(top[1:]) and _are_labels(left)
        return _is_axis(filled(top[1:]), filled(below[1:]))
    if top[0] or not all(top[1:]):
        return _is_axis(filled(top), filled(below))
    # An empty corner. In a table with other gaps, it takes more to show that it is not one.
    is_labelled = _are_labels(top[1:]) and _are_labels(left)
    if _is_count(top[1:]) or (is_labelled and len(top) > 3):
        return True
    if not all(all(line.cells()) for line in rows[1:]):
        return False
    if is_labelled:
        return True
    raise ValueError(
        f"line {rows[0].number}: the empty first cell may mark column names or a missing value; "
        "delete the names, or write NaN there"
    )


def names_rows(rows: list[Line], heading: Cells, left: Cells) -> bool:
    """Whether the numbers of the first column, `left`, name the rows."""
    width = len(rows[0].cells())
    if len(heading) == width > 1 and all(heading[1:]) and all(left):
        is_corner = is_word(heading[0]) and is_numeric(heading[1])
        if not heading[0].strip() or is_corner:
            return True
    # R writes no corner, and quotes its row names.
    if len(heading) == width - 1 > 0 and (_is_count(left) or rows[0].text.startswith('"')):
        return True
    return width > 1 and _is_even(left) and _is_axis(left, [line.cell(1) for line in rows])


def _are_labels(cells: Cells) -> bool:
    """Words, or numbers that only rise or only fall."""
    steps = _steps(cells)
    return all(map(is_word, cells)) or bool((steps > 0).all() or (steps < 0).all())


def _is_axis(cells: Cells, beside: Cells) -> bool:
    """Whether numbers step evenly, as an index or coordinates do, and their neighbours do not."""
    is_count = _is_count(cells)
    decimals = (cell for cell in beside if "." in cell or "," in cell)
    if is_count and len(list(decimals)) >= (1 if len(cells) > 2 else 2):
        return True
    # The shorter the row, the likelier that values step evenly by chance.
    least = 3 if is_count and cells[0] == "0" else 5
    return len(cells) >= least and _is_even(cells) and not _is_even(beside)


def _is_count(cells: Cells) -> bool:
    return len(cells) > 1 and any(
        all(cell == str(number) for number, cell in enumerate(cells, first)) for first in (0, 1)
    )


def _is_even(cells: Cells) -> bool:
    if len(cells) > _GLANCE and not _is_even(cells[:_GLANCE]):
        return False
    steps = _steps(cells)
    return bool(steps.size and steps[0] and (np.abs(steps / steps[0] - 1) < 1e-3).all())


def _steps(cells: Cells) -> NDArray[np.float64]:
    try:
        numbers = np.array([as_number(cell) for cell in cells])
    except ValueError:
        return np.array([np.nan])
    return np.diff(np.where(np.abs(numbers) < 1e100, numbers, np.nan))
