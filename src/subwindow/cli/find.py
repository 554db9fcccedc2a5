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
    query: Path,
    /,
    *,
    box: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    channels: str | None = None,
    json: Flag = False,
    sheet: Path | None = None,
) -> None:
    """Find the images that contain an example, best first, each with its box.

    The score counts the features that agree on the box, by how closely they match.

    ```
    subwindow find archive.index logo.png
    subwindow find archive.index photo.jpg --box 120,80,310,240 -k 20 --sheet found.jpg
    ```

    Parameters
    ----------
    index
        A file made by `subwindow index`.
    query
        A picture of the thing to find.
    box
        X0,Y0,X1,Y1: the part of the picture to look for, in pixels.
    k
        The most images to list.
    channels
        The channels of the picture to look at, as for `subwindow index`; by default the index's.
    json
        Print a line of JSON for each image, not a table.
    sheet
        Draw the results on a contact sheet in this image file.
    """
    from subwindow.report.pictures import save_picture
    from subwindow.report.sheet import contact_sheet
    from subwindow.retrieval.index import Index

    opened = Index.open(index)
    hits = opened.find(query, None if box is None else _corners(box), k, channels=channels)
    if sheet:
        refuse_overwrite(sheet, [index, query, *opened.paths])
        save_picture(contact_sheet(hits), sheet)
    printer = BoxPrinter(json)
    for hit in hits:
        printer.print(hit.path, hit.box, hit.score, doubtful=hit.doubtful)
    if not hits:
        log.info("no image shares a feature with %s", query)
    elif doubtful := sum(hit.doubtful for hit in hits):
        log.info("%d of these %d score no more than chance resemblances do", doubtful, len(hits))


def _corners(text: str) -> list[float]:
    try:
        x0, y0, x1, y1 = map(float, text.split(","))
    except ValueError:
        raise ValueError(f"--box must be four numbers X0,Y0,X1,Y1, but got {text!r}") from None
    return [x0, y0, x1, y1]
