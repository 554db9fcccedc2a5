"""The result of one image or clip, and how a journal keeps it."""

import json
import math
import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from subwindow._util.journal import Journal, Stamp
from subwindow.boxes import Detections, as_boxes
from subwindow.images.pixel_size import PixelSize

Status = Literal["ok", "unreadable", "out of range"]

RECORD_VERSION = 2  # A journal of another version is started afresh.


class Frame(NamedTuple):
    """The objects in one frame of a clip, and its time in seconds from the first."""

    time: float
    found: Detections


@dataclass(frozen=True)
class ClipPart:
    """The stretch of a clip that one job searches, in seconds; or why there is none."""

    path: Path
    start: float = 0.0
    stop: float = math.inf
    problem: str | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def absolute(self) -> Self:
        """The same part, from any working directory."""
        return replace(self, path=self.path.absolute())


@dataclass(frozen=True)
class ImageResult:
    """What a detector made of one image or clip.

    Attributes
    ----------
    path : Path or None
        None for an image in memory.
    found : Detections or None
        None unless the status is "ok". For a clip, the most seen at once: the objects of each
        class, from the first frame that has the most of them.
    size : (width, height)
    taken : datetime or None
        The camera's clock, from EXIF or a clip's header.
    status : str
        "ok", "unreadable", or "out of range" if its values lie far outside those of the images
        that the model learned from.
    pixel_size : (width, height, unit) or None
        How large a pixel is in the world, if the file states that.
    frames : tuple of (time, found)
        For each sampled frame of a clip, its seconds from the start and its objects. Empty for
        an image.
    """

    path: Path | None = None
    found: Detections | None = None
    size: tuple[int, int] = (0, 0)
    taken: datetime | None = None
    status: Status = "ok"
    pixel_size: PixelSize | None = None
    frames: tuple[Frame, ...] = field(default=(), repr=False)
    # From the worker to the run: what went wrong, for the log, and a picture to write.
    problem: str | None = field(default=None, repr=False)
    picture: bytes | None = field(default=None, repr=False)

    def as_record(self) -> list[Any]:
        """What was found in the file and what it states, as values for JSON."""
        return [
            None if self.found is None else _columns(self.found),
            [(time, _columns(found)) for time, found in self.frames],
            self.size,
            self.taken and self.taken.isoformat(),
            self.pixel_size,
        ]

    @classmethod
    def from_record(cls, record: list[Any], renamed: Mapping[str, str] | None = None) -> Self:
        """The inverse of `as_record`, optionally with other names for the classes."""

        def detections(xyxy: list[Any], confidence: list[float], label: list[str]) -> Detections:
            names = [renamed[name] for name in label] if renamed else label
            return Detections(as_boxes(xyxy), np.array(confidence), np.array(names, str))

        found, frames, size, taken, pixel_size = record
        return cls(
            found=found and detections(*found),
            size=tuple(size),
            taken=taken and datetime.fromisoformat(taken),
            pixel_size=pixel_size and PixelSize(*pixel_size),
            frames=tuple(Frame(time, detections(*columns)) for time, columns in frames),
        )


@dataclass(frozen=True)
class ResultJournal:
    """Results in a journal. With `picture_path`, an image's counts only while its picture is there.

    A clip's picture is drawn anew from its joined parts.
    """

    journal: Journal
    picture_path: Callable[[Path], Path] | None = None

    def get(self, path: Path | ClipPart, stamp: Stamp) -> ImageResult | None:
        """The result for this version of the file, if there is one."""
        if (record := self.journal.get(_key(path), stamp)) is None:
            return None
        *fields, picture_crc = json.loads(record)
        result = ImageResult.from_record(fields)
        if result.found is None or self.picture_path is None:
            return result
        return result if _holds(self.picture_path(Path(path)), picture_crc) else None

    def put(self, path: Path | ClipPart, stamp: Stamp, result: ImageResult) -> None:
        """Record a result. A file that has none is tried, and named, again."""
        if result.status == "ok":
            record = [*result.as_record(), result.picture and zlib.crc32(result.picture)]
            self.journal.put(_key(path), stamp, json.dumps(record).encode())


def _key(job: Path | ClipPart) -> Path:
    return job.path / f"{job.start}-{job.stop}" if isinstance(job, ClipPart) else job


def _columns(found: Detections) -> list[Any]:
    return [column.tolist() for column in (found.xyxy, found.confidence, found.label)]


def _holds(path: Path, crc: int | None) -> bool:
    return os.path.isfile(path) and zlib.crc32(path.read_bytes()) == crc  # noqa: PTH113
