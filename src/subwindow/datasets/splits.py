"""Which files belong to which split: by VOC's lists, YOLO's YAML, what files state, or names."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from subwindow._util.files import read_text, walk
from subwindow.datasets import cvat, table
from subwindow.datasets.annotations import MAX_MARKUP_BYTES, blaming
from subwindow.datasets.documents import read_xml
from subwindow.datasets.matching import split_name
from subwindow.datasets.yolo import Config
from subwindow.images import is_image

log = logging.getLogger(__name__)

EVERYTHING = "all"
Splits = dict[str, list[Path]]


def find_splits(root: Path, files: Sequence[Path], configs: Sequence[Config]) -> Splits:
    """The image and annotation files of each split that the dataset defines.

    A file that states each image's split belongs to all the splits that it names.
    """
    return _from_image_sets(files) or _from_yaml(configs) or _from_names(root, files)


def choose_split(splits: Splits, split: str | None, held_out: bool, dataset: Path) -> str | None:
    """The name of the split to read, or None for everything."""
    if split is None:
        preferred = ("test", "val") if held_out else ("trainval", "train")
        if len(splits) < 2:
            return None
        if not (usual := [name for name in preferred if name in splits]):
            raise ValueError(
                f"{dataset} has no {preferred[-1]} split; choose with --split {_names(splits)}"
            )
        log.info(f"Reading the {usual[0]} split of {dataset}; --split takes {_names(splits)}")
        return usual[0]
    for name in (split.lower(), split_name(split)):
        if name in splits:
            return name
    if split == EVERYTHING:
        return None
    raise ValueError(f"{dataset} has no split {split!r}; --split takes {_names(splits)}")


def _names(splits: Splits) -> str:
    return ", ".join([*sorted(splits), EVERYTHING])


def _lines(path: Path) -> list[str]:
    lines = read_text(path, MAX_MARKUP_BYTES).replace("\\", "/").splitlines()
    return [line.strip() for line in lines if line.strip()]


def _stem(line: str) -> str:
    path = Path(line)
    return path.stem if is_image(path) else path.name


def _from_image_sets(files: Sequence[Path]) -> Splits:
    splits: Splits = defaultdict(list)
    for listing in files:
        if listing.suffix.lower() != ".txt":
            continue
        folder = listing.parent.parent if listing.parent.name.lower() == "main" else listing.parent
        if folder.name.lower() != "imagesets":
            continue
        lines = _lines(listing)
        # VOC's per-class lists, such as cat_train.txt, end each line in -1, 0 or 1.
        if "_" in listing.stem and all(line.split()[-1] in ("-1", "0", "1") for line in lines):
            continue
        stems, home = set(map(_stem, lines)), folder.parent.parts
        splits[listing.stem.lower()] += [
            path for path in files if path.stem in stems and path.parts[: len(home)] == home
        ]
    return {name: members for name, members in splits.items() if members}


def _from_yaml(configs: Sequence[Config]) -> Splits:
    splits: Splits = defaultdict(list)
    for config in configs:
        for name in ("train", "val", "test"):
            entries = config.fields.get(name) or []
            with blaming(config.path):
                home = config.path.parent
                bases = [home / config.fields.get("path", ""), home]
                for entry in entries if isinstance(entries, list) else [entries]:
                    splits[name] += _with_labels(_images_at(entry, bases))
    return {name: list(dict.fromkeys(members)) for name, members in splits.items() if members}


def _locate(written: str, bases: Sequence[Path]) -> Path | None:
    """A path as written, or else its longest ending under the last base.

    That finds Roboflow's ``../train/images``, and the absolute paths of another machine.
    """
    path = Path(written.replace("\\", "/"))
    inward = [part for part in path.parts if part != ".."]
    guesses = [base / path for base in bases]
    guesses.insert(0 if ".." in path.parts else len(guesses), bases[-1].joinpath(*inward))
    guesses += [bases[-1].joinpath(*inward[start:]) for start in range(1, len(inward))]
    # Matching on a bare "images" would take one split's folder for another's.
    return next((guess for guess in guesses if _keeps_split(path, guess) and guess.exists()), None)


def _keeps_split(written: Path, guess: Path) -> bool:
    named = [part for part in written.parts[-2:] if split_name(part)]
    return all(part in guess.parts for part in named)


def _images_at(entry: str, bases: Sequence[Path]) -> list[Path]:
    place = _locate(entry, bases)
    if place is None:
        return []
    if place.resolve() == place.resolve().parent:
        raise ValueError(f"{entry!r} is a whole disk, not a folder of images")
    if place.is_dir():
        return list(filter(is_image, walk(place)))
    listed = (_locate(line, [place.parent, *bases]) for line in _lines(place))
    return [path for path in listed if path and is_image(path)]


def _with_labels(images: list[Path]) -> list[Path]:
    """YOLO keeps a label under `labels` in place of the last `images`, or beside its image."""
    labels = []
    for image in images:
        beside = image.with_suffix(".txt")
        before, found, after = f"/{beside.as_posix()}".rpartition("/images/")
        twin = Path(f"{before}/labels/{after}"[1:]) if found else beside
        labels += [path for path in (twin, beside) if path.exists()][:1]
    return images + labels


def _from_names(root: Path, files: Sequence[Path]) -> Splits:
    image_stems = {path.stem for path in files if is_image(path)}
    splits: Splits = defaultdict(list)
    for path in files:
        names = list(path.parts[len(root.parts) : -1])
        if path.suffix.lower() in (".json", *table.SUFFIXES) and path.stem not in image_stems:
            names.append(path.stem)
        named = [*filter(None, map(split_name, names))][-1:]
        stated = _stated_splits(path)
        for split in named if named and len(stated) < 2 else stated:
            splits[split].append(path)
    return _with_training_split(dict(splits), [path for path in files if path.stem in image_stems])


def _with_training_split(splits: Splits, files: Sequence[Path]) -> Splits:
    """Where only the held-out images have a folder, the others are for training."""
    held_out = {path for members in splits.values() for path in members}
    if {"train", "trainval"} & set(splits) or not any(map(is_image, held_out)):
        return splits
    rest = [path for path in files if path not in held_out]
    return splits | {"train": rest} if any(map(is_image, rest)) else splits


def _stated_splits(path: Path) -> set[str]:
    if path.name.lower() == "annotations.xml":
        return cvat.splits(read_xml(path))
    return table.splits(path) if path.suffix.lower() in table.SUFFIXES else set()
