"""Which photograph each map in a file belongs to."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)


class Photographs:
    """Pairs a map with its namesake, and a stack with all of them in the order of their names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = sorted(paths)
        self._named = defaultdict(list)
        for path in self._paths:
            self._named[path.stem].append(path)
            self._named[path.name].append(path)

    def of(self, path: Path, count: int) -> list[Path]:
        """The photograph of each of the `count` maps in a file."""
        namesakes = self._named.get(path.stem, [])
        if len(namesakes) > 1:
            raise ValueError(f"{path} could be the map of {namesakes[0]} or of {namesakes[1]}")
        if namesakes:
            return namesakes * count
        if count == 1:
            raise ValueError(f"{path} is not named after one of the photographs")
        if count != len(self._paths):
            raise ValueError(
                f"{path} holds {count} maps, but there are {len(self._paths)} photographs; "
                "save each map under its photograph's name"
            )
        log.info(f"{path}: its maps take the photographs in order, from {self._paths[0].name}")
        return self._paths
