"""From an MP4, MOV or AVI file to upright frames and their times, through PyAV.

Only the frames that are asked for are decoded, and those that they are predicted from.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from subwindow.images.loaded import LoadedImage, Pixels

_OPTIONS = {
    "format_whitelist": "mov,avi",  # A playlist under a clip's name would open other files.
    "fflags": "+sortdts+genpts",  # Read an AVI by its index, or damage would shift later times.
}
_NEVER = 2**62  # ticks
_MOST_REORDERED = 16  # frames; H.264's limit
_DEEP_GREYS = ("gray10le", "gray12le", "gray16le", "gray16be")


@contextmanager
def open_clip(path: Path, fps: float) -> Iterator["Clip"]:
    """Open a clip, to sample at `fps` frames a second. Any fault is a ValueError that names it."""
    try:
        # An absolute path is never taken for an address.
        container = av.open(str(path.absolute()), options=_OPTIONS)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except av.FFmpegError:
        raise ValueError(f"{path} is cut short, damaged, or not an MP4, MOV or AVI clip") from None
    with container:
        try:
            yield Clip(path, container, fps)
        except av.FFmpegError:
            raise ValueError(f"{path} is a damaged clip") from None


class Clip:
    """An open clip. Its samples are the first frame of each interval of ``1 / fps`` seconds.

    Callers count in seconds from the first frame. Inside, times are in the stream's ticks.
    """

    def __init__(self, path: Path, container: Any, fps: float) -> None:
        self._path, self._container = path, container
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise ValueError(f"{path} is cut short, or holds no video in a known codec")
        self._decoder = self._stream.codec_context
        self._decoder.thread_count = 1  # The parts of a clip share the cores.
        self._is_avi = container.format.name == "avi"
        self._index = self._stream.index_entries
        # Where an AVI has lost its index, FFmpeg makes one up that calls every frame a keyframe.
        self._knows_keyframes = (
            not self._is_avi
            or self._decoder.codec.intra_only
            or not all(entry.is_keyframe for entry in self._index)
        )
        self._origin: int = self._stream.start_time or 0
        if self._is_avi and len(self._index):  # It may open with dropped frames.
            self._origin = self._index[0].timestamp
        self._tick = float(self._stream.time_base)
        self._interval = min(1 / self._tick / fps, _NEVER)
        self._taken = _time_taken(container.metadata)

    def cuts(self, samples: int) -> list[float]:
        """The starts of parts of about so many samples, which can be decoded apart at no loss."""
        cuts, count, due, keyframe = [0.0], 0, self._origin, -_NEVER
        while (at := self._index.search_timestamp(due, backward=False, any_frame=True)) >= 0:
            earlier, keyframe = keyframe, self._keyframe_before(due)
            if count >= samples and keyframe != earlier:
                cuts.append(self._seconds(due))
                count = 0
            count += 1
            due = self._due_after(max(due, self._index[at].timestamp))
        return cuts

    def check_whole(self) -> None:
        """Raise unless the file goes on to the last frame that it promises. Nothing is decoded."""
        promised = self._index[-1].timestamp if len(self._index) else 0
        if _is_short_riff(self._path):  # Its index was at the end, but its header counts ticks.
            promised = max(promised, self._stream.frames - 1)
        reached = -_NEVER
        with suppress(av.FFmpegError):
            self._container.seek(promised, stream=self._stream)
            for packet in self._container.demux(self._stream):
                if packet.dts is not None:
                    reached = -_NEVER if packet.is_corrupt else packet.dts
        if reached < promised or self._has_lost_its_end():
            raise ValueError(f"{self._path} is cut short, so that frames are missing")

    def frames(
        self, start: float = 0, stop: float = math.inf
    ) -> Iterator[tuple[float, LoadedImage]]:
        """The time and the pixels of each sample from `start`, and before `stop`."""
        due, end = self._ticks(start), self._ticks(stop)
        packets = self._packets_for(due)
        stored: deque[int] = deque()
        while (packet := next(packets, None)) is not None:
            # Before the sample, only frames from which others are predicted matter.
            self._decoder.skip_frame = "NONREF" if self._shown_by(packet) < due else "DEFAULT"
            for shown, frame in self._decode(packet, stored):
                if shown < due:
                    continue
                if shown < end:
                    yield self._seconds(shown), self._loaded(frame)
                if (due := self._due_after(shown)) >= end:
                    return
                lag = packet.size and self._shown_by(packet) - packet.dts
                if packet.size and self._keyframe_before(due - lag) > packet.dts:
                    packets = self._packets_for(due)
                    stored.clear()
                    break

    def _has_lost_its_end(self) -> bool:
        """Whether an MP4's index is short of both the frames and the time that its header gives."""
        if self._is_avi or len(self._index) >= self._stream.frames:
            return False
        kept = [entry.timestamp for entry in self._index if not entry.is_discard]
        # An edited clip rightly has fewer frames, and its last one may be held for a while.
        covered = (kept[-1] - kept[0]) * (1 + _MOST_REORDERED / len(kept)) if kept else 0
        return covered + 1 / self._tick < (self._stream.duration or 0)

    def _without_gaps(self, packets: Iterable[Any]) -> Iterator[Any]:
        """An AVI's packets, unless they skip or stop short of frames that the index lists."""
        earlier = None
        for packet in packets:
            if packet.dts is None:  # the end of the file
                at = len(self._index)
            else:
                at = self._index.search_timestamp(packet.dts, any_frame=True)
            if earlier is not None and at - earlier > _MOST_REORDERED:
                raise ValueError(f"{self._path} is a damaged clip")
            earlier = at
            yield packet

    def _decode(self, packet: Any, stored: deque[int]) -> Iterator[tuple[int, Any]]:
        """The frames that a packet releases, each with the tick at which it is shown.

        An AVI has times only for its packets, which `stored` holds while their frames are in the
        decoder. The frames take those times in the order in which they come out.
        """
        frames = packet.decode()
        if self._is_avi and packet.size:
            stored.append(packet.dts)
            while len(stored) > self._decoder.reorder_depth + len(frames):
                stored.popleft()
        for frame in frames:
            if frame.is_corrupt:  # The decoder has painted over what was lost.
                raise ValueError(f"{self._path} is a damaged clip")
            yield stored.popleft() if stored else frame.pts, frame

    def _shown_by(self, packet: Any) -> int:
        """The latest tick at which a packet's frame may be shown."""
        if not packet.size:  # the end of the file
            return _NEVER
        if self._is_avi:
            return int(packet.dts + _MOST_REORDERED * self._decoder.has_b_frames)
        return int(packet.pts)

    def _keyframe_before(self, tick: int) -> int:
        """When the last keyframe up to `tick` is decoded, which may be before it is shown."""
        at = self._index.search_timestamp(tick) if self._knows_keyframes else -1
        return int(self._index[at].timestamp) if at >= 0 else -_NEVER

    def _packets_for(self, due: int) -> Iterator[Any]:
        """The packets from the last keyframe that is shown by `due`, or else from the first."""
        target = due if self._knows_keyframes else self._origin
        while True:
            self._container.seek(target, stream=self._stream)
            packets: Iterator[Any] = self._container.demux(self._stream)
            first = next(packets)
            if self._shown_by(first) <= due or target <= self._origin or not first.size:
                packets = chain([first], packets)
                return self._without_gaps(packets) if self._is_avi else packets
            target = max(min(target, first.dts) - 1, self._origin)

    def _due_after(self, shown: int) -> int:
        """The start of the next interval, to the nearest tick."""
        intervals = (shown - self._origin + 0.5) // self._interval + 1
        return max(shown + 1, self._origin + math.ceil(intervals * self._interval - 0.5))

    def _seconds(self, ticks: int) -> float:
        return float((ticks - self._origin) * self._stream.time_base)

    def _ticks(self, seconds: float) -> int:
        return self._origin + round(min(seconds / self._tick, _NEVER))

    def _loaded(self, frame: Any) -> LoadedImage:
        if frame.format.name in _DEEP_GREYS:  # A model's intensity range is in their own counts.
            pixels = frame.to_ndarray()[..., None]
        else:
            pixels = frame.to_ndarray(format="rgb24")
        pixels = _upright(pixels, frame.side_data.get("DISPLAYMATRIX"))
        height, width, _ = pixels.shape
        return LoadedImage(pixels[None], (width, height), self._taken, name=str(self._path))


def _upright(pixels: Pixels, display_matrix: Any) -> Pixels:
    """The matrix shows the pixel (x, y) at (ax + cy, bx + dy)."""
    if display_matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(display_matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _is_short_riff(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(8)
    return header[:4] == b"RIFF" and int.from_bytes(header[4:], "little") > path.stat().st_size


def _time_taken(metadata: dict[str, str]) -> datetime | None:
    """The camera's clock. Cameras write local time where UTC is due, and phones know better."""
    text = metadata.get("com.apple.quicktime.creationdate") or metadata.get("creation_time", "")
    try:
        time = datetime.fromisoformat(text).replace(microsecond=0)
    except ValueError:
        return None
    if time.year <= 1970:  # never set
        return None
    return time if "com.android.version" in metadata else time.replace(tzinfo=None)
