"""Counting the objects in every image of a collection, into a CSV file."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from subwindow._util.files import PathLike
from subwindow.collection.output import Output, Write
from subwindow.collection.results import ImageResult
from subwindow.collection.run import write_outputs
from subwindow.collection.tables import class_cell, path_cell, refuse_other_table, writing_rows
from subwindow.images.folders import is_clip

if TYPE_CHECKING:
    from subwindow.detector import Detector

log = logging.getLogger(__name__)


def count_objects(
    detector: "Detector",
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    min_confidence: float | None = None,
    fps: float = 1,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> None:
    """Write a CSV row for each image: relative path, EXIF time, a count per class, and status.

    An image without objects has zeros, and one whose status is not "ok" has blanks. A clip has the
    most of each class that were seen at once. If the run is interrupted, the next call with the
    same detector and `output` resumes it.

    Parameters
    ----------
    detector, min_confidence, fps, executor
        As in `detect_images`.
    paths : path or iterable of paths
        Image files, clips, and folders to walk.
    output : path
    overwrite : bool
        Whether to replace a file that is not a table of counts.
    """
    table = CountsTable(Path(output), detector.classes, overwrite)
    write_outputs(
        detector, paths, [table], min_confidence=min_confidence, fps=fps, executor=executor
    )


@dataclass(frozen=True)
class CountsTable(Output):
    """A CSV row for each image. Any other table is replaced only with `overwrite`."""

    classes: Sequence[str]
    overwrite: bool = False

    title = "the counts"

    def check(self, names: Sequence[PurePath]) -> None:
        if not self.overwrite:
            refuse_other_table(self.path, "counts", rb"path,time,.*,status")

    @contextmanager
    def writing(self) -> Iterator[Write]:
        totals: Counter[str] = Counter()
        statuses: Counter[str] = Counter()
        kinds: set[str] = set()

        def write(name: PurePath, result: ImageResult) -> None:
            counts = Counter([] if result.found is None else result.found.label.tolist())
            cells = [counts[each] if result.status == "ok" else "" for each in self.classes]
            add_row([path_cell(name), result.taken, *cells, result.status])
            totals.update(counts)
            statuses[result.status] += 1
            kinds.add("clips" if is_clip(name) else "images")

        columns = ["path", "time", *map(class_cell, self.classes), "status"]
        with writing_rows(self.path, lambda: columns) as add_row:
            yield write
        found = ", ".join(f"{totals[name]} {name}" for name in self.classes)
        failed = "".join(f"; {n} {status}" for status, n in statuses.items() if status != "ok")
        files = f"{statuses.total()} {' and '.join(sorted(kinds, reverse=True))}"
        log.info("%s lists %s, with %s%s", self.path, files, found, failed)
