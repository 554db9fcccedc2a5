"""What the CSV files of a run have in common."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import IO

from subwindow._util.files import appending

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def writing_rows(
    path: Path, columns: Callable[[], Sequence[str]]
) -> Iterator[Callable[[Iterable[object]], object]]:
    """Yield a function that adds a row. The table replaces `path` when the block completes.

    Only then are the `columns` asked for, and shorter rows filled up with blanks.
    """

    def copy(spool: IO[bytes], file: IO[bytes]) -> None:
        header = columns()
        rows = chain([header], csv.reader(line.decode() for line in spool))
        table = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
        table.writerows([*row, *[""] * (len(header) - len(row))] for row in rows)

    with appending(path, copy) as append:
        yield csv.writer(SimpleNamespace(write=append)).writerow


def path_cell(name: PurePath) -> str:
    """A file's name, which no spreadsheet runs as a formula and which still leads to the file."""
    return _as_text(name.as_posix(), "./")


def class_cell(name: str) -> str:
    """A class name, which no spreadsheet runs as a formula."""
    return _as_text(name, "'")


def refuse_other_table(path: Path, of: str, header_pattern: bytes) -> None:
    """Raise unless a file is absent, empty, or has our columns and none that its owner added."""
    if path.is_file():
        with path.open("rb") as file:
            header = file.readline(2**16).rstrip()
        if header and not re.fullmatch(header_pattern, header):
            raise FileExistsError(f"{path} is not a table of {of}; choose another name for it")


def _as_text(cell: str, guard: str) -> str:
    return guard + cell if cell.startswith(FORMULA_STARTS) else cell
