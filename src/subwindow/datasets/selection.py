"""The images of one split, each once, with the annotation of each."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from subwindow._util.listing import each_once, file_identity
from subwindow.datasets.annotations import Annotation
from subwindow.datasets.layout import Layout
from subwindow.datasets.lookup import ImagePool, naming_as
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.splits import training_split
from subwindow.images.folders import is_drawn, is_image

log = logging.getLogger(__name__)

_LINKS = "Links to an image that is already counted, passed over"


class Selection:
    """One split of a dataset, or with None all of it.

    Attributes
    ----------
    annotations : list of Annotation
        All that were read, which may include other splits'.
    labelled : dict
        The annotation of each image of the split. One of `edits` stands before any other.
    """

    def __init__(
        self, layout: Layout, split: str | None, remarks: Remarks, edits: Mapping[Path, Annotation]
    ) -> None:
        self._layout, self._split, self._remarks = layout, split, remarks
        self._pool = ImagePool(layout.images, layout.files)
        self._files = layout.files if split is None else layout.splits[split].files
        self._formats = layout.reader.by_format(self._files, self._pool)
        self.annotations = next(self._formats, [])
        if split and not self.annotations:  # one file may label the images of every split
            self._formats = layout.reader.by_format(layout.unsplit, self._pool)
            self.annotations = next(self._formats, [])

        found = self._pool.find_all(self.annotations)
        self._mentioned = set(filter(None, found))
        pairs = self._of_split(split, zip(self.annotations, found, strict=True))
        self.labelled = self._by_image([(each, image) for each, image in pairs if image])
        guessed = (i for i, each in self.labelled.items() if self._pool.is_guess(each, i))
        remarks.count_each("Labels matched by name alone, to an image in another folder", guessed)
        if edits:
            self._apply(edits)
        if self.labelled:  # otherwise the caller has one sentence for them all
            self._report_missing([each for each, image in pairs if not image])

    def members(self) -> set[Path]:
        """The split's images, labelled or not."""
        return {*filter(is_image, self._files), *self.labelled}

    def other_splits(self) -> dict[str, "Selection"]:
        """Each of the other splits, read without a word."""
        others = [name for name in self._layout.splits if self._split not in (None, name)]
        return {name: Selection(self._layout, name, Remarks(most_named=0), {}) for name in others}

    def unlabelled(self) -> list[Path]:
        """The split's images of which no annotation speaks, in this format or any other."""
        files = set(self._files)
        in_split = [image for image in self._layout.images if not self._split or image in files]
        others = [image for image in in_split if image not in self._mentioned]
        drawn = dict.fromkeys(filter(is_drawn, others))
        self._remarks.count_each("Pictures drawn by subwindow, passed over", drawn)
        others = [image for image in others if image not in drawn]
        if not others:
            return []
        taken = set(map(file_identity, self._mentioned))
        distinct = dict.fromkeys(i for i in each_once(others) if file_identity(i) not in taken)
        self._remarks.count_each(_LINKS, [image for image in others if image not in distinct])
        for path, label in self._unread_sidecars(distinct).items():
            del distinct[path]
            self._remarks.skip(path, f"{path} is labelled in {label}, of an unknown format")
        for annotations in self._formats:
            with suppress(ValueError):
                for each, image in zip(annotations, self._pool.find_all(annotations), strict=True):
                    if image in distinct and (each.boxes or each.unboxed):
                        del distinct[image]
                        reason = f"{image} is labelled only in {each.source}, of another format"
                        self._remarks.skip(image, reason)
        return list(distinct)

    def drop_training_images(self, dataset: Path) -> None:
        """Leave out the images that training reads by default too."""
        name = training_split(self._layout.splits)
        if name not in self._layout.splits:
            return
        if self._split is None:
            log.warning(f"{dataset} has no held-out split, so its {name} split is read")
            return
        files = self._layout.splits[name].files
        training = list(filter(is_image, files))
        # Parsing a large training file is slow, and needless where the folders tell.
        if not set(self.labelled) <= set(self._layout.splits[self._split].files):
            annotations = next(self._layout.reader.by_format(files, self._pool), [])
            pairs = zip(annotations, self._pool.find_all(annotations), strict=True)
            training = [image for _, image in self._of_split(name, pairs) if image] or training
        taken = set(map(file_identity, training))
        shared = [image for image in self.labelled if file_identity(image) in taken]
        if len(shared) == len(self.labelled):
            raise ValueError(
                f"every image of the {self._split} split of {dataset} is in its {name} split too; "
                f"hold some out, or read them all the same with --split {self._split}"
            )
        for image in shared:
            del self.labelled[image]
            self._remarks.skip(image, f"{image} is in the {name} split too", "training images")

    def _apply(self, edits: Mapping[Path, Annotation]) -> None:
        """Take the edits of the split's images. An edited image in no split is for training."""

        def among(images: Iterable[Path], members: set[Path]) -> set[Path]:
            name_of = naming_as(members)
            return {image for image in images if name_of(image) in members}

        edited = each_once(list(edits))
        elsewhere = set(edited) - among(edited, self.members()) if self._split else set()
        if elsewhere and self._split == training_split(self._layout.splits):
            others = {path for each in self.other_splits().values() for path in each.members()}
            elsewhere = among(elsewhere, others)
        as_labelled = naming_as(self.labelled)
        ours = {as_labelled(image): edits[image] for image in edited if image not in elsewhere}
        replaced = [image for image in ours if image in self.labelled]
        self._remarks.count_each("Images whose labels were changed in `subwindow label`", replaced)
        self.labelled |= ours
        self._mentioned |= edits.keys()

    def _of_split(
        self, split: str | None, pairs: Iterable[tuple[Annotation, Path | None]]
    ) -> list[tuple[Annotation, Path | None]]:
        """Those annotations, each with its image, that a file for several splits gives to one."""
        pairs = list(pairs)
        if split is None:
            return pairs
        files = set(self._layout.splits[split].files)
        stating = {each.source for each, _ in pairs if each.split == split}
        return [
            (each, image)
            for each, image in pairs
            if (
                each.split == split
                if each.source in stating
                else image is None or not files.isdisjoint({image, each.source})
            )
        ]

    def _unread_sidecars(self, images: Iterable[Path]) -> dict[Path, Path]:
        """The images that have a file like their neighbours' labels, which gave no annotation."""
        places = {
            image.parent: each.source for image, each in self.labelled.items() if each.sidecar
        }
        unread = set(self._files) - {each.source for each in self.annotations}
        expected = {i: places[i.parent].with_stem(i.stem) for i in images if i.parent in places}
        return {image: label for image, label in expected.items() if label in unread}

    def _by_image(self, pairs: list[tuple[Annotation, Path]]) -> dict[Path, Annotation]:
        """One annotation for each image file, under whatever names and links it goes."""
        labelled: dict[Path, Annotation] = {}
        for annotation, image in pairs:
            first = labelled.setdefault(image, annotation)
            is_link = first.source != annotation.source and first.source.samefile(annotation.source)
            if first is not annotation and not is_link:
                places = " and ".join(dict.fromkeys(map(str, (first.source, annotation.source))))
                raise ValueError(f"{image} is labelled twice, in {places}; keep or name only one")
        distinct = {image: labelled[image] for image in each_once(list(labelled))}
        self._remarks.count_each(_LINKS, [image for image in labelled if image not in distinct])
        return distinct

    def _report_missing(self, orphans: list[Annotation]) -> None:
        for each in orphans:
            reason = f"{each.source}: found no image {each.image or 'for it'}"
            path = each.source if each.sidecar else Path(each.image)
            self._remarks.skip(path, reason, "annotations that have no image")
        splits = self._layout.splits
        for name in [self._split] if self._split else splits:
            for path, reason in splits[name].missing:
                self._remarks.skip(path, reason, "listed paths that have no image")
        if self._split and any(is_image(path) for path in self._files):
            in_none = set(self._layout.unsplit) & set(self._layout.images) - self._mentioned
            loose = sorted(image for image in in_none if not is_drawn(image))
            self._remarks.count_each("Images in no split, passed over", loose)
