"""The model file: safetensors for the arrays, and JSON in its header for the rest.

Reading builds only the plain records listed in `PARTS`, so a file cannot run code. Their names and
fields are the format: a change to either, or to what they mean, needs a new `VERSION`.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from subwindow._util.container import Arrays, Loaded, sha256
from subwindow._util.files import PathLike
from subwindow.detector.encoder import Encoder
from subwindow.detector.finisher import Finisher
from subwindow.detector.grid import Resolution
from subwindow.detector.likeness import Likeness
from subwindow.detector.plain import Plain, Svm
from subwindow.detector.voting import Voting
from subwindow.features import Vocabulary

VERSION = 2
MODEL = Loaded("model", "subwindow.detector", VERSION, "subwindow train")
PARTS = {
    part.__name__: part
    for part in (Encoder, Finisher, Likeness, Plain, Resolution, Svm, Vocabulary, Voting)
}

check_destination = MODEL.check_destination


def write_model(path: PathLike, content: dict[str, Any]) -> None:
    """Write nested records, lists, dicts, numbers and arrays, atomically."""
    arrays: Arrays = {}
    MODEL.write(path, _flatten(content, "model", arrays), arrays)


def read_model(path: PathLike) -> dict[str, Any]:
    """What `write_model` wrote."""
    _, tree, arrays = MODEL.read(path)
    try:
        return dict(_rebuild(tree, arrays))
    except (ValueError, KeyError, TypeError, RecursionError):
        raise MODEL.damaged(path) from None


def fingerprint(content: dict[str, Any]) -> str:
    """A hash of everything that `write_model` would write."""
    arrays: Arrays = {}
    return sha256(_flatten(content, "model", arrays), arrays)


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
