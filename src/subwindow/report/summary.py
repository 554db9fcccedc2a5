"""An evaluation's figures, worded for a terminal, a page or a program."""

import math
from typing import Any

from subwindow.evaluation.metrics import ClassScore, Evaluation
from subwindow.evaluation.trial import Trial
from subwindow.report.text import printable

HEADER = ("class", "boxes", "AP@.5", "AP@[.5:.95]", "count error")


def summary_rows(scores: Evaluation) -> list[tuple[str, ...]]:
    """A row under `HEADER` for each class, and one for their mean if there are several."""

    def row(name: str, boxes: int, score: ClassScore | Evaluation) -> tuple[str, ...]:
        figures = f"{score.ap50:.3f}", f"{score.ap:.3f}", f"{score.count_error:.2f}"
        return printable(name), str(boxes), *figures

    rows = [row(name, score.boxes, score) for name, score in scores.classes.items()]
    if len(rows) > 1:
        rows.append(row("mean", sum(score.boxes for score in scores.classes.values()), scores))
    return rows


def summary_note(trial: Trial) -> str:
    """What the table does not say: the images, the threshold and the false alarms."""
    scores = trial.scores
    note = f"Images: {len(trial.truths)}. Counts are at confidence {trial.min_confidence:.2f}. "
    if not scores.empty_images:
        return note + "No image is empty, so false alarms on empty images are not measured."
    return (
        note + f"False alarms per empty image: {scores.false_alarms:.3f}, on {scores.empty_images}."
    )


def summary_text(trial: Trial) -> str:
    """The table and its note, in plain text."""
    rows = [HEADER, *summary_rows(trial.scores)]
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, rest)]) for name, *cells in rows]
    return "\n".join([*lines, "", summary_note(trial)])


def summary_record(trial: Trial) -> dict[str, Any]:
    """The same figures for JSON, in which one that is undefined is None."""

    def figures(score: ClassScore | Evaluation, *more: str) -> dict[str, float | None]:
        values = {name: getattr(score, name) for name in ("ap50", "ap", "count_error", *more)}
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    return {
        "images": len(trial.truths),
        "min_confidence": float(trial.min_confidence),
        **figures(trial.scores, "false_alarms", "empty_images"),
        "classes": {name: figures(score, "boxes") for name, score in trial.scores.classes.items()},
    }
