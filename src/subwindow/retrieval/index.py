"""The index of a collection, as users see it."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from subwindow._util.files import PathLike
from subwindow._util.journal import journal_for
from subwindow._util.threads import serial_libraries
from subwindow.features import Keypoints, Sift
from subwindow.features.extractor import BUILT_IN, AnyExtractor, any_extractor, describe_extractor
from subwindow.images import Channels, ImageLike, find_images
from subwindow.images.channels import Selection
from subwindow.retrieval.backdrop import read_on_backdrop
from subwindow.retrieval.build import update_index
from subwindow.retrieval.describing import Describer, describer_for
from subwindow.retrieval.hit import Hit
from subwindow.retrieval.places import Places
from subwindow.retrieval.store import INDEX, Store


class Index:
    """The located visual words of a collection, in which to find examples.

    Make one with `build`, or open one with `open`. Many threads may query it at once. It
    follows the updates that its own process makes; open it again to see another's.

    Attributes
    ----------
    skipped : list of Path
        The files and folders that the `build` which returned this index could not read.
    """

    def __init__(self, store: Store, describer: Describer, skipped: Sequence[Path] = ()) -> None:
        self.store = store
        self.describer = describer
        self.skipped = list(skipped)

    @classmethod
    def build(
        cls,
        paths: PathLike | Iterable[PathLike],
        output: PathLike,
        *,
        features: str | AnyExtractor | None = None,
        detail: float | None = None,
        channels: Channels | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Index images, or bring an index up to date.

        An update adds new and changed images, and drops deleted ones; those in an absent or
        unreadable folder stay. If it is interrupted, the earlier index stays whole, and the next
        call resumes the work.

        Parameters
        ----------
        paths : path or iterable of paths
            Image files, and folders to walk. One that is absent or holds no image is an error.
        output : path
            The index file. A file there that is not an index is never overwritten.
        features : "keypoints", "dinov2" or an extractor, optional
            By default those that the index already has, and for a new one SIFT at keypoints,
            which "sift" names too.
        detail : float, optional
            From 0 to 4, for keypoints; by default the index's, and for a new one 1. The size of the
            index and the time to make it are in proportion, and more finds smaller objects.
        channels : str, int or sequence, optional
            As for `read_image`. The index remembers them, for updates and queries.
        executor : concurrent.futures.Executor, optional
            Where to read the images; by default a thread for each core.
        """
        INDEX.check_destination(output)
        found = find_images(paths)
        with journal_for(output) as journal:  # It also keeps other runs from this index.
            if Path(output).exists():
                old = Store(output)
                describer = _recorded(old, features, channels)
                if _in_detail(describer.extractor, detail) != describer.extractor:
                    raise ValueError(
                        f"{output} has another detail than {detail:g}; make a new index"
                    )
            else:
                old = None
                extractor = _in_detail(_chosen(features or Keypoints.name), detail)
                describer = describer_for(extractor, _spelled(channels))
            skipped = update_index(found, output, old, describer, executor, journal)
        return cls(Store(output), describer, skipped)

    @classmethod
    def open(cls, path: PathLike, *, features: str | AnyExtractor | None = None) -> Self:
        """Map an index file into memory. Pass `features` if it was made with your own extractor."""
        store = Store(path)
        return cls(store, _recorded(store, features))

    def __len__(self) -> int:
        with self.store.reading():
            return len(self.store)

    @property
    def features(self) -> AnyExtractor:
        """The extractor with which the index was made."""
        return self.describer.extractor

    @property
    def paths(self) -> list[Path]:
        """The absolute paths of the images, in the order in which they were added."""
        with self.store.reading():
            return Places(self.store).all()

    def find(
        self,
        query: ImageLike | Sequence[ImageLike],
        box: Sequence[float] | Sequence[Sequence[float] | None] | None = None,
        k: int = 10,
        *,
        rerank: bool = True,
        channels: Channels | None = None,
    ) -> list[Hit]:
        """The `k` images that best match an example, best first, each with a box for every copy.

        This is a ranking: once the true images run out, `doubtful` ones fill it. Images that share
        no feature with the example are left out, so there may be fewer than `k`. So are those
        whose files have changed or vanished since they were indexed.

        Parameters
        ----------
        query : path, PIL image or array, or a list of them
            Several are examples of one thing, and an image may match any of them.
        box : (x0, y0, x1, y1), or a list with a box or None for each example, optional
            The part of `query` to look for; by default all of it.
        k : int
        rerank : bool
            Whether to compare the example with the leading images, and to look again with the
            features of the best. Without it only the example's own matches count, and each box
            holds just those.
        channels : str, int or sequence, optional
            Those of `query` to look at; by default the index's.
        """
        # Building an index does not need Numba.
        from subwindow.retrieval.example import Example, crop, paired
        from subwindow.retrieval.query import Query

        if k < 1:
            raise ValueError(f"k must be at least 1, but got {k}")
        channels = self.describer.channels if channels is None else channels
        with serial_libraries():
            examples = [
                Example(crop(read_on_backdrop(picture, channels), part), self.describer)
                for picture, part in paired(query, box)
            ]
            with self.store.reading():
                return Query(self.store, self.describer, examples, rerank).hits(k)


def _chosen(features: str | AnyExtractor) -> AnyExtractor:
    """The extractor that a user means. To find a particular thing, SIFT is taken at keypoints."""
    return any_extractor(Keypoints.name if features == Sift.name else features)


def _in_detail(extractor: AnyExtractor, detail: float | None) -> AnyExtractor:
    if detail is None:
        return extractor
    if not isinstance(extractor, Keypoints):
        raise ValueError(f"only keypoints have a detail to choose, and not {extractor.name}")
    return replace(extractor, detail=detail)


def _spelled(channels: Channels | None) -> str | None:
    """The one way to write a choice of channels."""
    return str(Selection.parse(channels)) or None


def _recorded(
    store: Store, features: str | AnyExtractor | None, channels: Channels | None = None
) -> Describer:
    """How an index was made. Whatever the user asks for has to agree with that."""
    with store.reading():
        settings = store.settings
    recorded = settings.get("channels")
    if channels is not None and _spelled(channels) != recorded:
        raise ValueError(
            f"{store.path} was made with {f'channels {recorded}' if recorded else 'all channels'}; "
            f"make a new index for {_spelled(channels)}"
        )
    return describer_for(_recorded_extractor(settings["extractor"], features, store.path), recorded)


def _recorded_extractor(
    description: dict[str, Any], given: str | AnyExtractor | None, index: PathLike
) -> AnyExtractor:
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
