import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching

from subwindow._util.jit import kernel
from subwindow.cli import COMMANDS, main

PROGRAM = Path(sys.executable).with_name("subwindow")


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_has_an_example(command, capsys):
    assert main([*command, "--help"]) == 0
    assert capsys.readouterr().out.count(" ".join(["subwindow", *command])) >= 2


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == version("subwindow")


def test_a_usage_error_exits_with_2_and_without_colour():
    run = subprocess.run([PROGRAM, "frob"], capture_output=True, env=os.environ | {"NO_COLOR": "1"})
    assert (run.returncode, run.stdout) == (2, b"")
    assert b"frob" in run.stderr
    assert b"\x1b" not in run.stderr


def test_a_missing_file_exits_with_1(capsys):
    assert main(["ess", "5", "5", "absent.weight", "absent.clst"]) == 1
    assert capsys.readouterr().err == "error: absent.weight: No such file or directory\n"


def test_an_empty_argument_is_not_the_working_directory(tmp_path, capsys):
    assert main(["index", "", "-o", str(tmp_path / "a.index")]) == 1
    assert "an argument is empty" in capsys.readouterr().err


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    np.save(tmp_path / "map.npy", np.eye(20) - 0.5)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, "box", tmp_path / "map.npy", "--json"], **pipes) as child:
        child.stdout.close()
        assert b"Error" not in child.stderr.read()
        assert child.wait() == 141


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    def double(value):
        return 2 * value

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(double)(21) == 42
