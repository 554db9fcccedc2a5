"""Telling objects apart: votes that agree, on whichever level, are one instance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.boxes import Floats
from subwindow.detector.head import FINE
from subwindow.detector.pyramid import Look
from subwindow.detector.votes import Votes, box_area, box_intersection, box_iou

FAINTEST = 0.08  # A less central cell has no vote.
AGREEING = 0.5  # IoU.
CUT = 1.0  # Fine cells. A box this near the side of a window may go on beyond it.
NARROWEST = 2.0  # Cells. Even a smaller object has votes on about this many.

# What is known of an instance.
INSTANCE = np.dtype(
    [
        ("xyxy", "f8", 4),  # the box that its votes agree on, in pixels
        ("label", "i8"),
        ("look", "i8"),  # of its most central cell
        ("peak", "f8"),  # that cell's centerness
        ("support", "f8"),  # the weight of the agreeing votes, per cell of the box
        ("own_support", "f8"),  # the same, of those that no earlier instance took
        ("consensus", "f8"),  # the mean IoU with it of the votes cast near its centre
        ("echo", "f8"),  # the strongest agreeing vote in another look
        ("overlap", "f8"),  # by how much a stronger instance of its class overlaps it,
        ("covered", "f8"),  # covers it,
        ("covering", "f8"),  # and is covered by it
        ("rival", "f8"),  # the peak of another class's instance in its place
    ]
)
Instances = NDArray[np.void]


class _Ballots(NamedTuple):
    """The votes of all looks, from the top of the picture down. Lengths are in pixels."""

    x: Floats
    y: Floats
    xyxy: Floats
    centerness: Floats
    look: NDArray[np.int64]
    cell: Floats


def find_instances(votes: dict[int, list[Votes]], looks: Sequence[Look]) -> Instances:
    """The instances in a picture, from each class's votes in each look. The first is whole."""
    found = [np.zeros(0, INSTANCE)]
    for label, by_look in votes.items():
        ballots = _collect(by_look, looks)
        instances = np.zeros(len(ballots.x), INSTANCE)
        order = np.argsort(-ballots.centerness, kind="stable")
        found.append(instances[: _cluster(instances, ballots, order)].copy())
        found[-1]["label"] = label
    instances = np.concatenate(found)
    _compare(instances, np.argsort(instances["xyxy"][:, 0]))
    return instances


def _collect(by_look: Sequence[Votes], looks: Sequence[Look]) -> _Ballots:
    """A close look has no say on what its window cuts, and the only say on what it holds."""
    whole, parts = looks[0].window, []
    cores = [_core(each, whole, 3 * CUT) for each in looks[1:] if not each.octave]
    for number, (votes, look) in enumerate(zip(by_look, looks, strict=True)):
        cell = look.cell / FINE
        y, x = np.nonzero(votes.above(FAINTEST))
        xyxy = votes.xyxy[y, x] * cell + look.origin
        if look.octave == number:  # It is of the first pyramid.
            counts = ~_within(xyxy, cores)
        else:
            counts = _within(xyxy, [_core(look, whole, CUT)])
        y, x, xyxy = y[counts], x[counts], xyxy[counts]
        place = (np.column_stack([x, y]) + 0.5) * cell[:2] + look.window[:2]
        source = np.full(len(x), number), np.full(len(x), np.sqrt(cell[0] * cell[1]))
        parts.append((*place.T, xyxy, votes.centerness[y, x], *source))
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    downwards = np.argsort(columns[1], kind="stable")
    return _Ballots._make(column[downwards] for column in columns)


def _core(look: Look, whole: Floats, margin: float) -> Floats:
    """A look's window, less a margin of fine cells on the sides where the picture goes on."""
    inwards = look.cell / FINE * [1, 1, -1, -1]
    return np.asarray(look.window + np.where(look.window == whole, -1, margin) * inwards)


def _within(xyxy: Floats, windows: Sequence[Floats]) -> NDArray[np.bool_]:
    held = np.zeros(len(xyxy), bool)
    for window in windows:
        held |= ((xyxy[:, :2] >= window[:2]) & (xyxy[:, 2:] <= window[2:])).all(axis=1)
    return held


