"""The command line: one thin module per command, imported only when it runs."""

import atexit
import gc
import logging
import sys
from importlib import import_module

from cyclopts import App, CycloptsError

from subwindow.cli.terminal import terminal

HELP = """The provably best bounding box, by Efficient Subwindow Search.

```
subwindow demo
subwindow train labelled/ -o model.safetensors
subwindow detect model.safetensors photos/ --pictures boxed/
```
"""
# Each command's module has its name, and this function.
COMMANDS = {
    "demo": "demo",
    "box": "box",
    "label": "label",
    "train": "train",
    "detect": "detect",
    "eval": "evaluate",
    "index": "index",
    "find": "find",
    "ess": "ess",
}

log = logging.getLogger(__name__)


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return the exit status. A command may return a status of its own."""
    if arguments is None:
        _tune_process()
        arguments = sys.argv[1:]
    with terminal():
        try:
            if "" in arguments:  # As a path, it would be the working directory.
                raise ValueError("an argument is empty; is a variable of the shell not set?")
            status = _app(arguments)(arguments, print_error=False, exit_on_error=False)
            sys.stdout.flush()
        except CycloptsError as error:
            log.error("error: %s", error)
            return 2
        except BrokenPipeError:
            return 141
        except (ValueError, OSError, ImportError, MemoryError) as error:
            log.error("error: %s", _sentence(error))
            return 1
        except KeyboardInterrupt:
            return 130
    return int(status or 0)


def _tune_process() -> None:
    """Settings that only the owner of a process may choose."""
    # Collections while Numba loads, and at exit, would be a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc returns each image-sized buffer to the system, and faults in a new one, unless it has
    # once freed a larger one. That would be a seventh of the time of SIFT detection.
    bytes(30 * 2**20)


def _app(arguments: list[str]) -> App:
    app = App(name="subwindow", help=HELP, result_action="return_value")
    named = [name for name in arguments[:1] if name in COMMANDS]
    for place, name in enumerate(named or COMMANDS):
        function = getattr(import_module(f"subwindow.cli.{name}"), COMMANDS[name])
        app.command(function, name=name, sort_key=place)
    return app


def _sentence(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or "out of memory"
