"""Small made-up collections, and stand-ins that other processes can import."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from subwindow.boxes import Detections, as_boxes
from subwindow.images import read_image


def texture(seed, size=(160, 120)):
    """A picture with detail at several scales, and unlike that of any other seed."""
    rng = np.random.RandomState(seed)  # its stream is the same in every NumPy
    layers = [
        cv2.resize(rng.rand(size[1] // step, size[0] // step), size, interpolation=cv2.INTER_CUBIC)
        for step in (4, 8, 16)
    ]
    grey = (sum(layers) * 140 - 80).clip(0, 255).astype(np.uint8)
    return np.dstack([grey] * 3)


def write_textures(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:02}.png" for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        Image.fromarray(texture(seed)).save(path)
    return paths


def write_squares(path, count, **options):
    pixels = np.zeros((40, 200), np.uint8)
    for i in range(count):
        pixels[8:24, 8 + 24 * i : 24 + 24 * i] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


@dataclass
class SquareFinder:
    """A detector of bright patches, which it takes for the first of its classes."""

    classes: tuple = ("square", "circle")
    fingerprint: str = "squares"

    def read(self, image):
        return read_image(image)

    def detect(self, image, min_confidence=None):
        bright = (read_image(image)[..., 0] > 128).astype(np.uint8)
        patches = cv2.connectedComponentsWithStats(bright)[2][1:]
        xyxy = as_boxes([(x, y, x + width, y + height) for x, y, width, height, _ in patches])
        found = Detections(xyxy, np.full(len(xyxy), 0.75), np.full(len(xyxy), self.classes[0]))
        return found[found.confidence >= (min_confidence or 0)]


class Watched(ThreadPoolExecutor):
    """Finishes each job as it is submitted, counts them, and presses Ctrl-C after `limit`."""

    def __init__(self, limit=None):
        super().__init__(1)
        self.jobs, self.limit = 0, limit

    def submit(self, function, *arguments):
        if self.jobs == self.limit:
            raise KeyboardInterrupt
        self.jobs += 1
        future = super().submit(function, *arguments)
        future.exception()
        return future
