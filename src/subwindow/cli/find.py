"""`subwindow find`: the images that contain an example."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from subwindow._util.files import refuse_overwrite
from subwindow.cli.options import Flag
from subwindow.cli.output import BoxPrinter

log = logging.getLogger(__name__)


def find(
    index: Path,
    queries: list[Path],
    /,
    *,
    box: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, negative=())] = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    ranking: Flag = False,
    channels: str | None = None,
    json: Flag = False,
    sheet: Path | None = None,
) -> None:
    """Find the images that contain an example, best first, with a box for every copy.

    Only verified matches are shown, which score at least 0.6.

    ```
    subwindow find archive.index logo.png
    subwindow find archive.index logo.png old-logo.png --ranking
    subwindow find archive.index photo.jpg --box 120,80,310,240 -k 20 --sheet found.jpg
    ```

    Parameters
    ----------
    index
        A file made by `subwindow index`.
    queries
        One or more pictures of the thing to find.
    box
        X0,Y0,X1,Y1: the part of the picture to look for, in pixels. Repeat it for each picture.
    k
        The most images to list.
    ranking
        Fill the list with the best of the doubtful matches, which may be chance resemblances.
    channels
        The channels of the pictures to look at, as for `subwindow index`; by default the index's.
    json
        Print a line of JSON for each image, not a table.
    sheet
        Draw the results on a contact sheet in this image file.
    """
    from subwindow.report.pictures import save_picture
    from subwindow.report.sheet import contact_sheet
    from subwindow.retrieval.index import Index

    opened = Index.open(index)
    ranked = opened.find(queries, [*map(_corners, box)] if box else None, k, channels=channels)
    hits = [hit for hit in ranked if ranking or not hit.doubtful]
    if sheet:
        refuse_overwrite(sheet, [index, *queries, *opened.paths])
        save_picture(contact_sheet(hits), sheet)
    printer = BoxPrinter(json)
    for hit in hits:
        printer.print(hit.path, hit.boxes, hit.scores, doubtful=hit.doubtful)
    doubtful = sum(hit.doubtful for hit in ranked)
    if doubtful == len(ranked):
        hint = "; --ranking lists the nearest" if len(hits) < len(ranked) else ""
        log.info("no match: none of the %d images is verified to hold it%s", len(opened), hint)
    elif ranking and doubtful:
        log.info("%d of these %d score no more than chance resemblances do", doubtful, len(hits))
    elif not doubtful and len(hits) == k:
        log.info("there may be more than these %d; raise -k", k)


def _corners(text: str) -> list[float]:
    try:
        x0, y0, x1, y1 = map(float, text.split(","))
    except ValueError:
        raise ValueError(f"--box must be four numbers X0,Y0,X1,Y1, but got {text!r}") from None
    return [x0, y0, x1, y1]
