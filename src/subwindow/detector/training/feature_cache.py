"""The features of a folder's pictures, computed once while the weights that read them change."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow._util.parallel import ordered_map
from subwindow.detector.descriptors import Projection, extract
from subwindow.detector.layers import Array
from subwindow.detector.pyramid import Look, at_stride, pyramid
from subwindow.detector.resolution import Size, finest_cell, frame_side
from subwindow.detector.scale import Scale
from subwindow.detector.training.augmentation import Crop
from subwindow.detector.training.views import describe_view, projection_of
from subwindow.features import Extractor

PILOT_PICTURES = 6
CELLS_ACROSS = 30  # Of a picture, unless its objects need finer ones.
CACHED_CELLS = 100_000  # About 200 MB.


class FeatureCache:
    """Pictures and their pyramids, by key, for any number of threads."""

    def __init__(
        self,
        read: Callable[[Any], NDArray[np.uint8]],
        extractor: Extractor,
        keys: Sequence[Hashable],
    ) -> None:
        self.picture = lru_cache(2)(lambda key: Image.fromarray(read(key)))
        self.extractor = extractor
        self._pilots = list(keys[:: 1 + len(keys) // PILOT_PICTURES])
        self._lock, self._pilot_lock = threading.Lock(), threading.Lock()
        self._pyramids: dict[Hashable, tuple[Size, list[Look]]] = {}  # The latest last.
        self._projection: Projection | None = None

    def cell(self, size: Size, scale: Scale | None) -> float:
        """The side of the finest cell in a picture of this size."""
        frame = frame_side(size)
        return max(frame / _cells_across(scale), finest_cell(frame, self.extractor))

    def pyramid(
        self, key: Hashable, window: tuple[int, ...] | None, scale: Scale | None
    ) -> tuple[Size, list[Look]]:
        """A picture's size, and the pyramid of a window or of all of it."""
        name = key, window, _cells_across(scale)
        if (seen := self._pyramids.get(name)) is None:
            picture, projection = self.picture(key), self.projection(key)
            describe = partial(describe_view, extractor=self.extractor, projection=projection)
            part = np.array(window or (0, 0, *picture.size), float)
            seen = picture.size, pyramid(picture, self.cell(picture.size, scale), describe, part)
        with self._lock:
            self._pyramids.pop(name, None)
            while self._cached_cells() > CACHED_CELLS:
                del self._pyramids[next(iter(self._pyramids))]
            self._pyramids[name] = seen
        return seen

    def projection(self, first: Hashable) -> Projection:
        """The principal components of `first` and a few other pictures, fixed from then on."""
        with self._pilot_lock:
            if self._projection is None:
                self.picture(first)  # If this one is damaged, the caller must hear of it.
                rows = chain(*ordered_map(self._sample, dict.fromkeys([first, *self._pilots])))
                self._projection = projection_of(np.concatenate([*rows]), self.extractor)
            return self._projection

    def _sample(self, key: Hashable) -> list[Array]:
        """The extractor's own descriptors of two crops; none, of a damaged picture."""
        try:
            picture = self.picture(key)
        except ValueError:
            return []
        rng, cell = np.random.default_rng(0), self.cell(picture.size, None)
        crops = [Crop.random(picture.size, zoom * cell, None, 0, rng) for zoom in (1, 2)]
        pixels = (at_stride(crop.render(picture), self.extractor.stride) for crop in crops)
        return [np.concatenate(extract(self.extractor, each)) for each in pixels]

    def _cached_cells(self) -> int:
        return sum(looks[0].level.descriptors[..., 0].size for _, looks in self._pyramids.values())


def _cells_across(scale: Scale | None) -> int:
    """It goes by octaves, so that a new box seldom outdates the features."""
    octaves = np.log2(scale.frame / scale.cell / CELLS_ACROSS) if scale else 0
    return int(CELLS_ACROSS * 2 ** max(0, round(octaves)))
