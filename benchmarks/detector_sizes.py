"""How the detector fares on objects, and on pictures, of other sizes than it was taught."""

from dataclasses import replace

import numpy as np
from PIL import Image

import subwindow as sw
from subwindow._util.parallel import ordered_map
from subwindow.boxes import area, inside
from subwindow.datasets import Sample

ZOOMS = {"1/6": 1 / 6, "1/3": 1 / 3, "3": 3}
SMALLEST = 12  # Pixels.
IMAGES = 8


def zoomed(sample: Sample, zoom: float) -> tuple[Image.Image, Sample]:
    """The picture in its old frame: shrunk onto its mean colour, or enlarged around one object.

    Objects that are cut, or become too small, are ignored.
    """
    picture = Image.fromarray(sw.read_image(sample.path))
    frame = Image.new("RGB", sample.size, picture.resize((1, 1)).getpixel((0, 0)))
    size = np.array(sample.size)
    focus = size / 2 if zoom <= 1 else sample.xyxy[0].reshape(2, 2).mean(axis=0)
    corner = np.clip(size / 2 - zoom * focus, *np.sort([0 * size, size - zoom * size], axis=0))
    corner = corner.astype(int)
    frame.paste(picture.resize(tuple((zoom * size).astype(int))), tuple(corner))
    xyxy = sample.xyxy * zoom + np.tile(corner, 2)
    ignored = (inside(xyxy, (0, 0, *size))[:, 0] < 0.9) | (area(xyxy) < SMALLEST**2)
    return frame, replace(sample, xyxy=np.clip(xyxy, 0, sample.size * 2), ignored=ignored)


def recall_by_zoom(detector: sw.Detector, test: list[Sample]) -> dict[str, float]:
    """The recall at each zoom, as a share of the same objects' recall at their own size."""

    def hits(image: object, sample: Sample) -> np.ndarray:
        found, hit = detector.detect(image), np.zeros(len(sample.xyxy), bool)
        for name in set(found.label):
            matches = sample.match(name, found.xyxy[found.label == name])
            hit[matches.true_index[matches.right]] = True
        return hit

    def of_sample(sample: Sample) -> list[tuple[int, int]]:
        usual, views = hits(sample.path, sample), [zoomed(sample, z) for z in ZOOMS.values()]
        return [(hits(image, s).sum(), usual[~s.ignored].sum()) for image, s in views]

    labelled = [sample for sample in test if len(sample.xyxy)][:IMAGES]
    totals = np.sum(list(ordered_map(of_sample, labelled)), axis=0)
    shares = (found / usual if usual else np.nan for found, usual in totals)
    return {f"recall at {name}": share for name, share in zip(ZOOMS, shares, strict=True)}


def enlarged_count(detector: sw.Detector, test: list[Sample]) -> float:
    """The boxes in pictures enlarged three times, as a share of those in the originals."""

    def counts(sample: Sample) -> list[int]:
        picture = Image.fromarray(sw.read_image(sample.path))
        enlarged = picture.resize((3 * picture.width, 3 * picture.height))
        return [len(detector.detect(each)) for each in (enlarged, picture)]

    return float(np.divide(*np.sum(list(ordered_map(counts, test[:IMAGES])), axis=0)))
