"""Results on standard output: a table for people, or a line of JSON a file for programs."""

import json
import sys
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from subwindow._util.files import PathLike
from subwindow.boxes import Detections
from subwindow.report.text import printable


class BoxPrinter:
    """Prints each file's boxes as soon as they are known."""

    def __init__(self, as_json: bool = False, axes: str = "xy") -> None:
        self._as_json = as_json
        self._sides = [axis + end for end in "01" for axis in axes]
        self._needs_header = True

    def print(
        self,
        path: PathLike,
        xyxy: ArrayLike,
        scores: ArrayLike,
        labels: Iterable[str] | None = None,
        **extra: object,
    ) -> None:
        """Print one file's boxes. `extra` adds keys to its line of JSON."""
        rows = np.reshape(xyxy, (-1, len(self._sides))).tolist()
        corners = [[_tidy(side) for side in box] for box in rows]
        values = np.ravel(scores).tolist()
        names = None if labels is None else [str(label) for label in labels]
        if self._as_json:
            boxes = [{"box": box, "score": s} for box, s in zip(corners, values, strict=True)]
            for box, name in zip(boxes, names or [], strict=False):
                box["label"] = name
            print(json.dumps({"path": str(path), "boxes": boxes, **extra}))
        else:
            self._print_rows(printable(str(path)), corners, values, names)
        sys.stdout.flush()

    def print_frames(self, path: PathLike, frames: Sequence[tuple[float, Detections]]) -> None:
        """Print the boxes of a clip's frames, with their times. The table skips empty frames."""
        for time, found in frames:
            if self._as_json or len(found):
                name = path if self._as_json else f"{path} at {time:.3f} s"
                self.print(name, found.xyxy, found.confidence, found.label, time=round(time, 3))
        if not self._as_json and not any(len(found) for _, found in frames):
            self.print(path, [], [], [])

    def _print_rows(
        self, path: str, corners: list[list[float]], scores: list[float], names: list[str] | None
    ) -> None:
        def row(box: Iterable[object], score: str, name: str, last: str) -> None:
            label = "" if names is None else f"{printable(name):<12}  "
            print(*(f"{side:>6}" for side in box), f"{score:>10}  {label}{last}")

        if self._needs_header:
            row(self._sides, "score", "label", "path")
            self._needs_header = False
        for i, box in enumerate(corners):
            row(map(round, box), _short(scores[i]), names[i] if names else "", path)
        if not corners:
            row("-" * len(self._sides), "no box", "-", path)


def _short(score: float) -> str:
    return f"{score:.0f}" if 1e3 < abs(score) < 1e9 else f"{score:.4g}"


def _tidy(coordinate: float) -> float:
    rounded = round(float(coordinate), 2)
    return int(rounded) if rounded.is_integer() else rounded
