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
from subwindow.images.video_headers import is_short_avi, is_sound_avi, is_sound_mp4

_OPTIONS = {
    "format_whitelist": "mov,avi",  # A playlist under a clip's name would open other files.
    "fflags": "+sortdts+genpts",  # Read an AVI by its index, or damage would shift later times.
}
_NEVER = 2**62  # ticks
_MOST_REORDERED = 16  # frames; H.264's limit
_MOST_LATE = 8  # frames; sound files that state no order for B-frames mistime them by up to this
_UNCODED = 8  # bytes, at most, of a packet that only repeats the frame before
_DEEP_GREYS = ("gray10le", "gray12le", "gray16le", "gray16be")


class _LostFramesError(Exception):
    """Frames went into the decoder, and did not come out."""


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
        self._most_late = _MOST_LATE / float(self._stream.average_rate or 1) / self._tick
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
        """Raise unless the headers agree and the file has their last frame. Nothing is decoded."""
        promised = self._index[-1].timestamp if len(self._index) else 0
        if self._is_avi and is_short_avi(self._path):  # Its index is lost; its header counts ticks.
            promised = max(promised, self._stream.frames - 1)
        reached = -_NEVER
        with suppress(av.FFmpegError):
            self._container.seek(promised, stream=self._stream)
            for packet in self._container.demux(self._stream):
                if packet.dts is not None:
                    reached = -_NEVER if packet.is_corrupt else packet.dts
        if reached < promised or not self._has_sound_headers():
            raise ValueError(f"{self._path} is cut short or damaged, so that frames are missing")

    def frames(
        self, start: float = 0, stop: float = math.inf
    ) -> Iterator[tuple[float, LoadedImage]]:
        """The time and the pixels of each sample from `start`, and before `stop`."""
        due, end = self._ticks(start), self._ticks(stop)
        while due < end:
            try:
                for shown, frame in self._samples(due, end):
                    yield self._seconds(shown), self._loaded(frame)
                    due = self._due_after(shown)
                return
            except _LostFramesError:
                if not self._knows_keyframes:
                    raise self._damage() from None
                self._knows_keyframes = False  # Some only begin to refresh the picture.

    def _samples(self, due: int, end: int) -> Iterator[tuple[int, Any]]:
        packets = self._packets_for(due)
        stored: deque[int] = deque()
        awaited: list[int] = []  # when the frames that went into the decoder are shown
        while (packet := next(packets, None)) is not None:
            if not self._is_avi and _is_shown(packet) and packet.pts >= due:
                awaited.append(packet.pts)
            # Before the sample, only frames from which others are predicted matter.
            self._decoder.skip_frame = "NONREF" if self._shown_by(packet) < due else "DEFAULT"
            for shown, frame in self._decode(packet, stored):
                if shown < due:
                    continue
                if shown - min(awaited, default=shown) > self._most_late:
                    raise _LostFramesError
                awaited.clear()
                if shown < end:
                    yield shown, frame
                if (due := self._due_after(shown)) >= end:
                    return
                lag = packet.size and self._shown_by(packet) - packet.dts
                if packet.size and self._keyframe_before(due - lag) > packet.dts:
                    packets = self._packets_for(due)
                    stored.clear()
                    break
        if len(awaited) > _MOST_LATE:
            raise _LostFramesError

    def _has_sound_headers(self) -> bool:
        if self._is_avi:
            return is_sound_avi(self._path, self._stream)
        with av.open(self._container.name, options=_OPTIONS | {"ignore_editlist": "1"}) as file:
            return is_sound_mp4(file.streams[self._stream.index])

    def _without_gaps(self, packets: Iterable[Any], due: int) -> Iterator[Any]:
        """An AVI's packets, unless from `due` on they pass over frames that the index lists."""
        earlier = self._index.search_timestamp(due, any_frame=True)
        for packet in packets:
            if packet.dts is None:  # the end of the file
                at = len(self._index)
            else:
                at = self._index.search_timestamp(packet.dts, any_frame=True)
            if at - earlier > 1:
                raise self._damage()
            earlier = at
            yield packet

    def _damage(self) -> ValueError:
        return ValueError(f"{self._path} is a damaged clip")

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
                raise self._damage()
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
                return self._without_gaps(packets, due) if self._is_avi else packets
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


def _is_shown(packet: Any) -> bool:
    return packet.size > _UNCODED and not packet.is_discard


def _upright(pixels: Pixels, display_matrix: Any) -> Pixels:
    """The matrix shows the pixel (x, y) at (ax + cy, bx + dy)."""
    if display_matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(display_matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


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
