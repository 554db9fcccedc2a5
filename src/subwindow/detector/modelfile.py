"""The model file: safetensors for the arrays, and JSON in its header for the rest.

Reading builds only the plain records listed in `PARTS`, so a file cannot run code. Their names and
fields are the format: a change to either, or to what they mean, needs a new `VERSION`.
"""

import hashlib
import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from subwindow._util.files import PathLike, replacing
from subwindow.detector.encoder import Encoder
from subwindow.detector.finisher import Finisher
from subwindow.detector.grid import Resolution
from subwindow.detector.likeness import Likeness
from subwindow.detector.plain import Plain, Svm
from subwindow.detector.voting import Voting
from subwindow.features import Vocabulary

VERSION = 1
KEY = "subwindow.detector"
PARTS = {
    part.__name__: part
    for part in (Encoder, Finisher, Likeness, Plain, Resolution, Svm, Vocabulary, Voting)
}

Arrays = dict[str, NDArray[Any]]


def write_model(path: PathLike, content: dict[str, Any]) -> None:
    """Write nested records, lists, dicts, numbers and arrays, atomically."""
    check_destination(path)
    arrays: Arrays = {}
    tree = _flatten(content, "model", arrays)
    header = {"version": VERSION, "sha256": _digest(tree, arrays), "model": tree}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {KEY: json.dumps(header)}))


def read_model(path: PathLike) -> dict[str, Any]:
    """What `write_model` wrote."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no model file {path}; `subwindow train` makes one")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[KEY])
            if header["version"] <= VERSION:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if _digest(header["model"], arrays) != header["sha256"]:
                    raise ValueError("wrong checksum")
                return dict(_rebuild(header["model"], arrays))
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(
            f"{path} is damaged or is not a subwindow model; copy it again, or train a new one"
        ) from None
    raise ValueError(
        f"{path} has model format {header['version']}, and this subwindow reads up to "
        f"{VERSION}; upgrade subwindow"
    )


def check_destination(path: PathLike) -> None:
    """Raise unless a model can be written to `path`, replacing at most an earlier model."""
    path = Path(path)
    folder = next((each for each in path.resolve().parents if each.exists()), path)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise OSError(f"cannot write {path}: {folder} is not a writable folder")
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file, such as model.safetensors")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if KEY.encode() not in file.read(64):
                raise ValueError(f"{path} exists and is not a subwindow model; choose another name")


def fingerprint(content: dict[str, Any]) -> str:
    """A hash of everything that `write_model` would write."""
    arrays: Arrays = {}
    return _digest(_flatten(content, "model", arrays), arrays)


def _flatten(value: Any, name: str, arrays: Arrays) -> Any:
    """`value` as JSON, with its arrays moved into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = np.ascontiguousarray(value)
        return {"$array": name}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return _flatten({"$part": type(value).__name__, **parts}, name, arrays)
    if isinstance(value, dict):
        return {key: _flatten(each, f"{name}.{key}", arrays) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_flatten(each, f"{name}.{i}", arrays) for i, each in enumerate(value)]
    return value


def _rebuild(tree: Any, arrays: Arrays) -> Any:
    if isinstance(tree, list):
        return tuple(_rebuild(each, arrays) for each in tree)
    if not isinstance(tree, dict):
        return tree
    if "$array" in tree:
        return arrays[tree["$array"]]
    parts = {key: _rebuild(each, arrays) for key, each in tree.items()}
    return PARTS[parts.pop("$part")](**parts) if "$part" in parts else parts


def _digest(tree: Any, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
