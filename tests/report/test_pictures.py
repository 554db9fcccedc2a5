import numpy as np
import pytest

from subwindow.report import fonts
from subwindow.report.pictures import RED, draw_boxes, draw_map, save_picture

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
