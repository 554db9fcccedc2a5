"""Finding the image that an annotation means, when its paths are stale, foreign or absent."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from subwindow._util.listing import each_once, file_identity
from subwindow.datasets.annotations import Annotation
from subwindow.datasets.fields import normalised, split_name
from subwindow.images.folders import SUFFIXES, is_drawn, is_image

# Folders that say what kind of file they hold, and not which picture it is about.
ROLES = frozenset({"images", "jpegimages", "labels", "annotations"})
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's

Key = tuple[str, ...]


class Fit(NamedTuple):
    """How well an image answers to an annotation. Larger is better."""

    by_own_name: bool  # and not by the name inside a label file, which is often stale
    depth: int  # the parts of the path that agree; 0 if an upload's prefix had to go
    nearness: tuple[bool, bool]  # for a name without a folder; see `_nearness`


class Found(NamedTuple):
    """An annotation's image."""

    image: Path
    fit: Fit
    folder: Key  # where the annotation says that it is
    neighbourhood: Hashable  # the same for annotations that were written for one folder of images
    rivals: set[Path]  # the other folders that have an image of this name


class PathIndex:
    """Files, looked up by the longest ending of a path that fits."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.keys = {path: _file_key(path) for path in files}
        self._by_ending: dict[Key, list[Path]] = defaultdict(list)
        for path, key in self.keys.items():
            for ending in _endings(key):
                self._by_ending[ending].append(path)

    def named(self, written: str) -> tuple[list[Path], int]:
        """The files that a path may mean, and how many of its parts they share with it."""
        *folders, name = _key(written)
        for variant in (name, _UPLOAD_PREFIX.sub("", name)):
            for ending in _endings((*folders, variant)):
                if ending in self._by_ending:
                    return self._by_ending[ending], len(ending) if variant == name else 0
        return [], 0


class ImagePool:
    """The images among a dataset's files. They are indexed only if an annotation asks for one."""

    def __init__(self, images: Sequence[Path], files: Sequence[Path]) -> None:
        self._paths, self._files = images, files

    @cached_property
    def _images(self) -> PathIndex:
        return PathIndex(self._paths)

    @cached_property
    def _folders(self) -> set[Key]:
        return {key[:-1] for key in self._images.keys.values()}

    @cached_property
    def _folder_names(self) -> set[Key]:
        return {folder[-1:] for folder in self._folders}

    @cached_property
    def _sidecars(self) -> set[tuple[Key, str]]:
        return {_sidecar_key(path) for path in self._files if not is_image(path)}

    def has_namesake(self, sidecar: Path) -> bool:
        """Whether some image is named as this annotation file is."""
        return bool(self._free(self._images.named(_bare(sidecar))[0], sidecar))

    def find_all(self, annotations: Sequence[Annotation]) -> list[Path | None]:
        """Each annotation's image, or None. Raises ValueError if several fit one equally well.

        A namesake of a deleted image must not take its label. So no annotation gets an image
        that fits it less well than its neighbours' images fit them, nor one from elsewhere
        when there are images in a folder of the name that it gives.
        """
        found = list(map(self._find, annotations))
        best: dict[Hashable, Fit] = {}
        rivals: dict[Hashable, set[Path]] = defaultdict(set)
        mirrored = set()  # folders whose subfolders' names are seen to count
        for each in filter(None, found):
            best[each.neighbourhood] = max(best.get(each.neighbourhood, each.fit), each.fit)
            rivals[each.neighbourhood] |= each.rivals
            if each.fit.depth > 1:
                mirrored.add(each.folder[:-1])

        def folder_counts(each: Found) -> bool:
            has_images = each.folder[-1:] in self._folder_names
            is_outside = self._is_outside(each.folder, each.image)
            return each.folder[:-1] in mirrored or (has_images and is_outside)

        def has_strayed(each: Found) -> bool:
            return (
                each.fit < best[each.neighbourhood]
                or (not each.rivals and each.image.parent in rivals[each.neighbourhood])
                or (each.fit.depth == 1 and bool(each.folder) and folder_counts(each))
            )

        return [each.image if each and not has_strayed(each) else None for each in found]

    def is_guess(self, annotation: Annotation, image: Path) -> bool:
        """Whether only its name ties an annotation to an image in one of several folders."""
        return len(self._folders) > 1 and self._is_outside(_key(_name(annotation))[:-1], image)

    def _is_outside(self, folder: Key, image: Path) -> bool:
        return bool(folder) and folder[-1] not in self._images.keys[image][:-1]

    def _find(self, annotation: Annotation) -> Found | None:
        source, written = annotation.source, annotation.image.replace("\\", "/")
        name = _name(annotation)
        folder = _key(name)[:-1]
        images, depth = self._candidates(name, annotation)
        by_own_name = bool(images)
        if annotation.sidecar and written and not images:
            images, depth = self._candidates(str(source.absolute().parent / written), annotation)
        if not images:
            return None
        image = _preferred(images, source, written)
        # A bare name says only that the image goes with the file that names it.
        nearness = (False, False) if folder else _nearness(source, image)
        neighbourhood = folder if annotation.sidecar else (source, folder, annotation.split)
        rivals = {
            each.parent
            for each in images
            if each != image and file_identity(each) != file_identity(image)
        }
        rivals.discard(image.parent)
        return Found(image, Fit(by_own_name, depth, nearness), folder, neighbourhood, rivals)

    def _candidates(self, name: str, annotation: Annotation) -> tuple[list[Path], int]:
        images, depth = self._images.named(name)
        if annotation.sidecar:
            images = self._free(images, annotation.source)
        return [image for image in images if not is_drawn(image)], depth

    def _free(self, images: list[Path], sidecar: Path) -> list[Path]:
        """The images that have no sidecar of their own but this one, and are in no other split."""
        own, suffix = _sidecar_key(sidecar)
        return [
            image
            for image in images
            if (key := self._images.keys[image]) == own
            or not ((key, suffix) in self._sidecars or _in_sibling_splits(key, own))
        ]


