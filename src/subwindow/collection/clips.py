"""A clip is done in parts, which spread over the cores and resume as images do."""

import logging
import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from subwindow.boxes import Detections
from subwindow.collection.results import ClipPart, Frame, ImageResult
from subwindow.images import LoadedImage

SAMPLES_PER_PART = 8  # Opening the file again costs a small share of their detection.
_PARTS_PER_REPORT = 30

log = logging.getLogger(__name__)


def parts_of(path: Path, fps: float) -> list[ClipPart]:
    """A clip's parts, from its header. One that is cut short gets none of its frames searched."""
    from subwindow.images.video import open_clip

    try:
        with open_clip(path.absolute(), fps) as clip:
            cuts = clip.cuts(SAMPLES_PER_PART)
            clip.check_whole()
    except ValueError as error:
        return [ClipPart(path, problem=str(error))]
    return [ClipPart(path, start, stop) for start, stop in pairwise([*cuts, math.inf])]


def frames_of(part: ClipPart, fps: float) -> Generator[tuple[float, LoadedImage], None, None]:
    """The time and the pixels of each frame that is to be searched."""
    from subwindow.images.video import open_clip

    with open_clip(part.path.absolute(), fps) as clip:
        yield from clip.frames(part.start, part.stop)


def joining_parts(
    results: Iterable[tuple[Path | ClipPart, ImageResult]],
) -> Iterator[tuple[Path, ImageResult]]:
    """Each file's result, from those of the jobs in their order."""
    parts: list[ImageResult] = []
    for job, result in results:
        if isinstance(job, Path):
            yield job, result
            continue
        # A worker's own small arrays would pin the heap between its freed frames.
        parts.append(deepcopy(result))
        if job.stop == math.inf:
            yield job.path, _joined(parts)
            parts = []
        elif len(parts) % _PARTS_PER_REPORT == 0:  # The progress bar counts only whole files.
            log.info("%s is done up to %.0f s", job.path, job.stop)


def _joined(parts: Sequence[ImageResult]) -> ImageResult:
    if failed := [part for part in parts if part.status != "ok"]:
        return failed[0]  # Counts of the rest might be too low, and would not show it.
    if not (frames := tuple(frame for part in parts for frame in part.frames)):
        return ImageResult(status="unreadable", problem="it has no frame that can be shown")
    first = next(part for part in parts if part.frames)
    return replace(first, found=_most_at_once(frames), frames=frames)


def _most_at_once(frames: Sequence[Frame]) -> Detections:
    """The objects of each class, from the first frame that has the most of them."""
    most: dict[str, Detections] = {}
    for _, found in frames:
        for label, count in Counter(found.label.tolist()).items():
            if count > len(most.get(label, ())):
                most[label] = found[found.label == label]
    columns = (
        (each.xyxy, each.confidence, each.label) for each in (Detections.empty(), *most.values())
    )
    return Detections(*map(np.concatenate, zip(*columns, strict=True))).ranked()


def fullest(frames: Sequence[Frame]) -> Frame:
    """The frame with the most objects, and among equals the surest."""
    return max(frames, key=lambda frame: (len(frame.found), frame.found.confidence.sum()))
