import subprocess
import sys

import pytest

from subwindow._util.journal import journal_for

KILLED = """
import os, pathlib, sys
from subwindow._util.journal import journal_for
with journal_for(sys.argv[1]) as journal:
    journal.start(b"basis")
    journal.put(pathlib.Path("a.png"), (1, 2), b"result")
    os._exit(9)
"""


@pytest.mark.parametrize(("basis", "expected"), [(b"basis", b"result"), (b"another", None)])
def test_a_result_survives_a_kill_while_its_file_and_basis_hold(
    tmp_path, monkeypatch, basis, expected
):
    monkeypatch.chdir(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, "out"], check=False).returncode == 9
    with journal_for("out") as journal:
        journal.start(basis)
        assert journal.get(tmp_path / "a.png", (1, 2)) == expected
        assert journal.get(tmp_path / "a.png", (1, 3)) is None
    assert not list(tmp_path.iterdir())


def test_two_runs_cannot_write_one_output(tmp_path):
    with (
        journal_for(tmp_path / "out"),
        pytest.raises(OSError, match="another run is writing it"),
        journal_for(tmp_path / "out"),
    ):
        pass


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"rubbish" * 100,
        lambda content: content[:6000],
        lambda content: content[:18] + b"\x12" + content[19:],
        lambda content: content[:8192] + b"\xff" * (len(content) - 8192),
        lambda content: content.replace(b"modified", b"modifier"),
        lambda content: content.replace(b"TABLE", b"T\xffBLE"),
    ],
)
def test_a_journal_that_cannot_be_read_is_started_afresh(tmp_path, caplog, damage):
    with pytest.raises(KeyboardInterrupt), journal_for(tmp_path / "out") as journal:
        journal.put(tmp_path / "one.png", (1, 2), b"first")
        raise KeyboardInterrupt
    file = tmp_path / ".out.unfinished"
    file.write_bytes(damage(file.read_bytes()))
    with journal_for(tmp_path / "out") as journal:
        assert journal.get(tmp_path / "one.png", (1, 2)) is None
        journal.put(tmp_path / "one.png", (1, 2), b"again")
        assert journal.get(tmp_path / "one.png", (1, 2)) == b"again"
    assert "unfinished is damaged, so this run starts afresh" in caplog.text
    assert not list(tmp_path.iterdir())


def test_a_run_that_fails_before_any_result_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), journal_for(tmp_path / "out"):
        raise KeyError
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        (b"first", b"firsu", [None, b"second"]),
        (b"one.png", b"onf.png", [None, b"second"]),
        (b"words", b"wordz", [None, None]),
    ],
)
def test_a_damaged_entry_is_absent(tmp_path, good, bad, expected):
    with pytest.raises(KeyboardInterrupt), journal_for(tmp_path / "out") as journal:
        journal.start(b"words")
        journal.put(tmp_path / "one.png", (1, 2), b"first")
        journal.put(tmp_path / "other.png", (1, 2), b"second")
        raise KeyboardInterrupt
    file = tmp_path / ".out.unfinished"
    file.write_bytes(file.read_bytes().replace(good, bad))
    with journal_for(tmp_path / "out") as journal:
        assert journal.basis in (b"words", None)
        journal.start(b"words")
        assert [journal.get(tmp_path / n, (1, 2)) for n in ("one.png", "other.png")] == expected
        assert journal.get(tmp_path / "onf.png", (1, 2)) is None
