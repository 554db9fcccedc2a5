"""The model file: a record of JSON, whose arrays are stored beside it under their paths.

docs/model-file.md gives the schema. A change to it, or to what a layer or a feature computes, needs
a new `VERSION` and a migration.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from subwindow._util.container import Arrays, Loaded, sha256
from subwindow._util.files import PathLike
from subwindow.detector.method import Method, Record
from subwindow.detector.plain import Plain
from subwindow.detector.voting import Voting

VERSION = 2
MODEL = Loaded("model", "subwindow.detector", VERSION, "subwindow train")
ARRAY = "$array"


def write_model(path: PathLike, record: Record) -> None:
    """Write a record atomically."""
    arrays: Arrays = {}
    MODEL.write(path, _set_arrays_aside(record, "model", arrays), arrays)


def read_model(path: PathLike) -> Record:
    """A file's record in today's schema, with its method ready to run."""
    version, tree, arrays = MODEL.read(path)
    try:
        record = _put_arrays_back(tree, arrays)
        if version == 1:
            from subwindow.detector.version1 import migrate

            record = migrate(record)
        return {**record, "method": _reader(record["method"]["kind"])(record["method"])}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise MODEL.damaged(path) from None


def fingerprint(record: Record) -> str:
    """A hash of everything that `write_model` would write."""
    arrays: Arrays = {}
    return sha256(_set_arrays_aside(record, "model", arrays), arrays)


def _reader(kind: str) -> Callable[[Record], Method]:
    readers: dict[str, Callable[[Record], Method]] = {
        "voting": Voting.from_record,
        "plain": Plain.from_record,
    }
    if kind not in readers:
        from subwindow.detector.version1 import READERS

        return READERS[kind]
    return readers[kind]


def _set_arrays_aside(value: Any, name: str, arrays: Arrays) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = np.ascontiguousarray(value)
        return {ARRAY: name}
    if isinstance(value, dict):
        return {key: _set_arrays_aside(v, f"{name}.{key}", arrays) for key, v in value.items()}
    if isinstance(value, list | tuple):
        return [_set_arrays_aside(each, f"{name}.{i}", arrays) for i, each in enumerate(value)]
    return value


def _put_arrays_back(tree: Any, arrays: Arrays) -> Any:
    if isinstance(tree, list):
        return tuple(_put_arrays_back(each, arrays) for each in tree)
    if not isinstance(tree, dict):
        return tree
    if ARRAY in tree:
        return arrays[tree[ARRAY]]
    return {key: _put_arrays_back(each, arrays) for key, each in tree.items()}
