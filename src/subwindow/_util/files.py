"""Reading users' text, and writing files without ever losing one."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from subwindow._util.listing import is_junk as is_junk
from subwindow._util.listing import list_folder, real_path

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 512 * 2**20  # COCO's train2017 annotations are 448 MiB

log = logging.getLogger(__name__)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it over `path` once it is written.

    A full disk, Ctrl-C or a kill leaves the earlier file whole. The temporary file is hidden
    and has the same suffix. Missing folders are made.
    """
    target = real_path(path)
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device; name a file to write")
    draft = target.with_name(f".draft-{os.urandom(6).hex()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    try:
        # Noted now, as some writers put a private file of their own in the draft's place.
        mode = (target if target.exists() else draft).stat().st_mode
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwrite(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise ValueError if `output` is one of `inputs`, under any of its names."""
    output = Path(output)
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise ValueError(f"{output} is also an input; choose another name for the output")


def read_bytes(path: PathLike, limit: int = MAX_TEXT_BYTES) -> bytes:
    """Read a file, refusing one of more than `limit` bytes."""
    path = Path(path)
    if (size := path.stat().st_size) > limit:
        raise ValueError(f"{path} is {size / 2**20:,.0f} MiB, over the limit of {limit >> 20} MiB")
    return path.read_bytes()


def read_text(path: PathLike, limit: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8 text, with or without a byte order mark. Line ends are left as they are."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None


def walk(folder: Path) -> Iterator[Path]:
    """The files under `folder` in sorted order, less junk. What cannot be read is logged."""
    listing = list_folder(folder)
    for path, reason in listing.unreadable.items():
        log.warning("skipped: %s cannot be read: %s", path, reason)
    return iter(listing.files)
