"""The index of a collection, as users see it."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

from subwindow._util.files import PathLike
from subwindow._util.parallel import keep_buffers
from subwindow.features import Keypoints, Sift
from subwindow.features.extractor import BUILT_IN, AnyExtractor, any_extractor, describe_extractor
from subwindow.images import ImageLike
from subwindow.retrieval.build import update_index
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.store import INDEX, Store


class Index:
    """The located visual words of a collection, in which to find examples.

    Make one with `build`, or open one with `open`. Many threads may query it at once.

    Attributes
    ----------
    skipped : list of Path
        The files that the `build` which returned this index could not read.
    """

    def __init__(self, store: Store, features: AnyExtractor, skipped: Sequence[Path] = ()) -> None:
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
        features: str | AnyExtractor | None = None,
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
        features : "keypoints", "dinov2" or an extractor, optional
            By default those that the index already has, and for a new one SIFT at keypoints,
            which "sift" names too.
        executor : concurrent.futures.Executor, optional
            Where to read the images; by default a thread for each core.
        """
        INDEX.check_destination(output)
        old = cls.open(output, features=features) if Path(output).exists() else None
        features = _chosen(features or Keypoints.name) if old is None else old.features
        skipped = update_index(
            paths, output, None if old is None else old.store, features, executor
        )
        return cls(Store(output), features, skipped)

    @classmethod
    def open(cls, path: PathLike, *, features: str | AnyExtractor | None = None) -> Self:
        """Map an index file into memory. Pass `features` if it was made with your own extractor."""
        store = Store(path)
        return cls(store, _recorded(store.settings["extractor"], features, path))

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


def _chosen(features: str | AnyExtractor) -> AnyExtractor:
    """The extractor that a user means. To find a particular thing, SIFT is taken at keypoints."""
    return any_extractor(Keypoints.name if features == Sift.name else features)


def _recorded(
    description: dict[str, Any], given: str | AnyExtractor | None, index: PathLike
) -> AnyExtractor:
    """The extractor with which an index was made. Any that the user names has to be that one."""
    name = description["features"]
    asked = None if given is None else _chosen(given)
    recorded = any_extractor(**description) if name in BUILT_IN else asked
    if recorded is None:
        raise ValueError(f"{index} was made with the extractor {name!r}; pass it as `features`")
    # A name alone stands for whatever settings the index has.
    if asked and (asked.name != name or not (isinstance(given, str) or _alike(asked, recorded))):
        raise ValueError(f"{index} holds other features, {description}; make a new index")
    return recorded


def _alike(first: AnyExtractor, second: AnyExtractor) -> bool:
    """Compared as JSON, which has made lists of one's tuples."""
    return json.dumps(describe_extractor(first)) == json.dumps(describe_extractor(second))
