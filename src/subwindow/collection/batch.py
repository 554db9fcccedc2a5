"""A detector run over many images."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal
from subwindow._util.parallel import log_skipped, map_files, ordered_map
from subwindow._util.threads import usable_cores
from subwindow.boxes import Detections, check_confidence
from subwindow.collection.results import ImageResult, ResultJournal, Status
from subwindow.images import ImageLike, IntensityRangeError, find_images, load_image
from subwindow.images.folders import ImageFiles

if TYPE_CHECKING:
    from subwindow.detector import Detector

# From an image as the model sees it, and what was found there, to the bytes of a picture file.
Draw = Callable[[NDArray[np.uint8], Detections], bytes]


def detect_images(
    detector: "Detector",
    paths: ImageLike | Iterable[ImageLike],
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
    paths : path, image, or iterable of them
        Image files, folders to walk, arrays and PIL images. A file is done once, however many
        paths lead to it. A path that is absent or holds no image raises ValueError.
    min_confidence : float, optional
        By default the detector's own threshold.
    executor : concurrent.futures.Executor, optional
        Where to do the work; by default a thread for each core.
    journal : Journal, optional
        Where to keep the results of files, so that an interrupted run can resume.
    """
    batch = Batch(detector, min_confidence)
    memory = None if journal is None else batch.resume(journal)

    def results(are_paths: bool, images: Any) -> Iterator[ImageResult]:
        if are_paths:
            return batch.of_files(find_images(images), executor, memory)
        return batch.of_images(images, executor)

    listed: Any = paths
    if _is_path(paths) or isinstance(paths, ImageFiles):
        runs: Iterable[Iterator[ImageResult]] = [results(True, paths)]
    elif not isinstance(paths, Iterable) or getattr(paths, "ndim", None) in (2, 3):
        runs = [results(False, [paths])]
    else:
        runs = (results(*run) for run in groupby(listed, _is_path))
    return (result for run in runs for result in run)


@dataclass(frozen=True)
class Batch:
    """What is done to each image. It travels to the workers, once."""

    detector: "Detector"
    min_confidence: float | None = None
    draw: Draw | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None:
            check_confidence(self.min_confidence)

    def resume(
        self, journal: Journal, picture_path: Callable[[Path], Path] | None = None
    ) -> ResultJournal:
        """The journal's results, if they are of this model and threshold."""
        journal.start(f"{self.detector.fingerprint} {self.min_confidence}".encode())
        return ResultJournal(journal, picture_path)

    def of_files(
        self, paths: Iterable[Path], executor: Executor | None, journal: ResultJournal | None
    ) -> Generator[ImageResult, None, None]:
        """The result of each file, which is opened once."""
        for path, result in map_files(self._of_file, paths, executor, journal):
            if result is None:
                result = ImageResult(status="unreadable")
            yield _logged(replace(result, path=path), path)

    def of_images(
        self, images: Iterable[ImageLike], executor: Executor | None
    ) -> Iterator[ImageResult]:
        """The result of each image in memory. Only a few are held at a time."""
        copies = map(copy, images)  # A reader of video may decode every frame into one buffer.
        results = ordered_map(self._of_image, copies, executor, ahead=4 * usable_cores())
        return (_logged(result, f"image {place}") for place, result in enumerate(results))

    def _of_file(self, path: Path) -> ImageResult:
        image = load_image(path)
        return replace(self._of_image(image, image.size), taken=image.taken)

    def _of_image(self, image: ImageLike, size: tuple[int, int] | None = None) -> ImageResult:
        found = None
        try:
            size = size or self.detector.read(image).shape[1::-1]
            found = self.detector.detect(image, min_confidence=self.min_confidence)
            picture = self.draw(self.detector.read(image), found) if self.draw else None
        except IntensityRangeError as error:
            return ImageResult(size=size or (0, 0), status="out of range", problem=str(error))
        except ValueError as error:
            status: Status = "unreadable" if found is None else "ok"
            return ImageResult(None, found, size or (0, 0), status=status, problem=str(error))
        return ImageResult(None, found, size, picture=picture)


def _is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def _logged(result: ImageResult, name: PathLike) -> ImageResult:
    if result.problem:
        log_skipped(name, result.problem)
    return result
