"""Counting the objects in every image of a collection, into a CSV file."""

import csv
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from subwindow._util.files import PathLike, refuse_overwrite, replacing
from subwindow._util.journal import journal_for
from subwindow.collection.batch import ImageResult, common_folder, detect_images
from subwindow.images import find_images

if TYPE_CHECKING:
    from subwindow.detector import Detector

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

log = logging.getLogger(__name__)


def count_objects(
    detector: "Detector",
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    min_confidence: float | None = None,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> None:
    """Write a CSV row for each image: relative path, EXIF time, a count per class, and status.

    An image without objects has zeros, and an unreadable one blanks. If the run is interrupted,
    the next call with the same detector and `output` resumes it.

    Parameters
    ----------
    detector, paths, min_confidence, executor
        As in `detect_images`.
    output : path
    overwrite : bool
        Whether to replace a file that is not a table of counts.
    """
    paths = find_images(paths)
    refuse_overwrite(output, paths)
    with (
        journal_for(output) as journal,
        counts_table(
            output, detector.classes, common_folder(paths.named), overwrite=overwrite
        ) as write,
    ):
        for result in detect_images(
            detector, paths, min_confidence=min_confidence, executor=executor, journal=journal
        ):
            write(result)


@contextmanager
def counts_table(
    path: PathLike, classes: Sequence[str], root: PathLike, *, overwrite: bool = False
) -> Iterator[Callable[[ImageResult], None]]:
    """Yield ``write(result)``, which adds a row. The file is written when the block completes."""
    if Path(path).is_dir() or (Path(path).exists() and not overwrite and not _holds_counts(path)):
        raise FileExistsError(f"{path} is not a table of counts; choose another name for it")
    rows = [["path", "time", *(_as_text(name, "'") for name in classes), "status"]]
    totals: Counter[str] = Counter()

    def write(result: ImageResult) -> None:
        name = _as_text(Path(os.path.relpath(result.path, root)).as_posix(), "./")
        if result.found is None:
            rows.append([name, "", *[""] * len(classes), "unreadable"])
        else:
            counts = Counter(result.found.label.tolist())
            totals.update(counts)
            rows.append([name, str(result.taken or ""), *(str(counts[c]) for c in classes), "ok"])

    yield write
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file).writerows(rows)
    summary = ", ".join(f"{totals[name]} {name}" for name in classes)
    log.info("%s lists %d images, with %s", path, len(rows) - 1, summary)


def _as_text(cell: str, guard: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return guard + cell if cell.startswith(FORMULA_STARTS) else cell


def _holds_counts(path: PathLike) -> bool:
    """Whether a file is empty or has our columns, and none that its owner added after them."""
    with Path(path).open("rb") as file:
        header = file.readline(2**16).rstrip()
    return not header or (header.startswith(b"path,time,") and header.endswith(b",status"))
