"""The result of one image, and how a journal keeps it."""

import json
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from subwindow._util.journal import Journal, Stamp
from subwindow.boxes import Detections, as_boxes
from subwindow.images.pixel_size import PixelSize

Status = Literal["ok", "unreadable", "out of range"]

RECORD_VERSION = 2  # A journal of another version is started afresh.


@dataclass(frozen=True)
class ImageResult:
    """What a detector made of one image.

    Attributes
    ----------
    path : Path or None
        None for an image in memory.
    found : Detections or None
        None unless the status is "ok".
    size : (width, height)
    taken : datetime or None
        The camera's clock, from EXIF.
    status : str
        "ok", "unreadable", or "out of range" if its values lie far outside those of the images
        that the model learned from.
    pixel_size : (width, height, unit) or None
        How large a pixel is in the world, if the file states that.
    """

    path: Path | None = None
    found: Detections | None = None
    size: tuple[int, int] = (0, 0)
    taken: datetime | None = None
    status: Status = "ok"
    pixel_size: PixelSize | None = None
    # From the worker to the run: what went wrong, for the log, and a picture to write.
    problem: str | None = field(default=None, repr=False)
    picture: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class ResultJournal:
    """Results in a journal. With `picture_path`, one counts only while its picture lies there."""

    journal: Journal
    picture_path: Callable[[Path], Path] | None = None

    def get(self, path: Path, stamp: Stamp) -> ImageResult | None:
        """The result for this version of the file, if there is one."""
        if (record := self.journal.get(path, stamp)) is None:
            return None
        xyxy, confidence, label, size, taken, pixel_size, picture_crc = json.loads(record)
        if self.picture_path and not _holds(self.picture_path(path), picture_crc):
            return None
        found = Detections(as_boxes(xyxy), np.array(confidence), np.array(label, str))
        taken = taken and datetime.fromisoformat(taken)
        pixel_size = pixel_size and PixelSize(*pixel_size)
        return ImageResult(path, found, tuple(size), taken, pixel_size=pixel_size)

    def put(self, path: Path, stamp: Stamp, result: ImageResult) -> None:
        """Record a result. An image that has none is tried, and named, again."""
        if (found := result.found) is not None:
            columns = [column.tolist() for column in (found.xyxy, found.confidence, found.label)]
            taken = result.taken and result.taken.isoformat()
            picture_crc = result.picture and zlib.crc32(result.picture)
            record = json.dumps([*columns, result.size, taken, result.pixel_size, picture_crc])
            self.journal.put(path, stamp, record.encode())


def _holds(path: Path, crc: int | None) -> bool:
    return os.path.isfile(path) and zlib.crc32(path.read_bytes()) == crc  # noqa: PTH113
