"""A detector run over many images and clips."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal
from subwindow._util.parallel import log_skipped, map_files, ordered_map
from subwindow._util.threads import usable_cores
from subwindow.boxes import Detections, check_confidence
from subwindow.collection.clips import frames_of, fullest, joining_parts, parts_of
from subwindow.collection.results import RECORD_VERSION, ClipPart, Frame, ImageResult, ResultJournal
from subwindow.images import ImageLike, IntensityRangeError, LoadedImage, find_images, load_image
from subwindow.images.folders import is_clip
from subwindow.images.pixels import snapshot

if TYPE_CHECKING:
    from subwindow.detector import Detector

# From an image as the model sees it, and what was found there, to the bytes of a picture file.
Draw = Callable[[NDArray[np.uint8], Detections], bytes]


def detect_images(
    detector: "Detector",
    paths: ImageLike | Iterable[ImageLike],
    *,
    min_confidence: float | None = None,
    fps: float = 1,
    executor: Executor | None = None,
    journal: Journal | None = None,
) -> Generator[ImageResult, None, None]:
    """Detect in many images at once, and yield each result in order as soon as it is ready.

    An unreadable image is named in the log, and the rest go on.

    Parameters
    ----------
    detector : Detector
    paths : path, image, or iterable of them
        Image files, clips, folders to walk, arrays and PIL images. A file is done once, however
        many paths lead to it. A path that is absent or holds no image raises ValueError.
    min_confidence : float, optional
        By default the detector's own threshold for each class.
    fps : float
        How many frames of an MP4, MOV or AVI clip to search for each second; 0 passes clips over.
    executor : concurrent.futures.Executor, optional
        Where to do the work; by default a thread for each core.
    journal : Journal, optional
        Where to keep the results of files, so that an interrupted run can resume.
    """
    batch = Batch(detector, min_confidence, fps)
    memory = None if journal is None else batch.resume(journal)

    def results() -> Generator[ImageResult, None, None]:
        for are_paths, images in groupby(_as_many(paths), _is_path):
            if are_paths:
                yield from batch.of_files(find_images(images, clips=fps > 0), executor, memory)
            else:
                yield from batch.of_images(images, executor)

    return results()


@dataclass(frozen=True)
class Batch:
    """What is done to each image. It travels to the workers, once."""

    detector: "Detector"
    min_confidence: float | None = None
    fps: float = 0
    draw: Draw | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None:
            check_confidence(self.min_confidence)
        if not 0 <= self.fps < math.inf:
            raise ValueError(f"fps must be a number of frames a second, or 0, but got {self.fps}")

    def resume(
        self, journal: Journal, picture_path: Callable[[Path], Path] | None = None
    ) -> ResultJournal:
        """The journal's results, if they are of this model, threshold and frame rate."""
        basis = RECORD_VERSION, self.detector.fingerprint, self.min_confidence, float(self.fps)
        journal.start(" ".join(map(str, basis)).encode())
        return ResultJournal(journal, picture_path)

    def of_files(
        self, paths: Iterable[Path], executor: Executor | None, journal: ResultJournal | None
    ) -> Generator[ImageResult, None, None]:
        """The result of each file. An image is opened once, and a clip once for each part."""
        jobs = (job for path in paths for job in self._jobs_for(path))
        done = map_files(self._of_job, jobs, executor, journal)
        results = ((job, result or ImageResult(status="unreadable")) for job, result in done)
        for path, result in joining_parts(results):
            yield _logged(replace(self._with_picture(path, result), path=path), path)

    def of_images(
        self, images: Iterable[ImageLike], executor: Executor | None
    ) -> Iterator[ImageResult]:
        """The result of each image in memory. Only a few are held at a time."""
        held = map(_snapshot, images)
        results = ordered_map(self._of_image, held, executor, ahead=4 * usable_cores())
        return (_logged(result, f"image {place}") for place, result in enumerate(results))

    def _jobs_for(self, path: Path) -> Sequence[Path | ClipPart]:
        return parts_of(path, self.fps) if is_clip(path) else [path]

    def _of_job(self, job: Path | ClipPart) -> ImageResult:
        if isinstance(job, Path):
            return self._of_image(load_image(job))
        if job.problem:
            return ImageResult(status="unreadable", problem=job.problem)
        try:
            return self._of_part(job)
        except ValueError as error:
            return ImageResult(status="unreadable", problem=str(error))

    def _of_part(self, part: ClipPart) -> ImageResult:
        result, frames, undrawn = ImageResult(), [], replace(self, draw=None)
        for time, image in frames_of(part, self.fps):
            result = undrawn._of_image(image)
            if result.found is None:
                return result
            frames.append(Frame(time, result.found))
        return replace(result, found=None, frames=tuple(frames))

    def _with_picture(self, path: Path, clip: ImageResult) -> ImageResult:
        """A clip's result with its fullest frame drawn, which only all its parts can tell."""
        if not (self.draw and clip.frames):
            return clip
        time, found = fullest(clip.frames)
        try:
            ((_, image),) = islice(frames_of(ClipPart(path, time), self.fps), 1)
            return replace(clip, picture=self.draw(self.detector.read(image), found))
        except ValueError as error:
            return replace(clip, problem=str(error))

    def _of_image(self, image: LoadedImage | ValueError) -> ImageResult:
        if isinstance(image, ValueError):
            return ImageResult(status="unreadable", problem=str(image))
        result = ImageResult(size=image.size, taken=image.taken, pixel_size=image.pixel_size)
        try:
            found = self.detector.detect(image, min_confidence=self.min_confidence)
        except IntensityRangeError as error:
            return replace(result, status="out of range", problem=str(error))
        except ValueError as error:
            return replace(result, status="unreadable", problem=str(error))
        try:
            picture = self.draw(self.detector.read(image), found) if self.draw else None
        except ValueError as error:
            return replace(result, found=found, problem=str(error))
        return replace(result, found=found, picture=picture)


def _as_many(images: Any) -> Iterable[Any]:
    """An array is one image, unless it has a fourth axis."""
    is_array_of_one = getattr(images, "ndim", 4) < 4
    is_one = _is_path(images) or is_array_of_one or not isinstance(images, Iterable)
    return [images] if is_one else images


def _is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def _snapshot(image: ImageLike) -> LoadedImage | ValueError:
    try:
        return snapshot(image)
    except ValueError as error:
        return error


def _logged(result: ImageResult, name: PathLike) -> ImageResult:
    if result.problem:
        log_skipped(name, result.problem)
    return result
