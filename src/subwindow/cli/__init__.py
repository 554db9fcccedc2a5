"""The command line: one thin module per command, imported only when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings

from cyclopts import App

COMMANDS = {
    "demo": "demo:demo",
    "box": "box:box",
    "train": "train:train",
    "detect": "detect:detect",
    "eval": "eval:evaluate",
    "index": "index:index",
    "find": "find:find",
    "ess": "ess:ess",
}


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return the exit status. A command may return a status of its own."""
    if arguments is None:
        # Collections while Numba loads, and at exit, would be a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    app = App(name="subwindow", result_action="return_value")
    for name, target in COMMANDS.items():
        app.command(f"subwindow.cli.{target}", name=name)
    logging.basicConfig(format="%(message)s", force=True)
    logging.getLogger("subwindow").setLevel(logging.INFO)
    # Pillow warns of large photographs and odd EXIF, both of which the image reader handles.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return int(status or 0)
