"""Models of format version 1: their migration, and all that only they need in order to run.

Their default method had one level and no pixel branch, and a ridge regression for each class. Its
outputs mean what today's do, so the layers, the votes and the search are shared. No constant here
may change: users' files were fitted to them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit, logit

from subwindow._util.jit import kernel
from subwindow._util.threads import serial_libraries
from subwindow.boxes import Floats, sides
from subwindow.detector import close_ups
from subwindow.detector.box_search import best_boxes_near, cells_around
from subwindow.detector.descriptors import Projection, render, unit_rows
from subwindow.detector.head import EVIDENCE, OUTPUTS
from subwindow.detector.layers import Array, Weights, convolve, linear, relu
from subwindow.detector.method import Found, Method, Record
from subwindow.detector.resolution import Resolution
from subwindow.detector.tiles import tiled
from subwindow.detector.votes import Votes, box_area, box_intersection, box_iou
from subwindow.features import Dinov2, Extractor
from subwindow.features.sift import pooled_gradients

KIND = "voting-1"
DILATIONS = (1, 2, 4, 8, 1)
FAINTEST = 0.03  # Less central cells start no instance.
AGREEING, CLAIMED = 0.55, 0.45  # IoU with a first vote to join it, and with the mean to be spent.
MOST_GAIN = 3  # A confidence is at most this times its peak, so faint peaks can be skipped exactly.
CLOSE_UP, MARGIN, BINS = 40, 0.2, 10


def migrate(old: Record) -> Record:
    """A record of version 1 as one of version 2."""
    extractor, method = old["extractor"], _untagged(old["method"])
    if extractor["features"] == Dinov2.name:
        extractor = {**extractor, "quantized": False}
    if old["method"]["$part"] == "Plain":
        method = {
            "kind": "plain",
            "resolution": method["resolution"],
            "centres": method["vocabulary"]["centres"],
            "svms": method["svms"],
            "sigmoids": method["sigmoids"],
            "most_boxes": method["count"],
        }
    return {
        "classes": old["classes"],
        "thresholds": (old["min_confidence"],) * len(old["classes"]),
        "extractor": extractor,
        "intensity_range": old["intensity_range"],
        "channels": None,
        "image_hashes": np.zeros(0, np.uint64),
        "method": {"kind": KIND, **method},
    }


def _untagged(tree: Any) -> Any:
    """Without the names of the Python classes."""
    if isinstance(tree, dict):
        return {key: _untagged(each) for key, each in tree.items() if key != "$part"}
    return tuple(map(_untagged, tree)) if isinstance(tree, tuple) else tree


@dataclass(frozen=True, eq=False)
class FirstVoting:
    """Runs a record of version 1's default method, under that version's own names."""

    stored: Record

    @serial_libraries()
    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: Floats) -> Found:
        """The boxes. Those below their class's confidence in `least` may be left out."""
        grid, outputs = self._look(rgb, extractor)
        by_class = [
            self._finish(finisher, rgb, grid, Votes.decode(outputs[:, :, k]), least[k])
            for k, finisher in enumerate(self.stored["finishers"])
        ]
        return Found.by_class(by_class).without_duplicates()

    @serial_libraries()
    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> Array:
        """(classes, rows, columns) scores, positive where a cell is likely to be in an object."""
        logits = self._look(rgb, extractor)[1][..., EVIDENCE]
        return np.asarray(expit(logits) - 0.5, np.float32).transpose(2, 0, 1)

    def record(self) -> Record:
        """What the model file holds."""
        return self.stored

    def _look(self, rgb: NDArray[np.uint8], extractor: Extractor) -> tuple[Array, Array]:
        """A picture's grid of descriptors, and the networks' mean outputs on it."""
        image, encoder = Image.fromarray(rgb), self.stored["encoder"]
        shape = Resolution(**self.stored["resolution"]).shape(image.size)
        projection = Projection(encoder["mean"], encoder["axes"], encoder["meaning"])

        def describe(rows: slice, columns: slice) -> Array:
            pixels = render(image, shape, extractor.stride, rows, columns)
            return projection.describe(extractor, pixels)

        def run(rows: slice, columns: slice) -> Array:
            outputs = [
                _network(each, grid[None, rows, columns]) for each in self.stored["networks"]
            ]
            return np.asarray(np.mean(outputs, axis=0)[0])

        grid = tiled(describe, shape, side=40, margin=2)
        outputs = tiled(run, shape, side=160, margin=sum(DILATIONS))
        return grid, outputs.reshape(*shape, -1, OUTPUTS)

    def _finish(
        self, finisher: Record, rgb: NDArray[np.uint8], grid: Array, votes: Votes, least: float
    ) -> tuple[Floats, Floats]:
        """One class's boxes and confidences."""
        seeds = np.argwhere(votes.above(max(FAINTEST, least / MOST_GAIN)))
        seeds = seeds[np.argsort(-votes.centerness[tuple(seeds.T)], kind="stable")]
        instances = np.zeros((len(seeds), 8))
        instances = instances[: _cluster(instances, votes, seeds)]
        voted, (peak, support, overlap, covered) = instances[:, :4], instances[:, 4:].T
        boxes = best_boxes_near(votes, voted, np.full(len(voted), 0.5), finisher["trust"])
        size = rgb.shape[1::-1]
        xyxy, peak = boxes * votes.cell(size), np.minimum(peak, 0.99)

        framed = np.abs(xyxy - (0, 0, *size)) < 0.03 * sides(xyxy)
        log_sides = np.log(sides(boxes)[:, :2])
        geometry = np.column_stack([5 * log_sides, 3 * framed, np.ones(len(boxes))])
        described = np.hstack([_describe(close_ups.cut(rgb, xyxy, CLOSE_UP, MARGIN)), geometry])
        width, height = (log_sides - finisher["usual_shape"]).T
        features = [
            logit(peak),
            np.log(support),
            4 * _middle_means(votes.evidence[..., None].astype(np.float32), boxes)[:, 0],
            8 * (np.abs(boxes - voted) / sides(voted)).mean(axis=1),
            *(4 * overlap, 4 * covered, 5 * described @ finisher["looks"]),
            *(width + height, np.abs(width + height), 2 * np.abs(width - height)),
            *(framed.max(axis=1), np.ones(len(boxes))),
        ]
        embeddings = unit_rows(_middle_means(grid, boxes) @ self.stored["encoder"]["meaning"])
        margin = embeddings @ finisher["likeness"]["typical"] - finisher["likeness"]["floor"]
        ceiling = margin * np.where(margin > 0, 60, 15)
        logits = np.minimum(np.column_stack(features) @ finisher["calibration"], ceiling)
        confidence = np.minimum(expit(logits), MOST_GAIN * peak)
        return close_ups.moved(xyxy, described @ finisher["regression"], size), confidence


