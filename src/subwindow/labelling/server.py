"""Serving the page for one folder, on this machine alone."""

import mimetypes
import os
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from subwindow.images.channels import Selection
from subwindow.labelling.api import Api
from subwindow.labelling.guard import HOST, Guard
from subwindow.labelling.pictures import Pictures
from subwindow.labelling.store import Store
from subwindow.labelling.workspace import Workspace

PATIENCE = 0.1  # seconds for which the page waits for the labels, so that most faults come first


class Server:
    """It listens from the start, and answers while `run` does.

    Attributes
    ----------
    guard : Guard
        Has the addresses.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        features: str | None = None,
        channels: str | None = None,
    ) -> None:
        self.pictures = pictures = Pictures(folder, str(Selection.parse(channels)) or None)
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{folder} is read-only, so labels could not be saved; label a copy")
        self._workspace = Workspace(Store(pictures, PATIENCE), features)
        mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise.
        self._socket = _listen(port)
        application = Api(self._workspace).application()
        self.guard = Guard(application, self._socket.getsockname()[1])
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                self.guard,
                http="h11",
                loop="asyncio",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
            )
        )

    def run(self) -> None:
        """Answer until Ctrl-C or `close`, or until the labels turn out to be unreadable."""
        reading = self._workspace.store.reading
        reading.add_done_callback(lambda done: self._stop() if done.exception() else None)
        with self._socket, suppress(KeyboardInterrupt):
            self._uvicorn.run([self._socket])
        if reading.done():
            reading.result()

    def close(self) -> None:
        """From another thread, have `run` return, and wait for the background work to end."""
        self._stop()
        self._workspace.close()

    def _stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise ValueError(f"--port must be from 0 to 65535, but got {port}")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise ValueError(f"cannot listen on port {port}: {reason}; choose another --port") from None
    # Connections inherit this. Without it, each answer's body would wait 40 ms for its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
