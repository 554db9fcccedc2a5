"""Finding the image that an annotation means, when its paths are stale, foreign or absent."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from subwindow.datasets.annotations import Annotation
from subwindow.images.folders import SUFFIXES, is_image

# Folders that say what kind of file they hold, and not which picture it is about.
ROLES = frozenset({"images", "jpegimages", "labels", "annotations"})
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's
_SPLIT = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")

Key = tuple[str, ...]


def split_name(name: str) -> str | None:
    """The split that a name such as `valid` or `instances_train2017` speaks of."""
    found = _SPLIT.search(name.lower())
    return found[1] if found else None


def shared_depth(a: Path, b: Path) -> int:
    """How many of the folders that hold file `a` also hold folder `b`."""
    return len({*a.absolute().parents} & {b.absolute(), *b.absolute().parents})


class ImagePool:
    """The images among a dataset's files, looked up by the longest ending of a path that fits."""

    def __init__(self, images: Iterable[Path], files: Iterable[Path]) -> None:
        self._keys = {image: _key(str(image.absolute())) for image in images}
        self._sidecars = {_sidecar_key(path) for path in files if not is_image(path)}
        self._by_ending: dict[Key, list[Path]] = defaultdict(list)
        for image, key in self._keys.items():
            for ending in _endings(key):
                self._by_ending[ending].append(image)

    def has_namesake(self, sidecar: Path) -> bool:
        """Whether some image is named as this annotation file is."""
        return bool(self._namesakes(sidecar))

    def find(self, annotation: Annotation) -> Path | None:
        """The annotation's image, or None. Raises ValueError if several fit equally well."""
        source, written = annotation.source, annotation.image.replace("\\", "/")
        if annotation.sidecar:  # its own name outlives renaming; the name inside it does not
            fitting = self._namesakes(source) or self._free(self._named(written), source)
        else:
            fitting = self._named(written)
        if len(fitting) < 2:
            return fitting[0] if fitting else None

        def fit(image: Path) -> tuple[bool, ...]:
            return (
                image == source.parent / written,
                image.name == written.rpartition("/")[2],
                image.stem == source.stem,
                _last_split(image.parent) == _last_split(source),
            )

        first, second, *_ = sorted(fitting, key=fit, reverse=True)
        if fit(first) == fit(second):
            raise ValueError(
                f"{source} may mean {first} or {second}; rename one, or give --images a folder "
                "in which names are unique"
            )
        return first

    def _namesakes(self, sidecar: Path) -> list[Path]:
        return self._free(self._named(str(sidecar.absolute().with_suffix(""))), sidecar)

    def _free(self, images: list[Path], sidecar: Path) -> list[Path]:
        """The images that have no sidecar of their own, other than this one."""
        own, suffix = _sidecar_key(sidecar)
        return [
            image
            for image in images
            if self._keys[image] == own or (self._keys[image], suffix) not in self._sidecars
        ]

    def _named(self, path: str) -> list[Path]:
        *folders, name = _key(path)
        for variant in (name, _UPLOAD_PREFIX.sub("", name)):
            for ending in _endings((*folders, variant)):
                if ending in self._by_ending:
                    return self._by_ending[ending]
        return []


def _key(path: str) -> Key:
    """A path as its folders and stem, in a form that survives a move between systems."""
    *folders, name = unicodedata.normalize("NFC", path).lower().replace("\\", "/").split("/")
    stem, dot, suffix = name.rpartition(".")
    kept = [folder for folder in folders[-8:] if folder not in ROLES]
    return (*kept, stem if dot + suffix in SUFFIXES else name)


def _sidecar_key(path: Path) -> tuple[Key, str]:
    return _key(str(path.absolute().with_suffix(""))), path.suffix.lower()


def _endings(key: Key) -> list[Key]:
    return [key[start:] for start in range(len(key))]


def _last_split(path: Path) -> str | None:
    return next(filter(None, map(split_name, reversed(path.parts))), None)
