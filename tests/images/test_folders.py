import errno
import os
from pathlib import Path

import pytest
from PIL import Image

from subwindow.images import find_images
from subwindow.report.pictures import save_picture
from tests.labelling import write
from tests.photographs import write_squares


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/m.png", "in/sub/n.png"):
        write_squares(Path(name), 1)


def names(*paths):
    return [path.as_posix() for path in find_images(paths)]


BOTH = ["in/m.png", "in/sub/n.png"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("drive/photos", "no images in drive/photos: drive does not exist"),
        ("gone.jpg", "gone.jpg does not exist"),
        ("empty", "there are no images in empty$"),
        ("clips", r"no images in clips, only other files: 1 \.mp4"),
        ("clips/a.mp4", "a.mp4 is a video clip"),
        ("pipe.jpg", "is a pipe"),
        ("loop", "loop cannot be read"),
    ],
)
def test_each_named_input_must_hold_an_image(name, message):
    Path("empty").mkdir()
    Path("clips").mkdir()
    Path("clips/a.mp4").write_text("frames")
    os.mkfifo("pipe.jpg")
    Path("loop").symlink_to("loop")
    with pytest.raises(ValueError, match=message):
        find_images(["in", name])


def test_a_named_image_needs_no_suffix():
    assert names(Path("in/m.png").rename("frame")) == ["frame"]


def test_links_and_repeats_add_nothing_and_rename_nothing(tmp_path, caplog):
    Path("in/a.png").symlink_to("m.png")
    Path("in/z.png").hardlink_to("in/m.png")
    Path("in/latest").symlink_to("sub")
    Path("in/sub/up").symlink_to(tmp_path)
    Path("alias").symlink_to("in")
    write_squares(Path("elsewhere/o.png"), 1)
    assert names("alias", "in", "in/sub", tmp_path / "in/m.png", "in/sub/../m.png") == BOTH
    assert "repeated" in caplog.text
    assert "in/sub/up" in caplog.text


def test_a_link_to_images_elsewhere_is_followed():
    write_squares(Path("elsewhere/o.png"), 1)
    Path("in/more").symlink_to("../elsewhere")
    assert names("in") == ["in/m.png", "in/more/o.png", "in/sub/n.png"]


@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "tif"])
def test_our_own_pictures_add_nothing(suffix, caplog):
    save_picture(Image.effect_noise((64, 64), 99).convert("RGB"), f"in/boxed/m.{suffix}")
    assert names("in") == names("in", "in/boxed") == BOTH
    assert "1 drawn by subwindow" in caplog.text
    with pytest.raises(ValueError, match="only other files: 1 drawn by subwindow"):
        find_images("in/boxed")


def test_other_files_are_counted_by_kind_in_one_line(caplog):
    for name in ["a.MP4", "sub/b.mp4", "c.cr2", ".d.jpg", "._m.png", ".DS_Store", "Thumbs.db"]:
        Path("in", name).touch()
    assert names("in") == BOTH
    assert caplog.messages == ["passed over: 2 .mp4, 1 .cr2, 1 hidden"]


def test_what_cannot_be_read_is_named_and_the_rest_is_found(monkeypatch, caplog):
    def scandir(folder, scan=os.scandir):
        if folder.name == "closed":  # Permissions do not bind the superuser.
            raise PermissionError(errno.EACCES, "Permission denied")
        return scan(folder)

    write_squares(Path("in/closed/o.png"), 1)
    Path("in/self").symlink_to("self")
    Path("in/drive").symlink_to("../unmounted")
    os.mkfifo("in/pipe.jpg")
    monkeypatch.setattr(os, "scandir", scandir)
    found = find_images("in")
    assert list(found) == list(map(Path, BOTH))
    assert {path.name for path in found.unreadable} == {"closed", "self", "drive", "pipe.jpg"}
    assert all(f"{path} cannot be read" in caplog.text for path in found.unreadable)


def test_junk_is_no_image():
    wanted = ["a b/кот.JPG", "b.webp", "c/d/e.pgm"]
    for name in [*wanted, ".DS_Store", "._b.jpg", "Thumbs.db", "__MACOSX/x.jpg", "notes.txt"]:
        write(Path("card", name), "")
    assert names("card") == [f"card/{name}" for name in wanted]
    assert names("card/._b.jpg", "card/b.webp") == ["card/b.webp"]
