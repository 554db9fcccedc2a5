"""Which files belong to which split: by VOC's lists, YOLO's YAML, what files state, or names."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from subwindow.datasets import table
from subwindow.datasets.documents import read_lines
from subwindow.datasets.fields import split_name
from subwindow.datasets.formats import AnnotationReader
from subwindow.datasets.lookup import PathIndex
from subwindow.datasets.samples import Skipped
from subwindow.datasets.yolo_config import Config, listed_files
from subwindow.images import is_image

log = logging.getLogger(__name__)

EVERYTHING = "all"


@dataclass
class Split:
    """A split's images and annotation files, and those that its list names in vain."""

    files: list[Path] = field(default_factory=list)
    missing: list[Skipped] = field(default_factory=list)

    def add(self, files: Iterable[Path], missing: Iterable[str], listing: Path) -> None:
        self.files = list(dict.fromkeys([*self.files, *files]))
        self.missing += [
            Skipped(Path(name), f"{listing} lists {name}, which is absent or has no image")
            for name in missing
        ]


Splits = dict[str, Split]


def from_yaml(configs: Sequence[Config], files: Sequence[Path]) -> Splits:
    """The splits that YOLO's YAML files list."""
    splits: Splits = defaultdict(Split)
    for config in configs:
        for name, listed, missing in listed_files(config):
            splits[name].add(listed, missing, config.path)
    return _with_training_split(dict(splits), files)


def from_image_sets(files: Sequence[Path]) -> Splits:
    """The splits that VOC's lists define."""
    splits: Splits = defaultdict(Split)
    indexes: dict[Path, PathIndex] = {}
    for listing in files:
        folder = listing.parent.parent if listing.parent.name.lower() == "main" else listing.parent
        if listing.suffix.lower() != ".txt" or folder.name.lower() != "imagesets":
            continue
        lines = read_lines(listing)
        # VOC's per-class lists, such as cat_train.txt, end each line in -1, 0 or 1.
        if "_" in listing.stem and all(line.split()[-1] in ("-1", "0", "1") for line in lines):
            continue
        if (home := folder.parent) not in indexes:
            indexes[home] = PathIndex(path for path in files if path.is_relative_to(home))
        splits[listing.stem.lower()].add(*_look_up(lines, indexes[home]), listing)
    return _with_training_split({name: s for name, s in splits.items() if s.files}, files)


def from_lists(root: Path, files: Sequence[Path]) -> Splits:
    """The splits that Darknet's lists of images, such as `train.txt`, define."""
    splits: Splits = defaultdict(Split)
    listings = [p for p in files if p.parent == root and p.suffix == ".txt" and split_name(p.stem)]
    index = PathIndex(files if listings else [])
    for listing in listings:
        with suppress(ValueError):  # it may be any text
            if (lines := read_lines(listing)) and all(is_image(Path(line)) for line in lines):
                splits[str(split_name(listing.stem))].add(*_look_up(lines, index), listing)
    return _with_training_split({name: s for name, s in splits.items() if s.files}, files)


def _look_up(lines: list[str], index: PathIndex) -> tuple[list[Path], list[str]]:
    found = {line: index.named(line)[0] for line in lines}
    files = [path for paths in found.values() for path in paths]
    return files, [line for line, paths in found.items() if not paths]


def from_names(root: Path, files: Sequence[Path], reader: AnnotationReader) -> Splits:
    """The splits that folders and files are named for, or that annotations state.

    A file that states each image's split belongs to all the splits that it names.
    """
    image_stems = {path.stem for path in files if is_image(path)}
    splits: Splits = defaultdict(Split)
    for path in files:
        names, suffix = list(path.parts[len(root.parts) : -1]), path.suffix.lower()
        stated: set[str] = set()
        if suffix in (".json", ".xml", *table.SUFFIXES) and path.stem not in image_stems:
            annotations = [] if suffix == ".json" else reader.peek(path)  # no JSON states any
            if not any(each.sidecar for each in annotations):
                names.append(path.stem)
            stated = {each.split for each in annotations if each.split}
        named = [*filter(None, map(split_name, names))][-1:]
        for name in named if named and len(stated) < 2 else stated:
            splits[name].files.append(path)
    return _with_training_split(dict(splits), files)


def _with_training_split(splits: Splits, files: Sequence[Path]) -> Splits:
    """Where only the held-out images have a folder or a list, the others are for training."""
    held_out = {path for split in splits.values() for path in split.files}
    if not set(splits) <= {"val", "test"} or not any(map(is_image, held_out)):
        return splits
    image_stems = {path.stem for path in files if is_image(path)}
    rest = [path for path in files if path.stem in image_stems and path not in held_out]
    return splits | {"train": Split(rest)} if any(map(is_image, rest)) else splits


def training_split(splits: Splits) -> str:
    """The name of the split that training reads by default, if it exists."""
    is_val_the_test = "test" not in splits and {"train", "val"} <= set(splits)
    return "trainval" if "trainval" in splits and not is_val_the_test else "train"


def choose_split(splits: Splits, split: str | None, held_out: bool, dataset: Path) -> str | None:
    """The name of the split to read, or None for everything."""
    if split is not None:
        for name in (split.lower(), split_name(split)):
            if name in splits:
                return _first_present(splits, [name])
        if split == EVERYTHING:
            return None
        raise ValueError(f"{dataset} has no split {split!r}; --split takes {_names(splits)}")

    if len(splits) < 2:
        return None
    preferred = ("test", "val") if held_out else (training_split(splits),)
    if not (usual := [name for name in preferred if name in splits]):
        raise ValueError(
            f"{dataset} has no {preferred[-1]} split; choose with --split {_names(splits)}"
        )
    name = _first_present(splits, usual)
    log.info(f"Reading the {name} split of {dataset}; --split takes {_names(splits)}")
    return name


def _first_present(splits: Splits, names: list[str]) -> str:
    *others, last = names
    for name in others:
        if splits[name].files:
            return name
        log.warning(f"{splits[name].missing[0].reason}, so there is no {name} split")
    if not splits[last].files:
        raise ValueError(f"{splits[last].missing[0].reason}; mend the path of the {last} split")
    return last


def _names(splits: Splits) -> str:
    return ", ".join([*sorted(name for name in splits if splits[name].files), EVERYTHING])
