import errno
import subprocess
import sys

import pytest

from subwindow._util.files import appending, read_text, refuse_overwrite, replacing, walk
from tests.labelling import write


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, fault):
    path = write(tmp_path / "out.txt", "earlier")
    with pytest.raises(type(fault)), replacing(path) as draft:
        draft.write_text("half")
        raise fault
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_killed_write_leaves_the_earlier_file(tmp_path):
    path = write(tmp_path / "out.txt", "earlier")
    script = (
        "import os, sys; from subwindow._util.files import replacing\n"
        "with replacing(sys.argv[1]) as draft: draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "earlier"
    assert list(walk(tmp_path)) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    real, link = write(tmp_path / "real", "earlier"), tmp_path / "link"
    real.chmod(0o640)
    link.symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("later")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("later", 0o640)


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(ValueError, match="is a folder"), replacing(tmp_path):
        pass


def test_an_input_is_recognised_under_another_name(tmp_path):
    source = write(tmp_path / "a" / "in.txt", "")
    refuse_overwrite(tmp_path / "new.txt", [source])
    with pytest.raises(ValueError, match="is also an input"):
        refuse_overwrite(tmp_path / "a" / ".." / "a" / "in.txt", [tmp_path / "absent", source])


def test_text_is_utf8_within_a_limit(tmp_path):
    path = write(tmp_path / "a.txt", "\ufeffкот")
    assert read_text(path) == "кот"
    with pytest.raises(ValueError, match="over the limit"):
        read_text(path, limit=4)
    path.write_text("кот", encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read_text(path)


def test_walking_survives_a_loop_of_links(tmp_path):
    path = write(tmp_path / "a" / "file", "")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert list(walk(tmp_path)) == [path]


@pytest.mark.parametrize("size", [2000, 200_000])
def test_a_write_that_runs_out_of_room_names_its_file(tmp_path, size):
    resource = pytest.importorskip("resource")
    path = write(tmp_path / "out.txt", "earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError) as failure, appending(path) as append:
            append("x" * size)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(failure.value) == f"cannot write {path}: File too large"
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
