"""A detector run over many images."""

import json
import os
from collections.abc import Generator, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal
from subwindow._util.parallel import map_files
from subwindow.boxes import Detections, as_boxes, check_confidence
from subwindow.images import find_images, image_size, open_image

if TYPE_CHECKING:
    from subwindow.detector import Detector


@dataclass(frozen=True)
class ImageResult:
    """What a detector made of one file.

    Attributes
    ----------
    path : Path
    found : Detections or None
        None if the file could not be read.
    size : (width, height)
    taken : datetime or None
        The camera's clock, from EXIF.
    """

    path: Path
    found: Detections | None = None
    size: tuple[int, int] = (0, 0)
    taken: datetime | None = None


def detect_images(
    detector: "Detector",
    paths: PathLike | Iterable[PathLike],
    *,
    min_confidence: float | None = None,
    executor: Executor | None = None,
    journal: Journal | None = None,
) -> Generator[ImageResult, None, None]:
    """Detect in many images at once, and yield each result in order as soon as it is ready.

    An unreadable image is named in the log, and the rest go on.

    Parameters
    ----------
    detector : Detector
    paths : path or iterable of paths
        Image files, and folders to walk.
    min_confidence : float, optional
        By default the detector's own threshold.
    executor : concurrent.futures.Executor, optional
        Where to do the work; by default a thread for each core.
    journal : Journal, optional
        Where to keep results, so that an interrupted run can resume.
    """
    if min_confidence is not None:
        check_confidence(min_confidence)
    if journal is not None:
        journal.start(f"{detector.fingerprint} {min_confidence}".encode())
    work = partial(_detect_file, detector, min_confidence)
    records = map_files(work, find_images(paths), executor, journal)
    return (_decode(path, record) if record else ImageResult(path) for path, record in records)


def common_folder(paths: Iterable[PathLike]) -> str:
    """The deepest folder that holds all these files and folders; outputs name images from it."""
    folders = (path if path.is_dir() else path.parent for path in map(Path, paths))
    return os.path.commonpath([os.path.abspath(folder) for folder in folders] or [os.curdir])  # noqa: PTH100


def _detect_file(detector: "Detector", min_confidence: float | None, path: Path) -> bytes:
    found = detector.detect(path, min_confidence=min_confidence)
    columns = [column.tolist() for column in (found.xyxy, found.confidence, found.label)]
    return json.dumps([*columns, image_size(path), _time_taken(path)]).encode()


def _decode(path: Path, record: bytes) -> ImageResult:
    xyxy, confidence, label, size, taken = json.loads(record)
    found = Detections(as_boxes(xyxy), np.array(confidence), np.array(label, str))
    return ImageResult(path, found, tuple(size), taken and datetime.fromisoformat(taken))


def _time_taken(path: Path) -> str | None:
    try:
        with open_image(path) as picture:
            exif = Image.Image.getexif(picture)  # PNG's own method would decode every pixel.
            original = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        text = str(original or exif.get(ExifTags.Base.DateTime)).strip("\0 ")
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").isoformat()
    except ValueError:  # No time, or the zeros of a clock that was never set.
        return None
