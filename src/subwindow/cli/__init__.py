"""The command line: one thin module per command, imported only when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from importlib import import_module

from cyclopts import App

HELP = """The provably best bounding box, by Efficient Subwindow Search.

```
subwindow demo
subwindow train labelled/ -o model.safetensors
subwindow detect model.safetensors photos/ --pictures boxed/
```
"""
# Each has a module and a function of its name, but for Python's own `eval`.
COMMANDS = "demo", "box", "train", "detect", "eval", "index", "find", "ess"


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return the exit status. A command may return a status of its own."""
    if arguments is None:
        # Collections while Numba loads, and at exit, would be a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    logging.basicConfig(format="%(message)s", force=True)
    logging.getLogger("subwindow").setLevel(logging.INFO)
    # Pillow warns of large photographs and odd EXIF, both of which the image reader handles.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _app(arguments)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"error: {_sentence(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return int(status or 0)


def _app(arguments: list[str]) -> App:
    app = App(name="subwindow", help=HELP, result_action="return_value")
    named = [name for name in arguments[:1] if name in COMMANDS]
    for place, name in enumerate(named or COMMANDS):
        function = getattr(import_module(f"subwindow.cli.{name}"), name.replace("eval", "evaluate"))
        app.command(function, name=name, sort_key=place)
    return app


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or "out of memory"
