import logging
import sys
import warnings
from pathlib import Path

import pytest

from subwindow.cli import main
from subwindow.cli.terminal import terminal

NAME = "кот\x1b[2J\x9b\r\n\u202e\udcff"
SHOWN = r"кот\x1b[2J\x9b\r\n\u202e\udcff"


@pytest.mark.filterwarnings("always")
def test_logs_and_warnings_are_lines_of_text(capsys):
    with terminal():
        logging.getLogger("subwindow.any").info("found %s", NAME)
        logging.getLogger("tifffile").warning(NAME)
        warnings.warn(NAME, stacklevel=1)
    assert capsys.readouterr().err == f"found {SHOWN}\n{SHOWN}\nwarning: {SHOWN}\n"


@pytest.mark.parametrize(("arguments", "status"), [(["ess", "5", "5", NAME, NAME], 1), ([NAME], 2)])
def test_errors_are_lines_of_text(capsys, arguments, status):
    assert main(arguments) == status
    error = capsys.readouterr().err
    assert SHOWN in error
    assert error.removesuffix("\n").isprintable()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_named(capsys, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert main(["--version"]) == 1
    assert capsys.readouterr().err.startswith("error: cannot write standard output: No space")
