"""From a folder or file, in any format, to a dataset."""

import logging
from pathlib import Path
from typing import Literal

from subwindow._util.files import PathLike
from subwindow.datasets.annotations import Annotation, to_sample
from subwindow.datasets.archive import unpack
from subwindow.datasets.formats import read_annotations
from subwindow.datasets.layout import Layout
from subwindow.datasets.matching import ImagePool
from subwindow.datasets.samples import Dataset, Sample
from subwindow.datasets.splits import choose_split

log = logging.getLogger(__name__)

Unlabelled = Literal["skip", "empty"]
_MOST_NAMED = 20


def read_dataset(
    path: PathLike,
    *,
    split: str | None = None,
    images: PathLike | None = None,
    unlabelled: Unlabelled | None = None,
    held_out: bool = False,
) -> Dataset:
    """Read labelled images: Pascal VOC, COCO, YOLO, CSV, labelme, CVAT or Label Studio.

    Parameters
    ----------
    path
        A folder, an annotation file, a YOLO YAML or a ZIP export. The format is recognised.
    split
        Such as ``"train"``, ``"val"``, ``"test"`` or ``"all"``. A dataset that has several is
        by default read for its training split, or with `held_out` for its test or validation one.
    images
        The folder of the images, when they are not with their annotations.
    unlabelled
        What images without an annotation are: ``"skip"`` leaves them out, and ``"empty"`` makes
        them negatives. By default they are left out, but if they are the majority, a ValueError
        asks which.

    Examples
    --------
    >>> dataset = read_dataset("labelled/")  # doctest: +SKIP
    >>> dataset.classes, dataset.samples[0].xyxy  # doctest: +SKIP
    """
    path = Path(path)
    if unlabelled not in (None, "skip", "empty"):
        raise ValueError(f"unlabelled must be 'skip' or 'empty', but got {unlabelled!r}")
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    root = unpack(path) if path.suffix.lower() == ".zip" and path.is_file() else path
    layout = Layout(root)
    chosen = choose_split(layout.splits, split, held_out, path)
    members = layout.files if chosen is None else layout.splits[chosen]
    pictures = layout.pictures(images)
    pool = ImagePool(pictures, layout.files)

    annotations = read_annotations(members, layout.configs, pool)
    if chosen and not annotations:  # one file may label the images of every split's folder
        annotations = read_annotations(layout.unsplit, layout.configs, pool)
    if not annotations:
        raise ValueError(
            f"found no annotations in {path}; expected Pascal VOC or CVAT XML, COCO, labelme or "
            "Label Studio JSON, YOLO text files, or a CSV whose header names filename, xmin, "
            "ymin, xmax, ymax and class"
        )
    matched = _match(annotations, pool)
    foreign = _of_other_splits(matched, chosen, set(members)) if chosen else set()
    matched = {image: each for image, each in matched.items() if image not in foreign}
    if not matched:
        raise ValueError(
            f"none of the images that {path} labels is {f'in {images}' if images else 'there'}; "
            "name their folder with --images"
        )

    # One file of a dataset says nothing of the other images that happen to lie near it.
    in_scope = set(members if chosen or not (layout.is_whole or unlabelled) else pictures)
    in_scope -= {*matched, *foreign}
    others = [each for each in pictures if each in in_scope]
    if unlabelled == "empty":
        matched |= {image: Annotation(image, "") for image in others}
        others = []
    _report_unlabelled(others, len(matched), path, ask=unlabelled is None)
    samples = _samples(matched)
    sources = [path, *(each.path for each in layout.configs)]
    sources += dict.fromkeys(each.source for each in annotations)
    return Dataset(_classes(samples, annotations), samples, tuple(others), tuple(sources))


def _match(annotations: list[Annotation], pool: ImagePool) -> dict[Path, Annotation]:
    """Each image's annotation. Those without an image are named and left out."""
    matched: dict[Path, Annotation] = {}
    lost = []
    for annotation in annotations:
        image = pool.find(annotation)
        if image is None:
            lost.append(annotation)
        elif image in matched:
            first = matched[image]
            places = " and ".join(dict.fromkeys(map(str, (first.source, annotation.source))))
            raise ValueError(f"{image} is labelled twice, in {places}; keep or name only one")
        else:
            matched[image] = annotation
    if matched:  # otherwise the caller has one sentence for them all
        for annotation in lost[:_MOST_NAMED]:
            log.warning(
                f"{annotation.source}: found no image {annotation.image or 'for it'}; left out"
            )
        if len(lost) > _MOST_NAMED:
            log.warning(f"Left out {len(lost) - _MOST_NAMED} more annotations that have no image")
    return matched


def _of_other_splits(matched: dict[Path, Annotation], chosen: str, members: set[Path]) -> set[Path]:
    """The images that a file for several splits labels, and that are not in the chosen one."""
    stating = {each.source for each in matched.values() if each.split == chosen}
    return {
        image
        for image, each in matched.items()
        if (
            each.split != chosen
            if each.source in stating
            else members.isdisjoint({image, each.source})
        )
    }


def _report_unlabelled(others: list[Path], labelled: int, path: Path, ask: bool) -> None:
    if not others:
        return
    share = f"{len(others)} of the {len(others) + labelled} images in {path}"
    if ask and len(others) > labelled:
        raise ValueError(
            f"{share}, such as {others[0].name}, have no labels: are they unlabelled "
            "(--unlabelled skip), or truly empty (--unlabelled empty)?"
        )
    log.warning(
        f"Left out {share}, such as {others[0].name}, for having no labels; "
        "--unlabelled empty takes them as negatives"
    )


def _samples(matched: dict[Path, Annotation]) -> list[Sample]:
    samples = []
    for image in sorted(matched):
        try:
            samples.append(to_sample(matched[image], image))
        except ValueError as error:
            log.warning(f"{error}; left out")
    return samples


def _classes(samples: list[Sample], annotations: list[Annotation]) -> tuple[str, ...]:
    present = {name for sample in samples for name in sample.label[~sample.ignored].tolist()}
    lists = {id(each.declared): each.declared for each in annotations}.values()
    ordered = dict.fromkeys([*(name for names in lists for name in names), *sorted(present)])
    return tuple(name for name in ordered if name in present)
