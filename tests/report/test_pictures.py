import numpy as np
import pytest
from PIL import Image

from subwindow import Detections
from subwindow.images.folders import SUFFIXES, is_drawn
from subwindow.report import fonts
from subwindow.report.pictures import RED, draw_boxes, draw_detections, draw_map, save_picture

BLACK = np.zeros((60, 90, 3), dtype=np.uint8)


def test_a_box_is_drawn_on_its_own_border_pixels():
    rows, columns = np.nonzero(
        (np.asarray(draw_boxes(BLACK, [(10, 20, 40, 50)])) == RED).all(axis=2)
    )
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (10, 20, 39, 49)
    assert not BLACK.any()


def test_captions_fit_even_a_one_pixel_image():
    assert draw_boxes(BLACK[:1, :1], [(0, 0, 1, 1)], ["two\nlines 猫"]).size == (1, 1)


def test_letters_that_no_font_has_are_spelled_in_latin(monkeypatch):
    assert fonts.legible("кот 猫", 12)[0] in ("кот 猫", "kot Mao")
    monkeypatch.setattr(fonts, "_WIDE_FONTS", ("absent.ttf",))
    assert fonts.legible("кот 猫", 12)[0] == "kot Mao"


def test_a_map_tints_only_its_region_and_brighter_where_higher():
    tinted = np.asarray(draw_map(BLACK, np.array([[-np.inf, 0, 1.0]]), (30, 0, 90, 60))).sum(axis=2)
    assert 0 == tinted[0, 29] < tinted[0, 30] < tinted[0, 89]


def test_saving_needs_a_picture_format(tmp_path):
    with pytest.raises(ValueError, match=r"end it in \.png or \.jpg"):
        save_picture(draw_boxes(BLACK, []), tmp_path / "labels.txt")


def test_each_class_has_its_own_colour_in_every_picture():
    classes = list("abcdefgh")

    def outline(label):
        found = Detections(np.array([(10.0, 20, 40, 50)]), np.array([0.5]), np.array([label]))
        return draw_detections(BLACK, found, classes).getpixel((10, 40))

    colours = np.array([outline(label) for label in classes])
    distances = np.abs(colours[:, None] - colours).sum(axis=2)
    assert distances[~np.eye(8, dtype=bool)].min() > 90


@pytest.mark.parametrize("seed", range(5))
def test_captions_hide_no_small_object(seed):
    corners = np.random.default_rng(seed).integers(0, 288, (80, 2))
    boxes, paper = np.hstack([corners, corners + 12]), np.zeros((300, 300, 3), np.uint8)
    captioned = np.asarray(draw_boxes(paper, boxes, ["platelet 0.93"] * len(boxes)))
    covered = (captioned != draw_boxes(paper, boxes)).any(axis=2)
    assert covered.sum() > 5 * 60 * 14
    assert max(covered[y0:y1, x0:x1].mean() for x0, y0, x1, y1 in boxes) <= 0.25


@pytest.mark.parametrize("suffix", sorted(SUFFIXES - {".heic"}))
def test_a_saved_picture_is_known_as_ours_in_every_format(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    theirs, ours, by_pillow = (tmp_path / f"{name}{suffix}" for name in "abc")
    Image.fromarray(noise).save(theirs)
    save_picture(draw_boxes(noise, [(5, 5, 50, 50)]), ours)
    draw_boxes(noise, [(5, 5, 50, 50)]).save(by_pillow)
    assert is_drawn(ours)
    assert not is_drawn(theirs)
    with Image.open(ours) as picture:
        assert np.asarray(picture.convert("RGB")).shape == noise.shape
        assert is_drawn(by_pillow) == (picture.format not in ("BMP", "PPM"))


@pytest.mark.parametrize(("name", "width"), [("a.xbm", 9), ("a.h5", 9), ("a.webp", 17_000)])
def test_a_picture_that_its_format_cannot_hold_is_named(tmp_path, name, width):
    with pytest.raises(ValueError, match=f"cannot write .*{name}: "):
        save_picture(Image.new("RGB", (width, 1)), tmp_path / name)
