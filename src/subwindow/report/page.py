"""An evaluation as one self-contained HTML page, from the template `page.html`."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from subwindow._util.files import PathLike, refuse_overwrite, replacing
from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.evaluation.metrics import Kind, Mistake, find_mistakes
from subwindow.evaluation.run import Detects, Evaluation
from subwindow.images import load_image
from subwindow.report.gallery import Panel, Scene
from subwindow.report.summary import HEADER, summary_notes, summary_rows
from subwindow.report.text import printable

EXAMPLES_PER_KIND = 8
IMAGES_SHOWN = 24
MAPS_PER_IMAGE = 3

ADVICE = {
    Kind.MISSED: "A true box with no found box on it. If its evidence is bright, lower "
    "--min-confidence. If it is dark, label more images like this one, or train with "
    "--features dinov2.",
    Kind.MERGED: "One found box covers several objects. Label more images in which objects "
    "touch, giving each its own box, and train without --plain.",
    Kind.TOO_SMALL: "The found box holds only part of the object, usually its most telling one. "
    "Check that the training boxes take in whole objects, label more poses, or train with "
    "--features dinov2.",
    Kind.MISPLACED: "The found box is on an object, but overlaps its true box by less than half. "
    "Check that the training boxes are tight and drawn alike; for tiny objects, use larger images.",
    Kind.WRONG_CLASS: "The box is right and its class is not. Look for swapped labels, and label "
    "more of the rarer class.",
    Kind.FALSE_ALARM: "A found box on no true one, or a second box on the same. If it is a real "
    "object, add its label. If not, train with --negatives on pictures like this one, or raise "
    "--min-confidence.",
}

Errors = dict[Kind, list[tuple[int, Mistake]]]  # each with the index of its image


class Figure(NamedTuple):
    """Pictures side by side, each as its description and its data URL."""

    pictures: list[tuple[str, str]]
    caption: str


def check_report_path(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse, before the long work, a name under which a report would replace something else."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the report is a web page; end {path} in .html")
    refuse_overwrite(path, inputs)


def write_report(
    path: PathLike, evaluation: Evaluation, detector: Detects, title: str = "Evaluation"
) -> None:
    """Write the figures, curves, errors and evidence of an evaluation as one HTML file."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    errors = _errors(evaluation)
    examples, overviews = _illustrate(evaluation, detector, errors)
    templates = Environment(
        loader=PackageLoader("subwindow.report", ""),
        autoescape=True,
        finalize=_legible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title,
        evaluation=evaluation,
        header=HEADER,
        rows=summary_rows(evaluation),
        notes=summary_notes(evaluation),
        counts={kind: len(found) for kind, found in errors.items()},
        advice=ADVICE,
        examples=examples,
        overviews=overviews,
    )
    with replacing(path) as draft:
        draft.write_text(f"{page.strip()}\n", encoding="utf-8")


def _legible(value: object) -> object:
    """Spell out the control characters of any text that is not a macro's markup."""
    is_text = isinstance(value, str) and not hasattr(value, "__html__")
    return printable(str(value)) if is_text and not str(value).isprintable() else value


def _errors(evaluation: Evaluation) -> Errors:
    """The errors of each kind, the commonest kind and the most confident errors first."""
    errors: Errors = {kind: [] for kind in Kind}
    for index, (truth, found) in enumerate(zip(evaluation.truths, evaluation.found, strict=True)):
        for mistake in find_mistakes(truth, found.above(evaluation.thresholds)):
            errors[mistake.kind].append((index, mistake))
    for kind in set(Kind) - {Kind.MISSED}:
        errors[kind].sort(key=lambda error: -error[1].confidence)
    return dict(sorted(errors.items(), key=lambda item: -len(item[1])))


def _illustrate(
    evaluation: Evaluation, detector: Detects, errors: Errors
) -> tuple[dict[Kind, list[Figure]], list[Figure]]:
    """Figures of the errors and of whole images, computing each image's evidence only once."""
    examples = {
        kind: _spread(found) if kind is Kind.MISSED else found[:EXAMPLES_PER_KIND]
        for kind, found in errors.items()
    }
    mistakes_in = defaultdict(list)
    for index, mistake in (example for found in examples.values() for example in found):
        mistakes_in[index].append(mistake)
    whole = range(len(evaluation.truths))[:: math.ceil(len(evaluation.truths) / IMAGES_SHOWN)]
    indices = sorted({*whole, *mistakes_in})

    def draw(index: int) -> tuple[list[Figure], list[Figure]]:
        truth, found = evaluation.truths[index], evaluation.found[index]
        found = found.above(evaluation.thresholds)
        image = load_image(truth.path)
        scene = Scene(detector.read(image), truth, found, detector.evidence(image))
        close_ups = [
            _figure(scene.close_up(each), f"{each.label} in {truth.path.name}")
            for each in mistakes_in.get(index, [])
        ]
        if index not in whole:
            return close_ups, []
        caption = f"{truth.path.name}: {np.sum(~truth.ignored)} true, {len(found)} found"
        return close_ups, [_figure(scene.overview(MAPS_PER_IMAGE), caption)]

    figures: dict[int, Figure] = {}
    overviews = []
    drawn = track(ordered_map(draw, indices), "Drawing", len(indices))
    for index, (close_ups, overview) in zip(indices, drawn, strict=True):
        figures.update(zip(map(id, mistakes_in.get(index, [])), close_ups, strict=True))
        overviews += overview
    cards = {kind: [figures[id(each)] for _, each in found] for kind, found in examples.items()}
    return cards, overviews


def _spread(errors: list[tuple[int, Mistake]]) -> list[tuple[int, Mistake]]:
    return errors[:: max(1, len(errors) // EXAMPLES_PER_KIND)][:EXAMPLES_PER_KIND]


def _figure(panels: list[Panel], caption: str) -> Figure:
    described = "; ".join([caption, *(text for text, _ in panels[1:] if len(panels) > 2)])
    return Figure([(text, _embedded(picture)) for text, picture in panels], described)


def _embedded(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=80, subsampling=0)  # thin lines need full colour
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
