"""`subwindow demo`: train and detect on a photograph that needs no download."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from subwindow.cli.output import BoxPrinter

log = logging.getLogger(__name__)


def demo(*, output: Annotated[Path, Parameter(alias="-o")] = Path("demo.png")) -> None:
    """Learn coins from half of a photograph, find those in the other half, and draw them.

    ```
    subwindow demo
    subwindow demo -o coins.png
    ```

    Parameters
    ----------
    output
        The picture to write.
    """
    from subwindow.cli.coins import run_demo
    from subwindow.report.pictures import save_picture

    found, picture = run_demo()
    BoxPrinter().print("coins", found.xyxy, found.confidence, found.label)
    save_picture(picture, output)
    log.info(f"Wrote {output}: {len(found)} coins found, in red; the training boxes are blue")
