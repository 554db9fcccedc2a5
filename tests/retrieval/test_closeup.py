"""Drawn things, which differ from one another in a few strokes."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from subwindow import Index
from subwindow.boxes import iou

WORDS = ["Open", "Export", "Save", "Option 1", "Export", "Print all"]


def button(word, zoom=1):
    """Drawn large and reduced, so that its letters keep their shapes at any size."""
    picture = Image.new("RGB", (380, 124), "whitesmoke")
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle((0, 0, 379, 123), 16, "white", "grey", width=4)
    draw.text((56, 28), word, "black", ImageFont.load_default(56))
    return picture.resize((round(95 * zoom), round(31 * zoom)), Image.LANCZOS)


def box_of(place):
    x, y = 40 + place % 3 * 200, 50 + place // 3 * 120
    return x, y, x + 95, y + 31


def index_of_screen(folder):
    screen = Image.new("RGB", (640, 300), "whitesmoke")
    for place, word in enumerate(WORDS):
        screen.paste(button(word), box_of(place))
    (folder / "screens").mkdir()
    screen.save(folder / "screens" / "screen.jpg", quality=85)
    return Index.build(folder / "screens", folder / "i")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return index_of_screen(tmp_path_factory.mktemp("buttons"))


@pytest.mark.parametrize(
    "example",
    [
        button("Export"),
        button("Export", zoom=2),
        button("Export").rotate(90, expand=True),
        ImageOps.invert(button("Export", zoom=1.25)),
    ],
    ids=["same", "larger", "turned", "dark"],
)
def test_a_button_is_told_from_its_neighbours(index, example):
    (hit,) = index.find(example)
    assert (hit.doubtful, len(hit.boxes)) == (False, 2)
    assert iou([box_of(1), box_of(4)], hit.boxes).max(axis=1).min() > 0.8


@pytest.mark.parametrize("word", ["Delete", "Import", "Opal", "Save all", "Print", "Option 2"])
def test_a_button_with_another_word_is_doubtful(index, word):
    (hit,) = index.find(button(word))
    assert hit.doubtful


def test_what_lies_in_the_blank_margin_of_an_example_is_no_difference(index):
    word = ImageOps.expand(button("Open").crop((10, 5, 55, 26)), 12, "white")
    (hit,) = index.find(word)
    assert not hit.doubtful
    assert iou(hit.box, np.add(box_of(0)[:2] * 2, (-2, -7, 67, 38))).item() > 0.4


def test_a_slanted_copy_is_exact_too(tmp_path):
    page, slant = Image.new("RGB", (400, 200), "whitesmoke"), (1, 0, -20, 0, 1, -20, 0.001, 0)
    example = button("Export", zoom=2)
    page.paste(
        example.transform(
            (300, 120), Image.PERSPECTIVE, slant, Image.BICUBIC, fillcolor="whitesmoke"
        ),
        (50, 40),
    )
    page.save(tmp_path / "page.png")
    assert not Index.build(tmp_path, tmp_path / "i").find(example)[0].doubtful


def test_without_the_file_the_thumbnail_decides(tmp_path):
    index = index_of_screen(tmp_path)
    shutil.rmtree(tmp_path / "screens")
    assert iou(index.find(button("Option 1"))[0].box, box_of(3)).item() > 0.8