def is_named_after(sidecar: Path, image: Path) -> bool:
    """Whether their paths differ only in the suffix, and in folders such as `labels`."""
    return _file_key(sidecar) == _file_key(image)


def naming_as(names: Iterable[Path]) -> Callable[[Path], Path]:
    """A function from any path of a file, such as a link or an absolute one, to that in `names`."""
    known = dict.fromkeys(names)
    by_identity = cache(lambda: {file_identity(name): name for name in known})
    return lambda path: path if path in known else by_identity().get(file_identity(path), path)


def _preferred(images: list[Path], source: Path, written: str) -> Path:
    def preference(image: Path) -> tuple[bool, ...]:
        return (
            image == source.parent / written,
            image.name == written.rpartition("/")[2],
            image.stem == source.stem,
            *_nearness(source, image),
        )

    if len(images) > 1:
        top = max(map(preference, images))
        images = each_once([image for image in images if preference(image) == top])
    if len(images) > 1:
        raise ValueError(
            f"{source} may mean {images[0]} or {images[1]}; rename one, or give --images a "
            "folder in which names are unique"
        )
    return images[0]


def _nearness(source: Path, image: Path) -> tuple[bool, bool]:
    """Whether an image is under an annotation file's folder, and whether in the split it names."""
    ours, theirs = source.absolute().parts, image.absolute().parent.parts
    shared = sum(takewhile(bool, map(operator.eq, ours, theirs)))
    split = _last_split(ours[shared:])
    is_under = ROLES.issuperset(map(str.lower, ours[shared:-1]))
    return is_under, split is not None and split == _last_split(theirs[shared:])


def _in_sibling_splits(a: Key, b: Key) -> bool:
    splits = {_last_split(key[-2:-1]) for key in (a, b)}
    return a[:-2] == b[:-2] and len(splits - {None}) == 2


def _key(path: str) -> Key:
    """A path as its folders and stem, in a form that survives a move between systems."""
    *folders, name = normalised(path).lower().replace("\\", "/").split("/")
    stem, dot, suffix = name.rpartition(".")
    kept = [folder for folder in folders if folder not in ROLES][-8:]
    return (*kept, stem if dot + suffix in SUFFIXES else name)


def _name(annotation: Annotation) -> str:
    return _bare(annotation.source) if annotation.sidecar else annotation.image


def _bare(sidecar: Path) -> str:
    return str(sidecar.absolute().with_suffix(""))


def _file_key(path: Path) -> Key:
    return _key(str(path.absolute()) if is_image(path) else _bare(path))


def _sidecar_key(path: Path) -> tuple[Key, str]:
    return _file_key(path), path.suffix.lower()


def _endings(key: Key) -> list[Key]:
    return [key[start:] for start in range(len(key))]


def _last_split(parts: Sequence[str]) -> str | None:
    return next(filter(None, map(split_name, reversed(parts))), None)
