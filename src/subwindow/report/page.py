"""An evaluation as one self-contained HTML page.

The page is built as a tree of elements, so users' text can only ever be text.
"""

import base64
import io
import math
from collections import defaultdict
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

import numpy as np
from PIL import Image

from subwindow._util.files import PathLike, replacing
from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.evaluation.metrics import RECALLS, ClassScore, Kind, Mistake, find_mistakes
from subwindow.evaluation.trial import Detects, Trial
from subwindow.report.gallery import Panel, Scene
from subwindow.report.summary import HEADER, summary_note, summary_rows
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


def write_report(
    path: PathLike, trial: Trial, detector: Detects, title: str = "Evaluation"
) -> None:
    """Write the figures, curves, errors and evidence of a trial as one HTML file."""
    errors = _errors(trial)
    cards, overviews = _illustrate(trial, detector, errors)
    curves = [_curve(name, score) for name, score in trial.scores.classes.items()]
    body = _tag(
        "body",
        _tag("h1", title),
        _table(HEADER, summary_rows(trial.scores)),
        _tag("p", summary_note(trial)),
        _tag("h2", "Precision and recall"),
        _tag("p", "Solid: a box is right at IoU 0.5. Dashed: at IoU 0.75."),
        _tag("div", *curves, class_="grid curves"),
        _tag("h2", "Errors by kind"),
        _table(("kind", "errors"), [(kind.value, str(len(errors[kind]))) for kind in errors]),
        _tag(
            "p",
            _tag("b", "True boxes are blue", class_="true"),
            " (grey if ignored) and ",
            _tag("b", "found boxes are red", class_="found"),
            ". Beside each picture is the evidence for the class: yellow for it, dark against.",
        ),
        *(_section(kind, len(errors[kind]), cards[kind]) for kind in errors if errors[kind]),
        _tag("h2", f"Images ({len(overviews)} of {len(trial.truths)})"),
        _tag("div", *overviews, class_="grid cards"),
    )
    page = tostring(_tag("html", _head(title), body, lang="en"), "unicode", method="html")
    with replacing(path) as draft:
        draft.write_text(f"<!DOCTYPE html>\n{page}\n", encoding="utf-8")


def _errors(trial: Trial) -> Errors:
    """The errors of each kind, the commonest kind and the most confident errors first."""
    errors: Errors = {kind: [] for kind in Kind}
    for index, (truth, found) in enumerate(zip(trial.truths, trial.found, strict=True)):
        for mistake in find_mistakes(truth, found[found.confidence >= trial.min_confidence]):
            errors[mistake.kind].append((index, mistake))
    for kind in set(Kind) - {Kind.MISSED}:
        errors[kind].sort(key=lambda error: -error[1].confidence)
    return dict(sorted(errors.items(), key=lambda item: -len(item[1])))


def _illustrate(
    trial: Trial, detector: Detects, errors: Errors
) -> tuple[dict[Kind, list[Element]], list[Element]]:
    """Figures of the errors and of whole images, computing each image's evidence only once."""
    examples = {
        kind: _spread(found) if kind is Kind.MISSED else found[:EXAMPLES_PER_KIND]
        for kind, found in errors.items()
    }
    mistakes_in = defaultdict(list)
    for index, mistake in (example for found in examples.values() for example in found):
        mistakes_in[index].append(mistake)
    whole = range(len(trial.truths))[:: math.ceil(len(trial.truths) / IMAGES_SHOWN)]
    indices = sorted({*whole, *mistakes_in})

    def draw(index: int) -> tuple[list[Element], list[Element]]:
        truth, found = trial.truths[index], trial.found[index]
        found = found[found.confidence >= trial.min_confidence]
        scene = Scene(truth, found, detector.evidence(truth.path))
        close_ups = [
            _figure(scene.close_up(each), f"{each.label} in {truth.path.name}")
            for each in mistakes_in.get(index, [])
        ]
        if index not in whole:
            return close_ups, []
        caption = f"{truth.path.name}: {np.sum(~truth.ignored)} true, {len(found)} found"
        return close_ups, [_figure(scene.overview(MAPS_PER_IMAGE), caption)]

    figures: dict[int, Element] = {}
    overviews = []
    drawn = track(ordered_map(draw, indices), "Drawing", len(indices))
    for index, (close_ups, overview) in zip(indices, drawn, strict=True):
        figures.update(zip(map(id, mistakes_in.get(index, [])), close_ups, strict=True))
        overviews += overview
    cards = {kind: [figures[id(each)] for _, each in found] for kind, found in examples.items()}
    return cards, overviews


def _spread(errors: list[tuple[int, Mistake]]) -> list[tuple[int, Mistake]]:
    return errors[:: max(1, len(errors) // EXAMPLES_PER_KIND)][:EXAMPLES_PER_KIND]


def _tag(name: str, *children: Element | str, **attributes: str) -> Element:
    spelled = {
        key.strip("_").replace("_", "-"): printable(text) for key, text in attributes.items()
    }
    element = Element(name, spelled)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = printable(child)
        else:
            element.text = printable(child)
    return element


def _head(title: str) -> Element:
    style = Element("style")
    style.text = files("subwindow.report").joinpath("page.css").read_text(encoding="utf-8")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name_="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", http_equiv="Content-Security-Policy", content=policy),
        _tag("title", title),
        style,
    )


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> Element:
    return _tag(
        "table",
        _tag("tr", *(_tag("th", cell) for cell in header)),
        *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows),
    )


def _section(kind: Kind, count: int, cards: list[Element]) -> Element:
    shown = f"{len(cards)} of {count}" if len(cards) < count else count
    return _tag(
        "section",
        _tag("h3", f"{kind.capitalize()} ({shown})"),
        _tag("p", ADVICE[kind]),
        _tag("div", *cards, class_="grid cards"),
    )


def _curve(name: str, score: ClassScore) -> Element:
    def line(level: int, **attributes: str) -> Element:
        pairs = zip(100 * RECALLS, 100 - 100 * score.precision[level], strict=True)
        return _tag("polyline", points=" ".join(f"{x:.0f},{y:.1f}" for x, y in pairs), **attributes)

    ticks = (0, 50, 100)
    plot = _tag(
        "svg",
        _tag("path", d="".join(f"M{at} 0V100M0 {at}H100" for at in range(0, 101, 25))),
        *(_tag("text", f"{at / 100:g}", x=str(at), y="107") for at in ticks),
        *(_tag("text", f"{at / 100:g}", x="-6", y=str(102 - at)) for at in ticks),
        _tag("text", "recall", x="50", y="114"),
        _tag("text", "precision", transform="translate(-13 50) rotate(-90)"),
        line(0),
        line(5, class_="strict"),
        viewBox="-20 -4 126 122",
        role="img",
        aria_label=f"precision against recall for {name}",
    )
    return _tag("figure", _tag("figcaption", _tag("b", name), f" AP@.5 {score.ap50:.3f}"), plot)


def _figure(panels: list[Panel], caption: str) -> Element:
    pictures = [_tag("img", src=_embedded(each), alt=text, title=text) for text, each in panels]
    described = "; ".join([caption, *(text for text, _ in panels[1:] if len(panels) > 2)])
    return _tag("figure", _tag("div", *pictures), _tag("figcaption", described))


def _embedded(picture: Image.Image) -> str:
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=80, subsampling=0)  # thin lines need full colour
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
