"""The list of classes. It has a file of its own, as a new class has no box yet."""

from collections.abc import Iterable
from pathlib import Path

from subwindow._util.files import write_bytes
from subwindow.datasets.documents import read_lines
from subwindow.datasets.fields import class_name, normalised
from subwindow.report.text import printable


class ClassList:
    """Names in the order of their keys and colours, a line each, as `labelme --labels` reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.names: list[str] = []
        self.include(read_lines(path) if path.exists() else [])

    def include(self, names: Iterable[str]) -> None:
        """Add the classes of some boxes."""
        self.names = list(dict.fromkeys([*self.names, *names]))

    def spelling(self, typed: str) -> str:
        """A typed name, or the class that differs from it only in Unicode form."""
        name = class_name(typed)
        known = next((each for each in self.names if normalised(each) == normalised(name)), None)
        if known is None and printable(name) != name:
            raise ValueError(
                f"the class name {printable(name)} has a character that cannot be shown"
            )
        return known or name

    def replace(self, old: str | None, new: str | None) -> None:
        """Rename a class, or with None add or remove one, and save the list."""
        heir = None if new in self.names and new != old else new
        names = [heir if name == old else name for name in self.names]
        kept = list(dict.fromkeys(filter(None, [*names, new])))
        lines = "".join(f"{name}\n" for name in kept if printable(name) == name)
        write_bytes(self._path, lines.encode())
        self.names = kept
