"""`subwindow label`: label a folder in the browser, with the detector's help."""

import logging
import os
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

log = logging.getLogger(__name__)


def label(
    folder: Path,
    /,
    *,
    port: int = 0,
    browser: Annotated[bool, Parameter(show_default=False)] = True,
    features: Literal["sift", "dinov2"] | None = None,
    channels: str | None = None,
) -> None:
    """Label a folder of pictures in the browser, train on it, and count what it holds.

    After a few boxes, the page suggests the rest. Every edit is saved at once, in
    subwindow-labels beside the pictures, where `train` reads it. Ctrl-C ends it.

    ```
    subwindow label micrographs/
    subwindow label micrographs/ --port 8000 --no-browser
    ```

    Parameters
    ----------
    folder
        The pictures, with any labels that they already have. Those files are never changed.
    port
        On 127.0.0.1; 0 takes any that is free.
    browser
        Whether to open the page, besides printing its address.
    features
        By default dinov2, which is downloaded once; sift needs no download.
    channels
        Up to three channels, counted from 1; max, mean or min to flatten a stack; or both: max,1,3.
    """
    from subwindow.labelling.server import Server

    sys.setswitchinterval(0.001)  # An answer takes the GIL many times, from threads that compute.
    server = Server(folder, port, features, channels)
    log.info(f"Labelling {len(server.pictures):,} pictures at this address; Ctrl-C ends it")
    print(server.guard.address, flush=True)
    if browser:  # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[server.guard.ticket], daemon=True).start()
    server.run()
    os._exit(0)  # All is saved, and a step of training could keep Ctrl-C waiting for a while.
