"""ZIP exports, unpacked to a temporary folder that lasts as long as the process."""

import atexit
import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from subwindow._util.files import MAX_TEXT_BYTES

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_EXPANSION = 200  # for an archive that unpacks to more than one annotation file's limit


def unpack(archive: Path) -> Path:
    """Unpack an archive, and return the folder, which has the archive's name."""
    try:
        with _open(archive) as opened:
            _check_size(archive, opened.infolist())
            scratch = tempfile.mkdtemp(prefix="subwindow-")
            atexit.register(_remove, scratch, os.getpid())
            folder = Path(scratch, archive.name)
            folder.mkdir()
            for member in opened.infolist():  # PowerShell writes Windows' own separator
                member.filename = member.filename.replace("\\", "/")
            opened.extractall(folder, opened.infolist())  # drops ".." and leading "/" from names
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{archive} is not a readable ZIP archive: {error}") from None
    return folder


def _open(archive: Path) -> zipfile.ZipFile:
    try:  # macOS and Linux write UTF-8 names without the flag that says so
        return zipfile.ZipFile(archive, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(archive)


def _check_size(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    sizes = [member.file_size for member in members]
    allowed = min(MAX_UNPACKED_BYTES, max(MAX_TEXT_BYTES, MAX_EXPANSION * archive.stat().st_size))
    if sum(sizes) > allowed or max(sizes, default=0) > MAX_TEXT_BYTES:
        raise ValueError(
            f"{archive} would unpack to {sum(sizes) / 2**20:,.0f} MiB, which is over the limit "
            "for an archive; unpack it yourself and name the folder"
        )


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's files
        shutil.rmtree(folder, ignore_errors=True)
