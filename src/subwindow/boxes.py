"""Arrays of boxes. A box is a half-open ``(x0, y0, x1, y1)``; an array of them is ``(N, 4)``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

UNMATCHED, IGNORED = -1, -2  # what a found box matches, when that is not a true box's index
_BLOCK = 256  # found boxes compared at a time, as a crowded image's whole table would be large
_COLUMNS = ("label", "confidence", "x0", "y0", "x1", "y1")


def as_boxes(xyxy: ArrayLike) -> Floats:
    """View one box, a list of boxes or an empty list as an ``(N, 4)`` array."""
    return np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)


def area(xyxy: ArrayLike) -> Floats:
    """The area of each box."""
    x0, y0, x1, y1 = as_boxes(xyxy).T
    return np.asarray(np.maximum(x1 - x0, 0) * np.maximum(y1 - y0, 0))


def sides(xyxy: Floats) -> Floats:
    """Each box's width, height, width and height: the unit in which to measure its edges."""
    return np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)


def intersection(a: ArrayLike, b: ArrayLike) -> Floats:
    """The area that each box of `a` shares with each box of `b`, as ``(len(a), len(b))``."""
    a, b = as_boxes(a)[:, None], as_boxes(b)[None]
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: ArrayLike, b: ArrayLike) -> Floats:
    """Intersection over union of every pair, as ``(len(a), len(b))``."""
    shared = intersection(a, b)
    return _share(shared, area(a)[:, None] + area(b) - shared)


def overlap(a: ArrayLike, b: ArrayLike) -> Floats:
    """Intersection over the smaller area of every pair: 1 where one box holds the other."""
    return _share(intersection(a, b), np.minimum(area(a)[:, None], area(b)))


def inside(a: ArrayLike, b: ArrayLike) -> Floats:
    """The share of each box of `a` that lies inside each box of `b`."""
    return _share(intersection(a, b), area(a)[:, None])


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def check_confidence(min_confidence: float) -> None:
    """Refuse a threshold that is not a confidence."""
    if not 0 <= min_confidence <= 1:
        raise ValueError(f"min_confidence must be from 0 to 1, but got {min_confidence}")


def suppress(
    xyxy: ArrayLike,
    scores: ArrayLike,
    threshold: float,
    *,
    measure: Callable[[ArrayLike, ArrayLike], Floats] = overlap,
) -> NDArray[np.intp]:
    """Drop each box that overlaps a better, kept one by more than `threshold`.

    Returns the indices of the kept boxes, best first.
    """
    boxes = as_boxes(xyxy)
    # Only a run of the boxes, sorted by left edge, can reach the columns of a given one.
    by_left = np.argsort(boxes[:, 0])
    first = np.searchsorted(np.maximum.accumulate(boxes[by_left, 2]), boxes[:, 0], side="right")
    last = np.searchsorted(boxes[by_left, 0], boxes[:, 2])
    dropped = np.zeros(len(boxes), dtype=bool)
    kept = []
    for best in np.argsort(-np.asarray(scores, dtype=np.float64), kind="stable"):
        if not dropped[best]:
            kept.append(best)
            near = by_left[first[best] : last[best]]
            dropped[near] |= measure(boxes[best], boxes[near])[0] > threshold
    return np.array(kept, dtype=np.intp)


class Matches(NamedTuple):
    """What became of each found box. With many thresholds, each array has a row for each.

    Attributes
    ----------
    true_index : ndarray of int
        The true box that it takes, or `UNMATCHED` or `IGNORED`.
    iou : ndarray
        Its IoU with that true box, or else 0.
    """

    true_index: NDArray[np.intp]
    iou: Floats

    @property
    def right(self) -> NDArray[np.bool_]:
        """The true positives."""
        return self.true_index >= 0

    @property
    def wrong(self) -> NDArray[np.bool_]:
        """The false positives."""
        return np.asarray(self.true_index == UNMATCHED)

    @property
    def ignored(self) -> NDArray[np.bool_]:
        """The boxes that are neither right nor wrong."""
        return np.asarray(self.true_index == IGNORED)


