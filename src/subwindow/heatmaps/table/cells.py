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

    def cell(self, index: int) -> str:
        """One of the first cells, without the cost of splitting the rest."""
        start = self.text[:1000]
        if '"' in start:
            cells = Line(self.number, start, self.separator).cells()
        else:
            cells = start.split(None if self.separator == " " else self.separator, index + 1)
        return cells[index].strip() if index < len(cells) else ""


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
    if separator == ",":  # Only quotes can keep a comma in a cell.
        has_commas = any(row.text.count(",") >= len(row.cells()) for row in rows if '"' in row.text)
    else:
        has_commas = any("," in row.text for row in rows)
    for mark in ",." if has_commas or separator == ";" else "":
        marked = (
            (row.number, cell.strip())
            for row in rows
            if mark in row.text
            for cell in row.cells()
            if mark in cell and is_numeric(cell.strip())
        )
        unmarked = (cell.strip() for row in rows for cell in row.cells() if mark not in cell)
        number, example = next(marked, (0, ""))
        if (
            _THOUSANDS.fullmatch(example)
            # Where every number has the mark, the two readings differ only in scale.
            and any(map(is_numeric, unmarked))
            and all(_THOUSANDS.fullmatch(cell) for _, cell in marked)
        ):
            raise ValueError(
                f"line {number}: {example} may be a decimal or thousands; save it without grouping"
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
