"""Reading users' text, and writing files without ever losing one."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from subwindow._util.listing import file_identity, list_folder, log_unreadable, real_path

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 512 * 2**20  # COCO's train2017 annotations are 448 MiB


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it over `path` once it is written.

    A full disk, Ctrl-C or a kill leaves the earlier file whole, and a failure names `path`. The
    temporary file is hidden and has the same suffix. Missing folders are made.
    """
    with naming_failures(path):
        target = _prepare(path)
        draft = target.with_name(f".draft-{os.urandom(6).hex()}{target.suffix}")
        try:
            draft.touch(exist_ok=False)
            # Noted now, as some writers put a private file of their own in the draft's place.
            mode = (target if target.exists() else draft).stat().st_mode
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.chmod(mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a whole file, by way of `replacing`."""
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def appending(
    path: PathLike, copy: Callable[[IO[bytes], IO[bytes]], None] = shutil.copyfileobj
) -> Iterator[Callable[[str], None]]:
    """Yield a function that adds UTF-8 text. All of it replaces `path` when the block completes.

    Until then the text is in a file without a name, of which a killed run leaves nothing. `copy`
    takes it from there to the final file, and may revise it.
    """

    def append(text: str) -> None:
        with naming_failures(path):
            spool.write(text.encode(errors="backslashreplace"))

    with naming_failures(path):
        spool = tempfile.TemporaryFile(dir=_prepare(path).parent)  # noqa: SIM115
    try:
        yield append
        with replacing(path) as draft, draft.open("wb") as file:
            spool.seek(0)
            copy(spool, file)
    finally:
        with suppress(OSError):  # Closing would try the failed write again.
            spool.close()


@contextmanager
def naming_failures(name: PathLike) -> Iterator[None]:
    """Have a failed write say what it was writing; the system's own error may not."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or str(error).startswith("cannot write"):
            raise
        failure = OSError(f"cannot write {name}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error


def refuse_overwrite(outputs: PathLike | Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise ValueError if an output is one of `inputs`, under any of its names."""
    existing = {file_identity(path): path for path in as_paths(outputs) if os.path.exists(path)}  # noqa: PTH110
    for path in map(Path, inputs) if existing else ():
        if output := existing.get(file_identity(path)):
            raise ValueError(f"{output} is also an input; choose another name for the output")


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or many, as a list."""
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def file_hash(path: PathLike) -> int:
    """The first 64 bits of a file's SHA-256, by which it is known under any name."""
    with Path(path).open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8])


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
    log_unreadable(listing.unreadable)
    return iter(listing.files)


def _prepare(path: PathLike) -> Path:
    """The file that writing to `path` is to replace, with its folder made."""
    target = real_path(path)
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
