"""Measuring every object of a collection, into a CSV file."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from subwindow._util.files import PathLike
from subwindow.boxes import Detections
from subwindow.collection.counting import CountsTable
from subwindow.collection.output import Output, Write
from subwindow.collection.results import ImageResult
from subwindow.collection.run import write_outputs
from subwindow.collection.tables import class_cell, path_cell, refuse_other_table, writing_rows
from subwindow.images.pixel_size import PixelSize

if TYPE_CHECKING:
    from subwindow.detector import Detector

COLUMNS = ("path", "time", "class", "confidence", "x0", "y0", "x1", "y1", "width", "height")

log = logging.getLogger(__name__)


def measure_objects(
    detector: "Detector",
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    pixel_size: str | None = None,
    counts: PathLike | None = None,
    min_confidence: float | None = None,
    fps: float = 1,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> None:
    """Write a CSV row for each object: its file, time, class, confidence, box and size.

    Sizes are in pixels, and also in a physical unit where a pixel size is known. In a clip, the
    time is the frame's, in seconds. If the run is interrupted, the next call with the same detector
    and files resumes it.

    Parameters
    ----------
    detector, paths, min_confidence, fps, executor
        As in `count_objects`.
    output : path
    pixel_size : str, optional
        Such as "0.65um", "2mm" or "600dpi", for every file. By default each file's own.
    counts : path, optional
        Where to write the table of `count_objects` too, from the same pass.
    overwrite : bool
        Whether to replace files that are not such tables.
    """
    size = None if pixel_size is None else PixelSize.parse(pixel_size)
    tables: list[Output] = [ObjectsTable(Path(output), size, overwrite)]
    if counts is not None:
        tables.append(CountsTable(Path(counts), detector.classes, overwrite))
    write_outputs(
        detector, paths, tables, min_confidence=min_confidence, fps=fps, executor=executor
    )


@dataclass(frozen=True)
class ObjectsTable(Output):
    """A CSV row for each object. Any other table is replaced only with `overwrite`.

    Physical sizes are in two further columns, in the unit of the first pixel size that is met.
    """

    pixel_size: PixelSize | None = None
    overwrite: bool = False

    title = "the objects"

    def check(self, names: Sequence[PurePath]) -> None:
        if not self.overwrite:
            header = ",".join(COLUMNS).encode() + rb"(,width_(\w+),height_\2)?"
            refuse_other_table(self.path, "objects", header)

    @contextmanager
    def writing(self) -> Iterator[Write]:
        unit = self.pixel_size.unit if self.pixel_size else ""
        objects = unscaled = overruled = 0

        def write(name: PurePath, result: ImageResult) -> None:
            nonlocal unit, objects, unscaled, overruled
            if result.found is None:
                return
            if size := self.pixel_size or result.pixel_size:
                unit = unit or size.unit
                size = size.to(unit)
                overruled += not size.is_close(result.pixel_size or size)
            else:
                unscaled += 1
            frames = [(f"{time:.3f}", found) for time, found in result.frames]
            for time, found in frames or [(str(result.taken or ""), result.found)]:
                objects += len(found)
                for cells in _measured(found, size):
                    add_row([path_cell(name), time, *cells])

        def columns() -> Sequence[str]:
            return (*COLUMNS, f"width_{unit}", f"height_{unit}") if unit else COLUMNS

        with writing_rows(self.path, columns) as add_row:
            yield write
        units = f"and in {unit}" if unit else "only, as no file states a true pixel size"
        log.info("%s lists %d objects, measured in pixels %s", self.path, objects, units)
        if unit and unscaled:
            log.warning("files that state no true pixel size, and have pixels only: %d", unscaled)
        if overruled:
            log.warning("files whose own pixel size is not the one that was given: %d", overruled)


def _measured(found: Detections, size: PixelSize | None) -> Iterator[list[str]]:
    """Each object's cells from its class on. Sizes follow from the edges as they are written."""
    rows = zip(found.label.tolist(), found.confidence, found.xyxy.round(2).tolist(), strict=True)
    for label, confidence, (x0, y0, x1, y1) in rows:
        width, height = round(x1 - x0, 2), round(y1 - y0, 2)
        physical = (width * size.width, height * size.height) if size else ()
        yield [
            class_cell(label),
            f"{confidence:.4g}",
            *(f"{pixels:.10g}" for pixels in (x0, y0, x1, y1, width, height)),
            *(f"{length:.6g}" for length in physical),
        ]
