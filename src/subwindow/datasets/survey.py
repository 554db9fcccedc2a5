"""All the labels that a folder has, of every split and format, and which of them training reads."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from subwindow.datasets.annotations import Annotation
from subwindow.datasets.classes import unify_spellings
from subwindow.datasets.layout import Layout
from subwindow.datasets.lookup import ImagePool, naming_as
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.selection import Selection
from subwindow.datasets.splits import EVERYTHING, choose_split, training_split


@dataclass(frozen=True)
class Survey:
    """A folder's labels, without those that the labelling page saved.

    Attributes
    ----------
    labelled : dict
        The annotation of each image that has one.
    split : str
        What training reads: its usual split, or all of a folder that has none.
    held_out : dict
        The split of each image that belongs to another.
    unread : set of Path
        Images that training passes over until they are edited: they are in no split, or labelled
        only in a second format. They are not complete.
    """

    labelled: dict[Path, Annotation]
    split: str
    held_out: dict[Path, str]
    unread: set[Path]

    @classmethod
    def of(cls, folder: Path, images: Sequence[Path]) -> Self:
        """Read a folder. It fails as `read_dataset` does, but a folder without labels is sound.

        An image goes by its path in `images`, however the labels and lists reach it.
        """
        named = naming_as(images)
        layout, remarks = Layout(folder, None), Remarks()
        has_split = training_split(layout.splits) in layout.splits
        split = choose_split(layout.splits, None, False, folder) if has_split else None
        training = Selection(layout, split, remarks, {})
        labelled = {named(image): each for image, each in training.labelled.items()}
        trained_on = set(map(named, training.members()))
        held_out: dict[Path, str] = {}
        for name, other in training.other_splits().items():
            labelled = {named(image): each for image, each in other.labelled.items()} | labelled
            held_out = dict.fromkeys(set(map(named, other.members())) - trained_on, name) | held_out
        is_all = all(named(image) in labelled for image in layout.images)
        found = () if is_all else _anywhere(layout)
        unread = {named(image): each for image, each in found if named(image) not in labelled}
        labelled |= {image: replace(each, complete=False) for image, each in unread.items()}
        unify_spellings(labelled.values(), remarks)
        return cls(labelled, split or EVERYTHING, held_out, set(unread))


def _anywhere(layout: Layout) -> Iterator[tuple[Path, Annotation]]:
    """Each annotation that has a box, with its image. The richest format comes last."""
    pool = ImagePool(layout.images, layout.files)
    with suppress(ValueError):  # training does not read these, so their faults stop nothing
        for annotations in reversed(list(layout.reader.by_format(layout.files, pool))):
            pairs = zip(pool.find_all(annotations), annotations, strict=True)
            yield from ((image, each) for image, each in pairs if image and each.boxes)
