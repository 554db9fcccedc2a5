"""The lines and cells of a text table, and the numbers in them."""

import csv
import re
from typing import NamedTuple

import numpy as np

Cells = list[str]

_NUMERIC = re.compile(r"[-+]?([.,]?\d|inf(inity)?$)", re.IGNORECASE)
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "none", "null"])
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Line(NamedTuple):
    """Kept as text, since a large table's cells would take ten times the memory."""

    number: int
    text: str
    separator: str

    def cells(self) -> Cells:
        """The cells, without their quotes."""
        text = " ".join(self.text.split()) if self.separator == " " else self.text
        return next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))

    def first(self, count: int) -> Cells:
        """The first cells, without the cost of splitting the rest."""
        cells = self._replace(text=self.text[:1000]).cells()
        return [cell.strip() for cell in (cells + [""] * count)[:count]]


def split_lines(text: str) -> list[Line]:
    """The lines that are not blank or comments, with the separator of the last row of numbers."""
    numbered = [
        (number, line)
        for number, line in enumerate(text.replace("−", "-").splitlines(), start=1)
        if not line.startswith(("# ", "```"))
    ]
    last = next((line for _, line in reversed(numbered) if re.search(r"\d", line)), "")
    separator = next((each for each in ";\t|," if each in last), " ")
    return [
        Line(number, line, separator)
        for number, line in numbered
        if line.strip() or (separator == "\t" and separator in line)
    ]


def check_thousands(rows: list[Line]) -> None:
    """Refuse a comma, or a point where commas are decimal, that may be grouping thousands."""
    separator = rows[0].separator
    if separator == ",":
        has_commas = any("," in cell for row in rows if '"' in row.text for cell in row.cells())
    else:
        has_commas = any("," in row.text for row in rows)
    for mark in ",." if has_commas or separator == ";" else "":
        numbers = ((row, cell.strip()) for row in rows for cell in row.cells())
        example, has_others = None, False
        for row, cell in numbers:
            if mark not in cell:
                has_others |= is_numeric(cell)
            elif _THOUSANDS.fullmatch(cell):
                example = example or f"line {row.number}: {cell}"
            elif is_numeric(cell):
                break
        else:
            # Where every number has the mark, the two readings differ only in scale.
            if example and has_others:
                raise ValueError(
                    f"{example} may be a decimal or thousands; save it without grouping"
                )


def as_number(cell: str) -> float:
    """A cell's value, with a decimal point or comma, or NaN if it is missing."""
    if cell.strip().lower() in _MISSING:
        return np.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a plain number") from None


def is_numeric(cell: str) -> bool:
    """Whether a cell begins as a number does."""
    return bool(_NUMERIC.match(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, a missing one, nor a spreadsheet's error."""
    return cell.lower() not in _MISSING and not is_numeric(cell) and not cell.startswith("#")


def filled(cells: Cells) -> Cells:
    """The cells that are not empty."""
    return [cell for cell in cells if cell.strip()]