@kernel
def _cluster(instances: Instances, ballots: _Ballots, order: NDArray[np.intp]) -> int:
    """The most central free vote gathers those that agree with it. Returns the count."""
    free = np.ones(len(order), np.bool_)
    count = 0
    for seed in order:
        if free[seed]:
            instance = instances[count]
            instance["look"], instance["peak"] = ballots.look[seed], ballots.centerness[seed]
            _average(instance["xyxy"], ballots, free, seed)
            _tally(instance, ballots, free, seed)
            count += 1
    return count


@jitable
def _average(mean: Floats, ballots: _Ballots, free: NDArray[np.bool_], seed: int) -> None:
    total = 0.0
    first, last = _band(ballots, seed)
    for j in range(first, last):
        if free[j] and box_iou(ballots.xyxy[j], ballots.xyxy[seed]) > AGREEING:
            weight = ballots.centerness[j] ** 2
            total += weight
            for edge in range(4):
                mean[edge] += weight * ballots.xyxy[j, edge]
    for edge in range(4):
        mean[edge] /= total


@jitable
def _tally(instance: np.void, ballots: _Ballots, free: NDArray[np.bool_], seed: int) -> None:
    """Weigh the votes for and against an instance's box, and take those that are for it."""
    box = instance["xyxy"]
    width, height = box[2] - box[0], box[3] - box[1]
    turnout = 1e-9
    first, last = _band(ballots, seed)
    for j in range(first, last):
        across, down = (ballots.x[j] - box[0]) / width - 0.5, (ballots.y[j] - box[1]) / height - 0.5
        overlap = box_iou(ballots.xyxy[j], box)
        centerness, cell = ballots.centerness[j], ballots.cell[j]
        weight = centerness * cell**2
        nearness = max(0.0, 1 - 3 * (across**2 + down**2)) ** 2
        turnout += nearness * weight
        instance["consensus"] += nearness * weight * overlap
        if overlap > AGREEING or j == seed:
            extent = max(width, NARROWEST * cell) * max(height, NARROWEST * cell)
            support = weight * centerness * overlap / extent
            instance["support"] += support
            instance["own_support"] += support * free[j]
            if ballots.look[j] != instance["look"]:
                instance["echo"] = max(instance["echo"], centerness * overlap)
            free[j] = False
    instance["consensus"] /= turnout


@jitable
def _band(ballots: _Ballots, seed: int) -> tuple[int, int]:
    """The run of votes that are cast level with the seed's box, or nearly so."""
    top, bottom = ballots.xyxy[seed, 1], ballots.xyxy[seed, 3]
    margin = (bottom - top) / 4 + 2 * ballots.cell[seed]
    first = last = seed
    while first > 0 and ballots.y[first - 1] > top - margin:
        first -= 1
    while last == seed or (last < len(ballots.y) and ballots.y[last] < bottom + margin):
        last += 1
    return first, last


@kernel
def _compare(instances: Instances, by_left: NDArray[np.intp]) -> None:
    """Tell each instance of the stronger ones that overlap it."""
    for place, i in enumerate(by_left):
        for j in by_left[place + 1 :]:
            if instances[j]["xyxy"][0] >= instances[i]["xyxy"][2]:
                break
            is_weaker = instances[i]["peak"] < instances[j]["peak"]
            weak, strong = instances[i if is_weaker else j], instances[j if is_weaker else i]
            shared, peak = box_intersection(weak["xyxy"], strong["xyxy"]), strong["peak"]
            overlap = box_iou(weak["xyxy"], strong["xyxy"])
            if weak["label"] == strong["label"]:
                weak["overlap"] = max(weak["overlap"], peak * overlap)
                weak["covered"] = max(weak["covered"], peak * shared / box_area(weak["xyxy"]))
                weak["covering"] = max(weak["covering"], peak * shared / box_area(strong["xyxy"]))
            elif overlap > AGREEING:
                weak["rival"] = max(weak["rival"], peak)
