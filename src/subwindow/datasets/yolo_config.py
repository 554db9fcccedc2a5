"""A YOLO dataset's YAML or list of names: its classes, and where its splits lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from subwindow._util.files import walk
from subwindow.datasets import label_studio
from subwindow.datasets.annotations import blaming
from subwindow.datasets.documents import read_json, read_lines, read_yaml
from subwindow.datasets.fields import class_name, number, split_name
from subwindow.images import is_image

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_SPLIT_KEYS = ("train", "val", "valid", "validation", "test")


@dataclass(frozen=True)
class Config:
    """A dataset's YAML, or the plain list of names that stands in for it."""

    path: Path
    names: dict[int, str]
    fields: dict[str, Any] = field(default_factory=dict)


def find_configs(files: Sequence[Path]) -> list[Config]:
    """The YAML files that describe a dataset, or failing those the lists of names."""
    documents = {path: read_yaml(path) for path in files if path.suffix.lower() in YAML_SUFFIXES}
    configs = [
        Config(path, _yaml_names(document.get("names") or [], path), document)
        for path, document in documents.items()
        if isinstance(document, dict) and ("names" in document or {"nc", "train"} <= set(document))
    ]
    return configs or [_from_list(path) for path in files if lists_names(path)]


def lists_names(path: Path) -> bool:
    """Whether a file is named as a list of classes."""
    return path.name.lower() in _NAME_LISTS or path.suffix.lower() == ".names"


def _yaml_names(names: Any, path: Path) -> dict[int, str]:
    with blaming(path):
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return dict(sorted((int(number(index)), class_name(name)) for index, name in pairs))


def _from_list(path: Path) -> Config:
    lines = read_lines(path)
    with blaming(path):
        names = list(map(class_name, lines))
    # Label Studio does not list its classes by number, but gives the numbers in its notes.
    notes = path.with_name("notes.json")
    if notes.is_file() and label_studio.has_written(document := read_json(notes)):
        with blaming(notes):
            numbered = _yaml_names({c["id"]: c["name"] for c in document["categories"]}, notes)
        if sorted(numbered.values()) == sorted(names):
            return Config(notes, numbered)
    return Config(path, dict(enumerate(names)))


def listed_files(config: Config) -> Iterator[tuple[str, list[Path], list[str]]]:
    """For each entry of a YAML: its split, its images and labels, and what it names in vain."""
    with blaming(config.path):
        entries = [
            (str(split_name(key)), entry)
            for key in _SPLIT_KEYS
            if (value := config.fields.get(key)) and value not in ("null", "~")
            for entry in (value if isinstance(value, list) else [value])
        ]
        root = _root(config, [entry for _, entry in entries])
        for split, entry in entries:
            yield split, *_files_at(entry, root)


def _root(config: Config, entries: list[str]) -> Path:
    """The folder that the entries start from.

    Ultralytics takes `path` from the working directory, or else from its folder of datasets.
    """
    home, path = config.path.parent, _as_path(config.fields.get("path", ""))
    roots = [home / path]
    if path.parts:
        roots += [path, "datasets" / path, home / "datasets" / path, home / "../datasets" / path]
        roots += [home / path.name]  # from another machine
    for root in [*roots, home]:
        if root.is_dir() and any((root / _as_path(entry)).exists() for entry in entries):
            return root
    return roots[0] if roots[0].is_dir() and any(_locate(e, roots[0]) for e in entries) else home


def _files_at(entry: str, root: Path) -> tuple[list[Path], list[str]]:
    place = _locate(entry, root)
    if place is None:
        return [], [entry]
    if place.resolve() == place.resolve().parent:
        raise ValueError(f"{entry!r} is a whole disk, not a folder of images")
    if place.is_dir():
        images = list(filter(is_image, walk(place)))
        # Every label is taken, so that one whose image is gone will be named.
        labels = _twin(place)
        texts = walk(labels) if labels.is_dir() else walk(place)
        files = _with_labels(images) + [path for path in texts if path.suffix.lower() == ".txt"]
        return (files, []) if images else ([], [entry])
    if is_image(place):
        return _with_labels([place]), []
    listed = {line: _locate(line, place.parent, root, Path()) for line in read_lines(place)}
    images = [path for path in listed.values() if path and is_image(path)]
    missing = [line for line, path in listed.items() if not (path and is_image(path))]
    return _with_labels(images), missing if listed else [entry]


def _as_path(written: str) -> Path:
    return Path(written.replace("\\", "/"))


def _locate(written: str, *bases: Path) -> Path | None:
    """A path as written, or else its longest ending under a base.

    That finds Roboflow's ``../train/images``, and the absolute paths of another machine.
    """
    path = _as_path(written)
    inward = [part for part in path.parts if part != ".."]
    guesses = [base / path for base in bases]
    guesses.insert(0 if ".." in path.parts else len(guesses), bases[0].joinpath(*inward))
    starts = range(1, len(inward))
    guesses += [base.joinpath(*inward[start:]) for start in starts for base in bases[:2]]
    # Matching on a bare "images" would take one split's folder for another's.
    return next((guess for guess in guesses if _keeps_split(path, guess) and guess.exists()), None)


def _keeps_split(written: Path, guess: Path) -> bool:
    named = [part for part in written.parts[-2:] if split_name(part)]
    return all(part in guess.parts for part in named)


def _twin(path: Path) -> Path:
    """The same path under `labels` in place of its last `images`."""
    before, found, after = f"/{path.as_posix()}/".rpartition("/images/")
    return Path(f"{before}/labels/{after}"[1:]) if found else path


def _with_labels(images: list[Path]) -> list[Path]:
    """YOLO keeps a label in the twin of its image's folder, or beside its image."""
    labels = []
    for image in images:
        beside = image.with_suffix(".txt")
        labels += [path for path in (_twin(beside), beside) if path.exists()][:1]
    return images + labels
