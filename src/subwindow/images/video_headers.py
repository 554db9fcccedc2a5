"""Whether a clip's headers agree with each other. They have no checksums, but say much twice.

FFmpeg believes one statement and drops the frames that do not fit it, without a word.
"""

from pathlib import Path
from typing import Any

_FASTEST = 10  # times the stated rate; cameras state 30 frames a second, also in slow motion


def is_short_avi(path: Path) -> bool:
    """Whether the file is shorter than its header says."""
    return _avi_field(path, 4) > path.stat().st_size


def is_sound_avi(path: Path, stream: Any) -> bool:
    """Whether the stream's rate, by which frames are timed, is not far above that of the file."""
    frame_seconds = _avi_field(path, 32) / 1e6
    return bool(frame_seconds < _FASTEST * stream.time_base)


def is_sound_mp4(unedited: Any) -> bool:
    """Whether a stream, read without its edit list, indexes all its frames within its length."""
    index = unedited.index_entries
    if len(index) < unedited.frames:
        return False
    if not (len(index) and unedited.duration):
        return True
    overrun = index[-1].timestamp - index[0].timestamp - unedited.duration
    return bool(overrun * unedited.time_base < 1)


def _avi_field(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        file.seek(offset)
        return int.from_bytes(file.read(4), "little")
