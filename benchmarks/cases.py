"""The maps that the benchmarks search."""

import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import subwindow as sw

SIZES = [(32, 24), (320, 240), (640, 480), (1920, 1080), (3840, 2160)]


def reference_rows(data: Path) -> list[dict[str, str]]:
    with (data / "points" / "reference.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def real_maps(data: Path, scales=(20, 60)) -> Iterator[tuple[str, np.ndarray]]:
    """Enlarged DINOv2 patch scores, and the weighted visual words of photographs."""
    for path in sorted((data / "maps").glob("*.npy")):
        for scale in scales:
            yield f"{path.stem} ×{scale}", cv2.resize(np.load(path), None, fx=scale, fy=scale)
    for case in reference_rows(data):
        if case["numlevels"] == case["maxresults"] == "1":
            points = np.loadtxt(data / "points" / case["points"])
            weights = np.loadtxt(data / "points" / case["weights"])
            size = int(case["width"]), int(case["height"])
            yield case["points"], sw.BagOfWords(points[:, :2], points[:, 2], weights, size).scores


def made_maps(size: tuple[int, int]) -> Iterator[tuple[str, np.ndarray]]:
    width, height = size
    rng = np.random.default_rng(width)
    noise = rng.normal(size=(height, width))
    inside = np.zeros((height, width), bool)
    inside[height * 2 // 7 : height * 2 // 3, width * 3 // 7 : width * 4 // 5] = True
    planted = noise + np.where(inside, 0.5, -0.5)
    yield "planted, dense", planted
    yield "planted, sparse", planted * (rng.random(noise.shape) < 0.02)
    for mean in (0, -0.01, -0.1, -1):
        yield f"noise, mean {mean}", noise + mean
    yield "plateau on 0", inside * 1.0
    yield "plateau on -1", inside * 2.0 - 1
    yield "all zero", np.zeros_like(noise)
    yield "all negative", -np.abs(noise)


def tied_maps(size: tuple[int, int]) -> Iterator[tuple[str, np.ndarray]]:
    y, x = np.mgrid[: size[1], : size[0]]
    for side in (1, 8, 50):
        yield f"checkerboard of {side}", (x // side + y // side) % 2 * 2.0 - 1
    for width in (3, 20, 100):
        yield f"diagonal stripes of {width}", (x + y) // width % 2 * 2.0 - 1
    yield "diagonal sine waves", np.sin((x + y) / 5)


def thin_maps() -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for lines in (1, 2, 4, 15, 31):
        scores = rng.normal(-0.1, 1, (lines, 2**20 // lines**2))
        yield from (scores, scores.T.copy())


def planted_object() -> np.ndarray:
    scores = np.random.default_rng(0).normal(-0.5, 1, (1080, 1920))
    scores[200:700, 600:1300] += 1
    return scores


def overlap_cases() -> Iterator[tuple[str, np.ndarray, int]]:
    """Maps on which many overlapping boxes nearly tie, and how many boxes to find."""
    y, x = np.mgrid[:480, :640]
    blobs = np.random.default_rng(0).uniform([50, 50, 15], [590, 430, 50], (8, 3))
    masked = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * r * r)) for a, b, r in blobs) - 0.2
    masked[200:230, 100:500] = -np.inf
    yield "blobs and a mask", masked, 10
    for count in (10, 30):
        yield "25 equal peaks", np.sin(x / 30) * np.cos(y / 24) - 0.2, count
    flat = np.full(x.shape, -1.0)
    flat[100:250, 200:400] = flat[300:400, 50:150] = 1
    for count in (2, 3):
        yield "two flat objects", flat, count


def waves() -> np.ndarray:
    """Smooth, with many equal peaks."""
    y, x = np.ogrid[:2160, :3840]
    return np.sin(x / 180) * np.cos(y / 140) - 0.2
