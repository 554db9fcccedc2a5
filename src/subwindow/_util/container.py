"""The files of models and indexes: safetensors, with a kind, a version, settings and a checksum.

A file holds only JSON and arrays, so reading one cannot run code.
"""

import hashlib
import json
import mmap
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file

from subwindow._util.files import PathLike, replacing

Arrays = dict[str, NDArray[Any]]
Metadata = dict[str, str]

TAG_WITHIN_BYTES = 2**16
DTYPES = {"BOOL": "?"} | {
    f"{letter.upper()}{8 * size}": f"<{letter}{size}" for letter in "uif" for size in (1, 2, 4, 8)
}


class Content(NamedTuple):
    """What a file holds. The settings are any JSON."""

    version: int
    settings: Any
    arrays: Arrays


@dataclass(frozen=True)
class Container(ABC):
    """A kind of file. Either it is `Loaded` whole, or it is `Mapped` and read in part.

    Attributes
    ----------
    noun : str
        What users call such a file.
    tag : str
        What marks it in its header.
    version : int
        The format that is written. Earlier ones are read too, for the caller to migrate.
    command : str
        The command that makes one.
    """

    noun: str
    tag: str
    version: int
    command: str

    def read(self, path: PathLike) -> Content:
        """The checked content of a file. One that is absent, foreign, damaged or newer raises."""
        if not Path(path).is_file():
            state = "is not a file" if Path(path).exists() else "does not exist"
            raise FileNotFoundError(
                f"no {self.noun} file: {path} {state}; `{self.command}` makes one"
            )
        if not self._has_tag(Path(path)):
            raise ValueError(
                f"{path} is damaged or is not a subwindow {self.noun}; `{self.command}` makes one"
            )
        try:
            metadata, layout, body = _split(self._bytes(Path(path)))
            if (version := self._version(metadata)) <= self.version:
                content = Content(version, self._settings(metadata), _views(layout, body))
                if version < 1 or self._metadata(content) != metadata:
                    raise ValueError("wrong checksum")
                return content
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise self.damaged(path) from None
        raise ValueError(
            f"{path} has {self.noun} format {version}, and this release reads up to "
            f"{self.version}; upgrade subwindow"
        )

    def write(self, path: PathLike, settings: Any, arrays: Arrays) -> None:
        """Write a file atomically. Only an earlier file of this kind is ever replaced."""
        with self.writing(path, settings, arrays):
            pass

    @contextmanager
    def writing(self, path: PathLike, settings: Any, arrays: Arrays) -> Iterator[Path]:
        """As `write`, but yield the written draft before it takes the place of `path`."""
        self.check_destination(path)
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        metadata = self._metadata(Content(self.version, settings, arrays))
        with replacing(path) as draft:
            try:
                save_file(arrays, draft, metadata)
            except SafetensorError as error:
                raise OSError(f"cannot write {path}: {error}") from None
            yield draft

    def check_destination(self, path: PathLike) -> None:
        """Raise unless `write` may write to `path`, so that no long work is done in vain."""
        path = Path(path)
        folder = next(
            (each for each in Path(os.path.realpath(path)).parents if each.exists()), path
        )
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OSError(f"cannot write {path}: {folder} is not a writable folder")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device; name a file for the {self.noun}")
        if path.exists() and path.stat().st_size and not self._has_tag(path):
            raise ValueError(
                f"{path} exists and is not a subwindow {self.noun}; choose another name"
            )

    def damaged(self, path: PathLike) -> ValueError:
        """The error to raise when a file contradicts itself."""
        return ValueError(
            f"{path} is damaged; copy it again, or delete it and run `{self.command}` again"
        )

    def _has_tag(self, path: Path) -> bool:
        """Whether a file begins as this kind does, whatever the state of the rest."""
        with path.open("rb") as file:
            start = file.read(TAG_WITHIN_BYTES)
        return start[8:9] == b"{" and f'"{self.tag}"'.encode() in start

    @abstractmethod
    def _bytes(self, path: Path) -> NDArray[np.uint8]: ...

    @abstractmethod
    def _metadata(self, content: Content) -> Metadata: ...

    @abstractmethod
    def _version(self, metadata: Metadata) -> int: ...

    @abstractmethod
    def _settings(self, metadata: Metadata) -> Any: ...


class Loaded(Container):
    """A file that is read and checked whole.

    Its metadata are one entry, under the tag, so the same content gives the same bytes.
    """

    def _bytes(self, path: Path) -> NDArray[np.uint8]:
        return np.fromfile(path, np.uint8)

    def _metadata(self, content: Content) -> Metadata:
        version, settings, arrays = content
        entry = {"version": version, "sha256": sha256(settings, arrays), self.noun: settings}
        return {self.tag: json.dumps(entry)}

    def _version(self, metadata: Metadata) -> int:
        return int(json.loads(metadata[self.tag])["version"])

    def _settings(self, metadata: Metadata) -> Any:
        return json.loads(metadata[self.tag])[self.noun]


@dataclass(frozen=True)
class Mapped(Container):
    """A file whose arrays are views of a memory map, which lasts as long as any of them.

    Attributes
    ----------
    bulk : frozenset of str
        The arrays that opening must not read. The caller checks each part when it reads it.
    """

    bulk: frozenset[str]

    def writable_arrays(self, draft: Path) -> Arrays:
        """The arrays of a draft, so that the bulk can be filled in without being held in memory."""
        _, layout, body = _split(self._bytes(draft, mmap.ACCESS_WRITE))
        return _views(layout, body)

    def _bytes(self, path: Path, access: int = mmap.ACCESS_READ) -> NDArray[np.uint8]:
        with path.open("rb" if access == mmap.ACCESS_READ else "r+b") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=access), np.uint8)

    def _metadata(self, content: Content) -> Metadata:
        checked = {name: array for name, array in content.arrays.items() if name not in self.bulk}
        crc = 0
        for part in _checked_bytes(content.settings, checked):
            crc = zlib.crc32(part, crc)
        return {
            "format": self.tag,
            "version": str(content.version),
            "settings": json.dumps(content.settings),
            "crc32": str(crc),
        }

    def _version(self, metadata: Metadata) -> int:
        return int(metadata["version"])

    def _settings(self, metadata: Metadata) -> Any:
        return json.loads(metadata["settings"])


def sha256(settings: Any, arrays: Arrays) -> str:
    """A hash of settings and arrays, the same in every process."""
    digest = hashlib.sha256()
    for part in _checked_bytes(settings, arrays):
        digest.update(part)
    return digest.hexdigest()


def _checked_bytes(settings: Any, arrays: Arrays) -> Iterator[bytes | memoryview]:
    yield json.dumps(settings).encode()
    for name, array in sorted(arrays.items()):
        yield f"{name} {array.dtype} {array.shape}".encode()
        yield array.ravel().data


def _split(file: NDArray[np.uint8]) -> tuple[Metadata, dict[str, Any], NDArray[np.uint8]]:
    """The metadata, the arrays' layout and their bytes. The format's own library would copy."""
    end = 8 + int.from_bytes(file[:8], "little")
    if end > len(file):
        raise ValueError("the header is cut short")
    layout = json.loads(file[8:end].tobytes())
    return layout.pop("__metadata__"), layout, file[end:]


def _views(layout: dict[str, Any], body: NDArray[np.uint8]) -> Arrays:
    return {
        name: body[slice(*spec["data_offsets"])].view(DTYPES[spec["dtype"]]).reshape(spec["shape"])
        for name, spec in layout.items()
    }
