"""What the outputs of a run have in common: names for the images, and checks before the work."""

import os
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import ClassVar

from subwindow._util.files import refuse_overwrite
from subwindow._util.listing import real_path
from subwindow.collection.results import ImageResult
from subwindow.images.folders import ImageFiles, is_clip

# Adds one image's result to an output, under the image's name.
Write = Callable[[PurePath, ImageResult], None]


@dataclass(frozen=True)
class Output(ABC):
    """A file, or a folder of files, that a run writes."""

    path: Path

    title: ClassVar[str]  # what messages call it
    is_folder: ClassVar[bool] = False
    takes_clips: ClassVar[bool] = True

    def takes(self, name: PurePath) -> bool:
        """Whether it has a place for this file's result."""
        return self.takes_clips or not is_clip(name)

    def files(self, names: Sequence[PurePath]) -> Mapping[str, Path]:
        """Each file that it would write for these images, by what messages call it."""
        return {self.title: self.path}

    @abstractmethod
    def check(self, names: Sequence[PurePath]) -> None:
        """Raise if writing these images' results would fail, or replace a user's own work."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Write]:
        """A block in which to add the results. The output is complete when the block is."""


def name_images(images: ImageFiles) -> dict[Path, PurePath]:
    """Each image's path from the deepest folder that holds all that was named."""
    folders = (path if path.is_dir() else path.parent for path in images.named)
    root = os.path.commonpath(list(map(os.path.abspath, folders)))
    names = {path: PurePath(os.path.relpath(path, root)) for path in images}
    refuse_sharing("the name", names.items())
    return names


def check_outputs(
    outputs: Sequence[Output], names: Sequence[PurePath], inputs: Iterable[Path]
) -> None:
    """Raise unless every file of every output can be written, each for one purpose."""
    files: dict[str, Path] = {}
    taken: dict[str, str] = {}
    for output in outputs:
        kind, is_kind = ("folder", Path.is_dir) if output.is_folder else ("file", Path.is_file)
        if output.path.exists() and not is_kind(output.path):
            raise ValueError(f"{output.path} is not a {kind}; name a {kind} for {output.title}")
        place = real_path(output.path)
        for purpose, path in output.files(list(filter(output.takes, names))).items():
            files[purpose] = path
            key = portable_name(place / path.relative_to(output.path))
            if (other := taken.setdefault(key, purpose)) != purpose:
                raise ValueError(f"{other} and {purpose} would share the file {path}; rename one")
    parents = map(PurePath, set(map(os.path.dirname, taken)))
    folders = {str(folder) for parent in parents for folder in (parent, *parent.parents)}
    if both := sorted(taken[key] for key in taken.keys() & folders):
        raise ValueError(f"{files[both[0]]} would be both {both[0]} and a folder; rename one")
    refuse_overwrite(files.values(), inputs)
    for output in outputs:
        output.check(list(filter(output.takes, names)))


def refuse_sharing(what: str, images: Iterable[tuple[PurePath, Hashable]]) -> None:
    """Raise if two of the images have the same key."""
    owners: dict[Hashable, PurePath] = {}
    for image, key in images:
        if (other := owners.setdefault(key, image)) != image:
            raise ValueError(f"{other} and {image} would share {what} {key}; rename one")


def portable_name(path: Path) -> str:
    """A path as macOS or Windows compares it: in any letter case, however accents are composed."""
    return unicodedata.normalize("NFC", str(path)).casefold()
