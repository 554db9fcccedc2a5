"""One run of a detector over files, into any mix of outputs. An interrupted run resumes."""

import errno
import logging
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal, journal_for
from subwindow._util.listing import real_path
from subwindow._util.progress import track
from subwindow.collection.batch import Batch
from subwindow.collection.output import Output, Write, check_outputs, name_images
from subwindow.collection.pictures import PictureFolder
from subwindow.collection.results import ImageResult
from subwindow.images import find_images
from subwindow.images.folders import is_clip

if TYPE_CHECKING:
    from subwindow.detector import Detector

_DISK_FAULTS = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.EIO,
)  # The next write would fail too.

log = logging.getLogger(__name__)


def write_outputs(
    detector: "Detector",
    paths: PathLike | Iterable[PathLike],
    outputs: Sequence[Output],
    *,
    min_confidence: float | None = None,
    fps: float = 0,
    executor: Executor | None = None,
    sources: Iterable[Path] = (),
    show: Callable[[ImageResult], None] = lambda result: None,
) -> bool:
    """Detect in every image, and return whether all was done. What was not is named in the log.

    Parameters
    ----------
    detector, paths, min_confidence, executor
        As in `detect_images`.
    fps
        Likewise, but clips are passed over unless it is given, or if no output takes them.
    outputs
        Each is checked before any is touched.
    sources
        Files besides the images that must not be replaced.
    show
        Called with each result, in order.
    """
    # Folders are opened first and so closed last: they stay open to a rerun until all is written.
    outputs = sorted(outputs, key=lambda output: not output.is_folder)
    pictures = next((output for output in outputs if isinstance(output, PictureFolder)), None)
    batch = Batch(detector, min_confidence, fps, pictures.draw if pictures else None)
    takes_clips = not outputs or any(output.takes_clips for output in outputs)
    images = find_images(paths, clips=fps > 0 and takes_clips)
    has_clips = any(map(is_clip, images))
    names = name_images(images)
    check_outputs(outputs, list(names.values()), [*sources, *images])
    for output in outputs:
        if has_clips and not output.takes_clips:
            log.warning("%s are of still images, and leave out the clips", output.title)

    is_complete, read_any = not images.unreadable, False
    with ExitStack() as stack:
        journal = None
        if outputs:
            opened = stack.enter_context(_journal_for(outputs[-1], images.named))
            if has_clips:
                opened.entries = "images and parts of clips"
            journal = batch.resume(
                opened,
                (lambda path: pictures.file_of(names[path])) if pictures else None,
            )
        writers = [(output, stack.enter_context(output.writing())) for output in outputs]
        results = stack.enter_context(closing(batch.of_files(images, executor, journal)))
        for result, name in zip(
            track(results, "Detecting", len(images)), names.values(), strict=True
        ):
            written = [_add(output, write, name, result) for output, write in writers]
            show(result)
            is_complete &= result.status == "ok" and not result.problem and all(written)
            read_any |= result.status != "unreadable"
        for output in outputs:
            if not read_any and output.path.is_file():
                raise ValueError(f"no image could be read, so {output.path} stays as it was")
    return is_complete


def _journal_for(output: Output, named: Iterable[Path]) -> AbstractContextManager[Journal]:
    """A file has one journal. Runs on different inputs may share a folder, so each has its own."""
    if not output.is_folder:
        return journal_for(output.path)
    inputs = b"\0".join(os.fsencode(real_path(path)) for path in named)
    return journal_for(output.path, part=f"run-{zlib.crc32(inputs):08x}")


def _add(output: Output, write: Write, name: PurePath, result: ImageResult) -> bool:
    """Whether the result was written. One file of a folder may fail without ending the run."""
    try:
        if output.takes(name):
            write(name, result)
    except (OSError, ValueError) as error:
        if not output.is_folder or getattr(error, "errno", None) in _DISK_FAULTS:
            raise
        log.warning("skipped: %s", error)
        return False
    return True