def match(
    ranked: ArrayLike,
    true: ArrayLike,
    min_iou: ArrayLike = 0.5,
    *,
    ignored: ArrayLike = False,
    crowd: ArrayLike = False,
) -> Matches:
    """Match found boxes to true boxes of their class, as COCO does.

    Each found box in turn takes the free true box that it overlaps most. One that gets none is
    ignored if it overlaps an ignored box by `min_iou`, or has that share of its area in a crowd.

    Parameters
    ----------
    ranked
        The found boxes, most confident first.
    true
        The true boxes, with those that are ignored.
    min_iou
        A threshold above 0, or a sequence of them, each of which is matched on its own.
    ignored, crowd
        Masks of the true boxes that need not be found, and of those that hold many objects.

    Examples
    --------
    >>> match([(0, 0, 10, 8), (0, 0, 10, 10)], [(0, 0, 10, 10)], [0.5, 0.9]).true_index.tolist()
    [[0, -1], [-1, 0]]
    """
    ranked, true = as_boxes(ranked), as_boxes(true)
    thresholds = np.atleast_1d(min_iou)
    crowd = np.full(len(true), crowd, dtype=bool)
    difficult = np.full(len(true), ignored, dtype=bool) & ~crowd
    wanted = np.flatnonzero(~difficult & ~crowd)[::-1]  # COCO gives a tie to the later box
    free = np.ones((len(thresholds), len(wanted)), dtype=bool)
    true_index = np.full((len(thresholds), len(ranked)), UNMATCHED, dtype=np.intp)
    ious = np.zeros(true_index.shape)

    for start in range(0, len(ranked) if len(true) else 0, _BLOCK):
        rows = slice(start, start + _BLOCK)
        cover = np.hstack([inside(ranked[rows], true[crowd]), iou(ranked[rows], true[difficult])])
        true_index[:, rows][cover.max(axis=1, initial=0) >= thresholds[:, None]] = IGNORED
        table = iou(ranked[rows], true[wanted])
        close = table >= thresholds.min()
        for row in np.flatnonzero(close.any(axis=1)):
            near = np.flatnonzero(close[row])
            offers = table[row, near] * free[:, near]
            levels = np.flatnonzero(offers.max(axis=1) >= thresholds)
            taken = near[offers.argmax(axis=1)[levels]]
            free[levels, taken] = False
            true_index[levels, start + row] = wanted[taken]
            ious[levels, start + row] = table[row, taken]
    shape = (*np.shape(min_iou), len(ranked))
    return Matches(true_index.reshape(shape), ious.reshape(shape))


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects found in one image. Index it with a mask, a slice or indices to keep some.

    Attributes
    ----------
    xyxy : (N, 4) ndarray
        Half-open boxes, in the pixels of the upright image.
    confidence : (N,) ndarray
        From 0 to 1.
    label : (N,) ndarray of str
        The class name of each box.
    """

    xyxy: NDArray[Any]
    confidence: NDArray[Any]
    label: NDArray[np.str_]

    @classmethod
    def empty(cls) -> Self:
        """No objects."""
        return cls(np.empty((0, 4)), np.empty(0), np.empty(0, dtype=str))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, which: int | slice | ArrayLike) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[which])  # type: ignore[index]
        return type(self)(self.xyxy[rows], self.confidence[rows], self.label[rows])

    def above(self, min_confidence: float | Mapping[str, float]) -> Self:
        """The objects of at least this confidence, which may be given for each class."""
        if isinstance(min_confidence, Mapping):
            return self[self.confidence >= [min_confidence[name] for name in self.label]]
        return self[self.confidence >= min_confidence]

    def records(self) -> list[dict[str, Any]]:
        """A dict for each object, as ``pandas.DataFrame`` takes them."""
        rows = zip(self.label.tolist(), self.confidence.tolist(), self.xyxy.tolist(), strict=True)
        return [dict(zip(_COLUMNS, (name, c, *box), strict=True)) for name, c, box in rows]

    def __repr__(self) -> str:
        rows = [_COLUMNS, *self._cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        return f"<table>{row('th', _COLUMNS)}{''.join(row('td', r) for r in self._cells())}</table>"

    def _cells(self) -> list[tuple[str, ...]]:
        return [
            (repr(str(name))[1:-1], f"{confidence:.2f}", *(f"{edge:.1f}" for edge in box))
            for name, confidence, box in zip(self.label, self.confidence, self.xyxy, strict=True)
        ]

    def ranked(self) -> Self:
        """The same objects, most confident first. Ties keep their order."""
        return self[np.argsort(-self.confidence, kind="stable")]
