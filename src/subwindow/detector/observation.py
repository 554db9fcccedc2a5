"""What the heads make of a picture: its looks, their votes and the instances."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import map_coordinates
from scipy.special import logit

from subwindow._util.parallel import side_by_side
from subwindow.boxes import Floats, area, sides
from subwindow.detector.box_search import best_boxes_near
from subwindow.detector.classifier import Classifier, pooled_parts
from subwindow.detector.close_looks import Window, choose_windows
from subwindow.detector.descriptors import Projection
from subwindow.detector.head import CENTERNESS, FINE, mean_outputs
from subwindow.detector.instances import FAINTEST, INSTANCE, Instances, find_instances
from subwindow.detector.layers import Array, Weights
from subwindow.detector.pyramid import Describe, Look, pyramid
from subwindow.detector.scale import Sizes, surprise
from subwindow.detector.votes import Votes

EDGE_LEVEL = 0.4  # At an object's edge, evidence is this share of its mean within the object.
SHRUNK = 0.5  # Of the usual size. Smaller objects are blurred, and so get weaker votes.
MIDDLE = np.array([1, 1, -1, -1]) / 6  # Takes a box to its middle two thirds.
RING = 0.2  # The width of a box's surroundings, as a share of its side.


class Observation(NamedTuple):
    """What some heads make of a picture.

    `outputs` are theirs for each look, and `votes` has them for each class that has any.
    """

    looks: Sequence[Look]
    outputs: Sequence[Array]
    sizes: Sizes
    votes: dict[int, list[Votes]]
    instances: Instances

    @classmethod
    def of(cls, looks: Sequence[Look], heads: Sequence[Weights], sizes: Sizes) -> Self:
        """Run the heads on each look, and cluster their votes."""
        nothing = cls([], [], sizes, {}, np.zeros(0, INSTANCE))
        return nothing._with([(look, mean_outputs(heads, look.level)) for look in looks])

    def _with(self, more: Iterable[tuple[Look, Array]]) -> Self:
        """The same, with more looks and their outputs."""
        looks, outputs = zip(*zip(self.looks, self.outputs, strict=True), *more, strict=True)
        peaks = np.max([each[..., CENTERNESS].max(axis=(0, 1)) for each in outputs], axis=0)
        votes = {}
        for label in np.flatnonzero(peaks > logit(FAINTEST)).tolist():
            known = self.votes.get(label, [])
            votes[label] = known + [Votes.decode(o[:, :, label]) for o in outputs[len(known) :]]
        return type(self)(looks, outputs, self.sizes, votes, find_instances(votes, looks))

    def closer(self, picture: Image.Image, describe: Describe, heads: Sequence[Weights]) -> Self:
        """The same, after a close look at what was too small to make out."""

        def look_at(window: Window) -> list[tuple[Look, Array]]:
            looks = pyramid(picture, window.cell, describe, window.xyxy)
            return [(look, mean_outputs(heads, look.level)) for look in looks]

        windows = choose_windows(self.looks[0], self.outputs[0], np.exp(self.sizes.means[:, 0]))
        return self._with(chain(*side_by_side(look_at, windows))) if windows else self

    def only(self, which: NDArray[np.bool_ | np.intp]) -> Self:
        """The same, with some of the instances."""
        return self._replace(instances=self.instances[which])

    def search(self, evidence_weight: float) -> Floats:
        """Each instance's box, in pixels."""
        xyxy = np.empty((len(self.instances), 4))
        for rows, look, votes, voted in self._groups():
            neutral = EDGE_LEVEL * np.divide(*_box_sums(votes.evidence, voted))
            boxes = best_boxes_near(votes, voted, neutral, evidence_weight)
            xyxy[rows] = boxes * look.cell / FINE + look.origin
        return xyxy

    def embeddings(self, projection: Projection) -> Array:
        """What each instance's middle shows, as a unit vector."""
        means = np.empty((len(self.instances), projection.axes.shape[1]), np.float32)
        for rows, look, _, voted in self._groups():
            middle = (voted + MIDDLE * sides(voted)) / FINE
            means[rows] = pooled_parts(look.level.descriptors, middle, parts=1)
        return projection.embed(means)

    def features(self, classifier: Classifier | None) -> dict[str, Floats]:
        """All that a confidence weighs, each on a scale of about 1."""
        instances = self.instances
        size, inside, around = np.empty((3, len(instances)))
        for rows, _, votes, voted in self._groups():
            size[rows] = np.log(area(voted) / FINE**2) / 2
            mass, cells = _box_sums(votes.evidence, voted)
            more_mass, more_cells = _box_sums(
                votes.evidence, voted + RING * sides(voted) * [-1, -1, 1, 1]
            )
            inside[rows] = mass / cells
            around[rows] = (more_mass - mass) / (more_cells - cells + 1e-3)
        shares = {
            **{name: instances[name] for name in ("consensus", "echo")},
            **{name: instances[name] for name in ("overlap", "covered", "covering")},
            "rival": np.maximum(instances["rival"] - instances["peak"], 0),
            "inside": inside,
            "around": around,
        }
        return {
            "peak": logit(np.minimum(instances["peak"], 0.99)),
            "support": np.log(instances["support"] + 1e-3),
            "own_support": np.log(instances["own_support"] + 1e-3),
            "size": size,
            "size_squared": size**2 / 3,
            "level": np.array([look.octave for look in self.looks], float)[instances["look"]],
            **{name: 4 * share for name, share in shares.items()},
            "second_opinion": self._second_opinion(classifier),
            **self._oddities(),
        }

    def _second_opinion(self, classifier: Classifier | None) -> Floats:
        """The log chance of each instance's class, read from the finest level of its pyramid."""
        opinion = np.zeros(len(self.instances))
        if classifier and classifier.matrix.any():
            numbers = [number - self.looks[number].octave for number in self.instances["look"]]
            for number in set(numbers):
                rows, finest = np.equal(numbers, number), self.looks[number]
                xyxy = (self.instances["xyxy"][rows] - finest.origin) / finest.cell
                grid, labels = finest.level.descriptors, self.instances["label"][rows]
                opinion[rows] = classifier.opinions(grid, xyxy, labels)
        return opinion

    def _oddities(self) -> dict[str, Floats]:
        """How unlike its class each box is, once the picture's own zoom is allowed for."""
        label, weights = self.instances["label"], self.instances["peak"] ** 6
        offsets = self.sizes.offsets(self.instances["xyxy"], label)
        zoom = weights @ offsets[:, 0] / (weights.sum() + 1e-12)
        size, shape = surprise((offsets - [zoom, 0]) / self.sizes.deviations[label]).T
        shrunk = np.full(len(label), np.clip(np.log(SHRUNK) - zoom, 0, 1))
        smallness = np.clip(np.log(SHRUNK) - offsets[:, 0], 0, 1)
        return {"odd_size": size, "odd_shape": shape, "shrunk": shrunk, "smallness": smallness}

    def _groups(self) -> Iterator[tuple[NDArray[np.intp], Look, Votes, Floats]]:
        """For each class and look, its instances' rows, and their boxes in its fine cells."""
        labels, numbers = self.instances["label"], self.instances["look"]
        for label, number in set(zip(labels.tolist(), numbers.tolist(), strict=True)):
            rows, look = np.flatnonzero((labels == label) & (numbers == number)), self.looks[number]
            voted = (self.instances["xyxy"][rows] - look.origin) / look.cell * FINE
            yield rows, look, self.votes[label][number], voted


def _box_sums(values: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """The sum of a map within boxes that may cut its cells, and how much of the map they hold."""
    integral = np.pad(values.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    boxes = np.clip(boxes, 0, values.shape[::-1] * 2)
    x, y = boxes[:, [0, 2, 0, 2]], boxes[:, [1, 1, 3, 3]]
    return map_coordinates(integral, [y, x], order=1) @ [1, -1, -1, 1], area(boxes)
