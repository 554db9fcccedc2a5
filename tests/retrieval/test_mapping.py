"""Windows neither replaces nor deletes a file that is mapped."""

import errno
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from subwindow import Index
from subwindow.retrieval.encoding import Encoding
from tests.photographs import texture, write_textures

MAPS = Path("/proc/self/maps")


@pytest.fixture(autouse=True)
def as_on_windows(monkeypatch):
    def refusing(call):
        def wrapper(*paths, **options):
            if MAPS.exists() and any(f"{path}\n" in MAPS.read_text() for path in paths):
                raise PermissionError(errno.EACCES, "the file is mapped", str(paths[0]))
            return call(*paths, **options)

        return wrapper

    for name in "replace", "unlink":
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.fixture
def index(tmp_path):
    """Open, with a third image waiting beside it."""
    index = Index.build(write_textures(tmp_path, range(2)), tmp_path / "i")
    write_textures(tmp_path, [2])
    return index


def test_an_index_that_is_open_is_updated_and_follows(tmp_path, index):
    other, hits = Index.open(tmp_path / "i"), index.find(texture(0))
    Index.build(tmp_path, tmp_path / "i")
    for each in index, other, pickle.loads(pickle.dumps(index)):
        assert [each.find(texture(seed))[0].path for seed in (0, 2)] == [
            hits[0].path,
            each.paths[2],
        ]


def test_queries_go_on_during_updates(tmp_path, index):
    done = threading.Event()

    def query():
        names = {index.find(texture(1))[0].path.name}
        while not done.is_set():
            names.add(index.find(texture(1))[0].path.name)
        return names

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(query) for _ in range(2)]
        try:
            for seed in range(3, 6):
                Index.build(write_textures(tmp_path, [seed]), tmp_path / "i")
        finally:
            done.set()
    assert [job.result() for job in jobs] == [{"01.png"}] * 2
    assert len(index) == 5


def test_a_run_that_stops_while_it_fills_the_draft_leaves_none(tmp_path, index, monkeypatch):
    run_of = Encoding.run_of

    def interrupted(*arguments):
        if any(tmp_path.glob(".draft*")):
            raise KeyboardInterrupt
        return run_of(*arguments)

    monkeypatch.setattr(Encoding, "run_of", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Index.build(tmp_path, tmp_path / "i")
    assert not any(tmp_path.glob(".draft*"))


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_failed_write_names_the_index_and_leaves_it_open(tmp_path, index, monkeypatch, call):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, call, fail)
    with pytest.raises(OSError, match=r"^cannot write \S+i: No space"):
        Index.build(tmp_path, tmp_path / "i")
    assert (len(index), index.find(texture(1))[0].path.name) == (2, "01.png")