READERS: dict[str, Callable[[Record], Method]] = {KIND: FirstVoting}


def _network(weights: Weights, grid: Array) -> Any:
    x = linear(weights, "stem", grid)
    for i, dilation in enumerate(DILATIONS):
        hidden = relu(convolve(x, weights[f"conv{i}"], weights[f"conv{i}_bias"], dilation))
        x = x + hidden @ weights[f"mix{i}"]
    return linear(weights, "out", x)


def _describe(squares: NDArray[np.uint8]) -> Array:
    """The gradients and colours of each close-up, on a grid."""
    described = np.empty((len(squares), BINS * BINS * 11), np.float32)
    for start in range(0, len(squares), 64):  # Stacked into one tall picture that fits the cache.
        count = len(tall := squares[start : start + 64])
        tall = tall.reshape(-1, CLOSE_UP, 3)
        every = slice(CLOSE_UP // BINS // 2, None, CLOSE_UP // BINS)
        gradients = pooled_gradients(tall)[every, every].reshape(count, -1)
        gradients = np.sqrt(np.abs(gradients) / (gradients.mean(axis=1, keepdims=True) + 0.05))
        small = cv2.resize(tall, (BINS, count * BINS), interpolation=cv2.INTER_AREA)
        colours = small.reshape(count, -1, 3).astype(np.float32)
        colours -= colours.mean(axis=1, keepdims=True)
        colours /= 2 * colours.std(axis=(1, 2), keepdims=True) + 10
        described[start : start + count] = np.hstack([gradients, colours.reshape(count, -1)])
    return described


@kernel
def _cluster(found: Floats, votes: Votes, seeds: NDArray[np.intp]) -> int:
    """Fill rows of box, peak, support and two overlaps with stronger rows, and count them.

    The most central free cell gathers the votes that agree with its own.
    """
    _, central, xyxy = votes
    free = central > FAINTEST
    count = 0
    for i in range(len(seeds)):
        seed_y, seed_x = seeds[i, 0], seeds[i, 1]
        if not free[seed_y, seed_x]:
            continue
        first, box = xyxy[seed_y, seed_x], found[count]
        top, bottom, left, right = cells_around(first, central.shape)
        weight = mass = 0.0
        for y in range(min(top, seed_y), max(bottom, seed_y + 1)):
            for x in range(min(left, seed_x), max(right, seed_x + 1)):
                if free[y, x] and box_iou(xyxy[y, x], first) > AGREEING:
                    free[y, x] = False
                    mass += central[y, x]
                    weight += central[y, x] ** 2
                    for edge in range(4):
                        box[edge] += central[y, x] ** 2 * xyxy[y, x, edge]
        for edge in range(4):
            box[edge] /= weight
        for y in range(top, bottom):
            for x in range(left, right):
                free[y, x] &= box_iou(xyxy[y, x], box) < CLAIMED
        box[4] = central[seed_y, seed_x]
        box[5] = mass / (max(box[2] - box[0], 2.5) * max(box[3] - box[1], 2.5))
        _sharpen(box, votes)
        for j in range(count):
            box[6] = max(box[6], found[j, 4] * box_iou(box, found[j]))
            box[7] = max(box[7], found[j, 4] * box_intersection(box, found[j]) / box_area(box))
        count += 1
    return count


@kernel
def _sharpen(box: Floats, votes: Votes) -> None:
    """Take the vote on each edge again, listening most to the cells that lie near it."""
    evidence, central, xyxy = votes
    sums, weights = np.zeros(4), np.zeros(4)
    top, bottom, left, right = cells_around(box, evidence.shape)
    for y in range(top, bottom):
        for x in range(left, right):
            agreement = min((box_iou(xyxy[y, x], box) - 0.4) / 0.3, 1)
            for edge in range(4 if agreement > 0 else 0):
                axis = edge % 2
                away = abs(xyxy[y, x, edge] - (y if axis else x) - 0.5)
                nearness = 1 / (away / (box[axis + 2] - box[axis]) + 0.15) ** 2
                weight = agreement * evidence[y, x] * np.sqrt(central[y, x]) * nearness
                sums[edge] += weight * xyxy[y, x, edge]
                weights[edge] += weight
    for edge in range(4):
        sums[edge] = (sums[edge] + 1e-4 * box[edge]) / (weights[edge] + 1e-4)
    for edge in range(4 if sums[2] > sums[0] and sums[3] > sums[1] else 0):
        box[edge] = sums[edge]


def _middle_means(grid: Array, boxes: Floats) -> Array:
    """The mean of the cells under the middle two thirds of each box."""
    means = np.zeros((len(boxes), grid.shape[2]), np.float32)
    _add_middles(means, grid, boxes)
    return means


@kernel
def _add_middles(means: Array, grid: Array, boxes: Floats) -> None:
    for i in range(len(boxes)):
        x0, y0, x1, y1 = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        dx, dy = (x1 - x0) / 6, (y1 - y0) / 6
        middle = grid[int(y0 + dy) : int(y1 - dy) + 1, int(x0 + dx) : int(x1 - dx) + 1]
        share = np.float32(1 / max(middle.shape[0] * middle.shape[1], 1))
        for y, x in np.ndindex(middle.shape[:2]):
            for k in range(grid.shape[2]):
                means[i, k] += share * middle[y, x, k]
