"""The examples in the README, the manual and the docstrings run, and the links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import subwindow
from tests.detector.conftest import shorten
from tests.labelling import voc, voc_object, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(subwindow.__path__, "subwindow.")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def photographs(tmp_path, monkeypatch):
    """The files that examples may assume: labelled/, photos/ and photo.jpg."""
    rng = np.random.default_rng(0)
    (tmp_path / "photos").mkdir()
    for i in range(6):
        picture = Image.fromarray(rng.integers(0, 140, (30, 40, 3), np.uint8)).resize((320, 240))
        x, y = rng.integers(10, 130, 2)
        ImageDraw.Draw(picture).ellipse((x, y, x + 110, y + 90), "orange", "black", 6)
        label = voc(voc_object("ball", (x + 1, y + 1, x + 110, y + 90)), size=picture.size)
        picture.save(write(tmp_path / "labelled" / f"{i}.xml", label).with_suffix(".jpg"))
        picture.save(tmp_path / "photos" / f"{i}.jpg")
    shutil.copy(tmp_path / "photos" / "0.jpg", tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)


@each_page
def test_examples_run(page, photographs, monkeypatch):
    shorten(monkeypatch, 30)
    names = {}
    for example in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M):
        exec(compile(example, page.name, "exec"), names)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_docstring_examples_hold():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_the_reference_names_all_that_is_public():
    reference = (ROOT / "docs" / "api.md").read_text()
    for name in subwindow.__all__:
        assert getattr(subwindow, name).__doc__
        assert f"`{name}" in reference
