"""From a folder or file, in any format, to a dataset."""

import logging
from pathlib import Path
from typing import Literal

from subwindow._util.files import PathLike
from subwindow.datasets.annotations import Annotation
from subwindow.datasets.archive import unpack
from subwindow.datasets.classes import find_classes, unify_spellings
from subwindow.datasets.edits import read_edits
from subwindow.datasets.layout import Layout
from subwindow.datasets.lookup import naming_as
from subwindow.datasets.placing import to_sample
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.samples import Dataset, Sample
from subwindow.datasets.selection import Selection
from subwindow.datasets.splits import choose_split

log = logging.getLogger(__name__)

Unlabelled = Literal["skip", "empty"]


def read_dataset(
    path: PathLike,
    *,
    split: str | None = None,
    images: PathLike | None = None,
    unlabelled: Unlabelled | None = None,
    held_out: bool = False,
) -> Dataset:
    """Read labelled images: Pascal VOC, COCO, YOLO, CSV, labelme, CVAT or Label Studio.

    What `subwindow label` saved of an image stands before any other annotation of it.

    Parameters
    ----------
    path
        A folder, an annotation file, a YOLO YAML or a ZIP export. The format is recognised.
    split
        Such as ``"train"``, ``"val"``, ``"test"`` or ``"all"``. A dataset that has several is
        by default read for its training split, or with `held_out` for its test or validation one,
        less any image that the training split has too.
    images
        The folder of the images, when they are not with their annotations.
    unlabelled
        What images without an annotation are: ``"skip"`` leaves them out, and ``"empty"`` makes
        them negatives. By default they are left out, but if they are the majority, a ValueError
        asks which, unless the labelling page has been used on the folder.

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
    layout, remarks = Layout(root, images), Remarks()
    chosen, edits = choose_split(layout.splits, split, held_out, path), read_edits(layout.editable)
    _report_strays(layout.saved, {each.source for each in edits.values()}, remarks)
    selection = Selection(layout, chosen, remarks, edits)
    if not (selection.annotations or selection.labelled):
        raise ValueError(
            f"found no annotations in {path}; expected Pascal VOC or CVAT XML, COCO, labelme or "
            "Label Studio JSON, YOLO text files, or a CSV whose header names filename, xmin, "
            "ymin, xmax, ymax and class"
        )
    if not selection.labelled:
        raise ValueError(
            f"none of the images that {path} labels is {f'in {images}' if images else 'there'}; "
            "name their folder with --images"
        )
    # One file of a dataset says nothing of the other images that happen to lie near it.
    others = selection.unlabelled() if layout.is_whole or unlabelled else []
    if unlabelled == "empty":
        selection.labelled |= {image: Annotation(image, "") for image in others}
        others = []
    _report_unlabelled(others, len(selection.labelled), path, ask=not (unlabelled or edits))
    if held_out and split is None:
        selection.drop_training_images(path)

    layout.report_other_files()
    unify_spellings(selection.labelled.values(), remarks)
    samples = _samples(selection.labelled, remarks)
    remarks.conclude()
    classes = find_classes(samples, selection.annotations)
    sources = [path, *(each.path for each in layout.configs)]
    sources += dict.fromkeys(each.source for each in [*selection.annotations, *edits.values()])
    return Dataset(classes, samples, tuple(others), tuple(sources), tuple(remarks.skipped))


def _report_strays(saved: list[Path], read: set[Path], remarks: Remarks) -> None:
    """Name the page's files whose image was renamed, moved or deleted."""
    for path in map(naming_as(read), saved):
        if path not in read:
            reason = f"{path}: found no image for it in {path.parent.parent}"
            remarks.skip(path, reason, "annotations that have no image")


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


def _samples(labelled: dict[Path, Annotation], remarks: Remarks) -> list[Sample]:
    samples = []
    for image in sorted(labelled):
        if not (labelled[image].boxes or labelled[image].complete):
            remarks.count("Images that have no box and are not complete, passed over", image)
            continue
        try:
            samples.append(to_sample(labelled[image], image, remarks))
        except ValueError as error:
            remarks.skip(image, str(error))
    return samples
