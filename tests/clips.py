"""Small made-up clips."""

from fractions import Fraction

import av
import numpy as np

from tests.photographs import texture


def write_clip(
    path,
    frames,
    codec="mpeg4",
    rate=10,
    times=None,
    rotation=None,
    metadata=(),
    mux=None,
    **options,
):
    """`times` are in milliseconds, and `rotation` is (degrees anticlockwise, mirrored)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", path.suffix[1:].lower(), options=mux) as file:
        file.metadata.update(metadata)
        stream = file.add_stream(codec, rate, options={"threads": "1", **options})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        is_deep = frames[0].dtype == np.uint16
        encoder.pix_fmt = "gray16le" if is_deep else "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times is not None:
            encoder.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(*rotation)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "gray16le" if is_deep else "rgb24")
            frame.pts = number if times is None else times[number]
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def panning(count):
    """Frames that all differ, and are well predicted from each other."""
    scene = texture(0, (64 + count, 48))
    return [scene[:, left : left + 64].copy() for left in range(count)]


def overwrite_middle(path, filler, start=0.4):
    content = bytearray(path.read_bytes())
    start, length = int(len(content) * start), len(content) // 4
    content[start : start + length] = filler(length)
    path.write_bytes(content)
