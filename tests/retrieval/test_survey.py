"""Only a deletion drops an image from an index, and each image is there once."""

import errno
import os
import shutil

import pytest

from subwindow import Index, contact_sheet
from subwindow.retrieval import describing
from tests.photographs import texture, write_textures


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Of the index `i`: two images in each of a/, a/sub/ and b/."""
    monkeypatch.chdir(tmp_path)
    seeds = {"a": (0, 1), "a/sub": (2, 3), "b": (4, 5)}
    for folder in seeds:
        write_textures(tmp_path / folder, seeds[folder])
    return Index.build(["a", "b"], "i").paths


def assert_all_found(paths):
    index = Index.open("i")
    assert [index.find(texture(int(path.stem)), k=1)[0].path for path in paths] == paths


def fail_under(monkeypatch, folder, code):
    """As a closed folder or a lost connection does. Permissions would not stop root."""

    def failing(call):
        def wrapper(path, **options):
            if os.path.abspath(path).startswith(str(folder)):  # noqa: PTH100
                raise OSError(code, os.strerror(code))
            return call(path, **options)

        return wrapper

    for name in "stat", "lstat", "scandir":
        monkeypatch.setattr(os, name, failing(getattr(os, name)))


@pytest.mark.parametrize("bad", ["mistyped", "empty", "a/absent.png", "notes.txt"])
def test_an_input_without_images_is_an_error_before_anything_is_written(tmp_path, paths, bad):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("no image")
    paths[0].unlink()
    before = sorted(tmp_path.iterdir()), (tmp_path / "i").read_bytes()
    for output in "i", "new/i":
        with pytest.raises(ValueError, match=bad):
            Index.build(["a", bad], output)
    assert (sorted(tmp_path.iterdir()), (tmp_path / "i").read_bytes()) == before


@pytest.mark.parametrize(
    ("drive", "left", "named"),
    [
        ("a", "nothing", "b"),
        ("a", "a mount point", "b"),
        ("a/sub", "nothing", "b"),
        ("a/sub", "a mount point", "a"),
        ("a/sub", "a link", "a"),
    ],
)
def test_the_images_on_an_absent_drive_stay(tmp_path, paths, caplog, drive, left, named):
    folder, unplugged = tmp_path / drive, tmp_path / "unplugged"
    folder.rename(unplugged)
    if left == "a mount point":
        (folder / ".Trash").mkdir(parents=True)
    elif left == "a link":
        folder.symlink_to("nowhere")
    new = write_textures(tmp_path / named, [9])
    assert Index.build(named, "i").paths == paths + new
    assert "whose folder is absent, empty or unreadable" in caplog.text
    folder.unlink() if left == "a link" else shutil.rmtree(folder, ignore_errors=True)
    unplugged.rename(folder)
    assert_all_found(paths)


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("named", ["a", "b"])
def test_the_images_in_an_unreadable_folder_stay(tmp_path, paths, code, named):
    new = write_textures(tmp_path / named, [9])
    with pytest.MonkeyPatch.context() as monkeypatch:
        fail_under(monkeypatch, tmp_path / "a" / "sub", code)
        index = Index.build(named, "i")
    assert index.paths == paths + new
    assert [path.name for path in index.skipped] == (["sub"] if named == "a" else [])
    assert_all_found(paths)


@pytest.mark.parametrize("more", [1, 9], ids=["same words", "outgrown words"])
def test_a_passing_read_error_drops_nothing(tmp_path, monkeypatch, more):
    monkeypatch.chdir(tmp_path)
    (first,) = write_textures(tmp_path, [0])
    Index.build(".", "i")
    content = first.read_bytes()
    first.write_bytes(content + b" ")
    new, load_image = write_textures(tmp_path, range(1, 1 + more)), describing.load_image

    def flaky(path, **options):
        if path == first:
            raise ValueError(f"{path} cannot be read: Input/output error")
        return load_image(path, **options)

    with pytest.MonkeyPatch.context() as failing:
        failing.setattr(describing, "load_image", flaky)
        index = Index.build(".", "i")
    assert (index.paths, index.skipped) == ([first, *new], [first])
    first.write_bytes(content)
    assert_all_found([first, *new])


def test_outgrown_words_wait_for_an_absent_drive(tmp_path):
    first = write_textures(tmp_path / "drive", [0])
    Index.build(first, tmp_path / "i")
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    new = write_textures(tmp_path / "b", range(1, 10))
    assert Index.build(new, tmp_path / "i").paths == first + new
    (tmp_path / "unplugged").rename(tmp_path / "drive")
    assert Index.build(new, tmp_path / "i").store.settings["learned_from"] == 10


def test_a_deleted_file_is_dropped_whichever_folder_is_named(paths):
    paths[0].unlink()
    assert Index.build("b", "i").paths == paths[1:]


def test_a_folder_that_is_renamed_within_a_named_one_is_there_once(tmp_path, paths):
    (tmp_path / "a" / "sub").rename(tmp_path / "a" / "new")
    moved = sorted((tmp_path / "a" / "new").iterdir())
    assert Index.build("a", "i").paths == paths[:2] + paths[4:] + moved
    assert_all_found(moved)


def test_links_to_the_images_of_an_earlier_run_add_nothing(tmp_path, paths):
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "soft.png").symlink_to(paths[0])
    (tmp_path / "c" / "hard.png").hardlink_to(paths[1])
    shutil.copy2(paths[2], tmp_path / "c" / "copy.png")
    assert Index.build(["c", "c/copy.png"], "i").paths == [*paths, tmp_path / "c" / "copy.png"]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".gif"])
def test_a_contact_sheet_adds_nothing_whoever_saves_it(paths, suffix):
    contact_sheet(Index.open("i").find(paths[0])).save(f"a/found{suffix}")
    assert Index.build("a", "i").paths == paths
