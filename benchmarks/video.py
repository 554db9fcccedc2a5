"""Reading a frame a second from clips, beside OpenCV's `VideoCapture`, on one core.

    python benchmarks/video.py CLIP...

OpenCV takes the faster of grabbing every frame and seeking to each sample.
"""

import itertools
import sys
import time
from pathlib import Path

import cv2

from subwindow.collection.clips import frames_of, parts_of


def ours(path, fps):
    return sum(1 for part in parts_of(path, fps) for _ in frames_of(part, fps))


def opened(path, fps):
    clip = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    return clip, round(clip.get(cv2.CAP_PROP_FPS) / fps)


def grabbing(path, fps):
    clip, step = opened(path, fps)
    numbers = itertools.takewhile(lambda _: clip.grab(), itertools.count())
    return sum(clip.retrieve()[0] for number in numbers if number % step == 0)


def seeking(path, fps):
    clip, step = opened(path, fps)
    numbers = range(0, int(clip.get(cv2.CAP_PROP_FRAME_COUNT)), step)
    return sum(clip.set(cv2.CAP_PROP_POS_FRAMES, number) and clip.read()[0] for number in numbers)


def seconds_a_frame(read, path, fps):
    start = time.perf_counter()
    frames = read(path, fps)
    return (time.perf_counter() - start) / frames


def main(paths):
    cv2.setNumThreads(1)
    ours(paths[0], 0.01)  # imports
    for path in paths:
        we, *others = (seconds_a_frame(read, path, 1) for read in (ours, grabbing, seeking))
        peer = min(others)
        print(f"{path.name}: {we * 1e3:.1f} ms a frame, OpenCV {peer * 1e3:.1f}, {peer / we:.1f}×")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
