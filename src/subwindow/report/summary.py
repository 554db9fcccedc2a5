"""An evaluation's figures, worded for a terminal, a page or a program."""

import math
from typing import Any

from subwindow.evaluation.metrics import ClassScore, Scores
from subwindow.evaluation.run import Evaluation
from subwindow.report.text import printable

HEADER = ("class", "threshold", "true", "found", "AP@.5", "AP@[.5:.95]", "count error")
_FIGURES = ("boxes", "found", "ap50", "ap", "count_error")


def summary_rows(evaluation: Evaluation) -> list[tuple[str, ...]]:
    """A row under `HEADER` for each class, and one for all of them if there are several."""

    def row(name: str, threshold: str, score: ClassScore | Scores) -> tuple[str, ...]:
        figures = f"{score.ap50:.3f}", f"{score.ap:.3f}", f"{score.count_error:.2f}"
        return printable(name), threshold, str(score.boxes), str(score.found), *figures

    scores, thresholds = evaluation.scores, evaluation.thresholds
    rows = [row(name, f"{thresholds[name]:.2f}", score) for name, score in scores.classes.items()]
    return [*rows, row("all", "", scores)] if len(rows) > 1 else rows


def summary_notes(evaluation: Evaluation) -> list[str]:
    """What the table does not say: the images, false alarms and all left out."""
    scores = evaluation.scores
    alarms = "No image is empty, so false alarms on empty images are not measured."
    if scores.empty_images:
        alarms = (
            f"False alarms per empty image: {scores.false_alarms:.3f}, on {scores.empty_images}."
        )
    notes = [f"Images: {len(evaluation.truths)}. {alarms}"]
    if evaluation.training_images:
        fate = "scored all the same" if evaluation.includes_training else "left out"
        notes.append(
            f"Images that the model learned from, {fate}: {len(evaluation.training_images)}."
        )
    if evaluation.skipped:
        notes.append(f"Images skipped: {len(evaluation.skipped)}.")
    if evaluation.unknown_classes:
        names = printable(", ".join(evaluation.unknown_classes))
        notes.append(f"Classes that the model does not know, counted as background: {names}.")
    return notes


def summary_text(evaluation: Evaluation) -> str:
    """The table and its notes, in plain text."""
    rows = [HEADER, *summary_rows(evaluation)]
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, rest)]) for name, *cells in rows]
    return "\n".join([*lines, "", *summary_notes(evaluation)])


def summary_record(evaluation: Evaluation) -> dict[str, Any]:
    """The same figures for JSON, in which one that is undefined is None."""

    def figures(score: ClassScore | Scores, *more: str) -> dict[str, float | None]:
        values = {name: getattr(score, name) for name in (*_FIGURES, *more)}
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    return {
        "images": len(evaluation.truths),
        "min_confidence": float(evaluation.min_confidence),
        "thresholds": evaluation.thresholds,
        **figures(evaluation.scores, "false_alarms", "empty_images"),
        "classes": {name: figures(score) for name, score in evaluation.scores.classes.items()},
        "unknown_classes": list(evaluation.unknown_classes),
        "case_mismatches": {
            name: twin for name, twin in evaluation.unknown_classes.items() if twin
        },
        "skipped": [{"path": str(path), "reason": reason} for path, reason in evaluation.skipped],
        "training_images": list(map(str, evaluation.training_images)),
        "includes_training": evaluation.includes_training,
    }
