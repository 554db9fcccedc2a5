"""`subwindow index`: make a collection searchable."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from subwindow._util.cluster import connect


def index(
    paths: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    features: Literal["keypoints", "sift", "dinov2"] | None = None,
    detail: float | None = None,
    channels: str | None = None,
    scheduler: str | None = None,
) -> int:
    """Index images for `subwindow find`.

    Run it again to add new and changed images and drop deleted ones, or to resume after an
    interruption. The exit status is 1 if an image or a folder could not be read; the rest are
    indexed, and nothing is dropped for it.

    ```
    subwindow index archive/ -o archive.index
    subwindow index /shared/archive -o archive.index --scheduler tcp://head:8786
    ```

    Parameters
    ----------
    paths
        Image files, and folders to walk.
    output
        The index to make or update.
    features
        By default those that the index has, and for a new one SIFT at keypoints (`keypoints`, or
        `sift`), which finds a particular thing. `dinov2` ranks things of the same kind.
    detail
        From 0 to 4, and 1 by default. The index's size and the time to make it are in proportion.
        At 1 an object needs about 100 pixels a side. Four times the detail is twice the resolution.
    channels
        Up to three channels, counted from 1, or max, mean or min to flatten a z-stack, or both, as
        in max,1,3. The index remembers them.
    scheduler
        The address of a Dask scheduler, whose workers see the images at the same paths.
    """
    from subwindow.retrieval.index import Index

    with connect(scheduler) as executor:
        built = Index.build(
            paths, output, features=features, detail=detail, channels=channels, executor=executor
        )
    return 1 if built.skipped else 0
