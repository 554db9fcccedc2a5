"""The index of a collection, as users see it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Self

from subwindow._util.files import PathLike
from subwindow._util.parallel import keep_buffers
from subwindow.images import ImageLike
from subwindow.retrieval.build import update_index
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.landmarks import Features, as_features, recorded_features
from subwindow.retrieval.store import Store, is_index


class Index:
    """The located visual words of a collection, in which to find examples.

    Make one with `build`, or open one with `open`. Many threads may query it at once.

    Attributes
    ----------
    skipped : list of Path
        The files that the `build` which returned this index could not read.
    """

    def __init__(self, store: Store, features: Features, skipped: Sequence[Path] = ()) -> None:
        keep_buffers()
        self.store = store
        self.features = features
        self.skipped = list(skipped)

    @classmethod
    def build(
        cls,
        paths: PathLike | Iterable[PathLike],
        output: PathLike,
        *,
        features: str | Features | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Index images, or bring an index up to date.

        An update adds new and changed images, and drops those whose files are gone. If it is
        interrupted, the earlier index stays whole, and the next call resumes the work.

        Parameters
        ----------
        paths : path or iterable of paths
            Image files, and folders to walk.
        output : path
            The index file. A file there that is not an index is never overwritten.
        features : "sift", "dinov2" or an extractor, optional
            By default those that the index already has, and for a new one SIFT at keypoints.
        executor : concurrent.futures.Executor, optional
            Where to read the images; by default a thread for each core.
        """
        if Path(output).exists() and not is_index(Path(output)):
            raise ValueError(f"{output} exists and is not an index; choose another name")
        old = cls.open(output, features=features) if Path(output).exists() else None
        features = as_features(features or "sift") if old is None else old.features
        skipped = update_index(
            paths, output, None if old is None else old.store, features, executor
        )
        return cls(Store(output), features, skipped)

    @classmethod
    def open(cls, path: PathLike, *, features: str | Features | None = None) -> Self:
        """Map an index file into memory. Pass `features` if it was made with your own extractor."""
        store = Store(path)
        return cls(store, recorded_features(store.settings["extractor"], features, path))

    def __len__(self) -> int:
        return len(self.store)

    @property
    def paths(self) -> list[Path]:
        """The absolute paths of the images, in the order in which they were added."""
        return [self.store.image_path(image) for image in range(len(self))]

    def find(
        self,
        query: ImageLike,
        box: Sequence[float] | None = None,
        k: int = 10,
        *,
        rerank: bool = True,
    ) -> list[Hit]:
        """The `k` images that best match an example, best first, each with its box.

        Images that share no feature with the example are left out, so there may be fewer.

        Parameters
        ----------
        query : path, PIL image or array
        box : (x0, y0, x1, y1), optional
            The part of `query` to look for; by default all of it.
        k : int
        rerank : bool
            Whether to score the search's leading images again, by the matches that agree on one
            position, size and angle. Without it the results are the search's own, and each box
            holds just the matched features.
        """
        from subwindow.retrieval.query import find  # Building an index does not need Numba.

        return find(self.store, self.features, query, box, k, rerank)
