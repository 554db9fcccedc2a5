"""The page, used as a person would, in Chromium."""

import csv
import shutil
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from subwindow import Detector
from subwindow.datasets import read_dataset
from subwindow.datasets.edits import read_edit
from tests.detector.conftest import shorten
from tests.detector.scenes import scene
from tests.labelling import photo, voc, voc_object, write
from tests.labelling_page.fakes import PLACES, FakeLearner, eventually, serving

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

PATIENCE = 90_000  # ms


@pytest.fixture(scope="module")
def context():
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport={"width": 1100, "height": 700})
        context.set_default_timeout(PATIENCE)
        yield context
        browser.close()


class Tab:
    """A tab, with places given in the picture's pixels."""

    def __init__(self, page, width):
        self.page, self.width, self.press = page, width, page.keyboard.press
        self.boxes, self.suggestions = (
            page.locator("#labelled .box"),
            page.locator("#suggested .box"),
        )

    def at(self, x, y):
        frame = self.page.locator("#photo img").first.bounding_box()
        scale = frame["width"] / self.width
        return float(frame["x"] + x * scale), float(frame["y"] + y * scale)

    def drag(self, x0, y0, x1, y1, button="left"):
        start, end = self.at(x0, y0), self.at(x1, y1)
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end)
        self.page.mouse.up(button=button)

    def click(self, x, y, button="left"):
        self.page.mouse.click(*self.at(x, y), button=button)

    def begin(self, name=""):
        """Answer the greeting."""
        expect(self.page.locator("#help")).to_be_visible()
        self.page.keyboard.type(f"{name}\n")
        expect(self.page.locator("#help")).to_be_hidden()

    def says(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)


@contextmanager
def tab_on(context, address, width=200):
    """A tab that must have no error, and ask for nothing from elsewhere."""
    page, errors, requests = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.locator("#photo img:not(.preview)").wait_for()
    yield Tab(page, width)
    page.close()
    assert not errors
    assert all(url.startswith(address) for url in requests)


def saved(image):
    edit = read_edit(image)
    return sorted((b.label, *np.round(b.corners).tolist()) for b in edit.boxes) if edit else []


def becomes(image, *boxes):
    eventually(lambda: saved(image) == sorted(boxes))


def test_drawing_and_mending_boxes(context, folder):
    image, learner = folder / "a.jpg", FakeLearner()
    learner.learn = lambda: False
    with serving(folder, learner) as guard, tab_on(context, guard.address) as tab:
        tab.begin("cell")
        tab.drag(60, 50, 20, 10)
        becomes(image, ("cell", 20, 10, 60, 50))
        tab.click(40, 30)
        tab.drag(40, 30, 50, 5)  # as far as the picture allows
        becomes(image, ("cell", 30, 0, 70, 40))
        tab.drag(70, 40, 90, 60)
        tab.press("ArrowRight")
        becomes(image, ("cell", 31, 0, 91, 60))
        tab.page.fill("#new-class", "spore")
        tab.press("Enter")
        tab.says("#classes", "spore")
        tab.press("2")
        becomes(image, ("spore", 31, 0, 91, 60))
        tab.press("Delete")
        becomes(image)

        tab.press("ArrowRight")
        tab.says("#picture-name", "b.jpg")
        tab.press("Control+z")  # goes back to the picture that it changes
        becomes(image, ("spore", 31, 0, 91, 60))
        tab.says("#picture-name", "a.jpg")
        tab.press("Control+Shift+z")
        becomes(image)

        whole = tab.at(150, 50)
        tab.page.mouse.move(*tab.at(100, 50))
        tab.page.mouse.wheel(0, -500)
        eventually(lambda: tab.at(150, 50)[0] > whole[0] + 100)
        tab.drag(110, 50, 100, 45, button="right")
        tab.drag(100, 45, 120, 60)
        becomes(image, ("spore", 100, 45, 120, 60))
        tab.press("0")
        assert tab.at(150, 50) == whole


def test_suggestions_become_labels_only_when_accepted(context, folder):
    image, cats = folder / "a.jpg", [("cat", *place) for place in PLACES]
    with serving(folder, FakeLearner()) as guard, tab_on(context, guard.address) as tab:
        tab.begin("cat")
        tab.drag(*PLACES[0])
        expect(tab.suggestions).to_have_count(2)
        expect(tab.suggestions.first.locator(".line")).not_to_have_css("stroke-dasharray", "none")
        expect(tab.boxes.first.locator(".line")).to_have_css("stroke-dasharray", "none")
        tab.page.locator("#amount").fill("0.9")
        expect(tab.suggestions).to_have_count(3)
        tab.press("[")
        tab.click(125, 25, button="right")
        expect(tab.suggestions).to_have_count(1)
        eventually(lambda: read_edit(image).dismissed == [PLACES[2]])
        assert saved(image) == cats[:1]
        tab.press("a")
        becomes(image, *cats[:2])
        assert not read_edit(image).complete

        tab.press("Enter")
        tab.says("#folder-facts", "1 of 4")
        expect(tab.suggestions).to_have_count(3)
        tab.click(25, 25)
        tab.press("Enter")
        tab.says("#question", "2 suggestions are not accepted")
        tab.press("Enter")
        tab.says("#score", "100%of objects found")
        tab.says("#score", "33%of suggestions right")
    assert [(len(s.xyxy), s.complete) for s in read_dataset(folder).samples] == [
        (2, True),
        (1, True),
    ]


def test_two_tabs_hostile_names_and_a_server_that_stops(context, tmp_path):
    name, markup = "<img src=x onerror=a()>.jpg", "<script>b()</script>"
    image = photo(tmp_path / name)
    write(image.with_suffix(".xml"), voc(voc_object(markup)))
    old = (markup, 20, 10, 60, 50)
    with ExitStack() as running:
        address = running.enter_context(serving(tmp_path, FakeLearner())).address
        with tab_on(context, address) as first:
            first.begin()
            first.says("#picture-name", name)
            first.says("#classes", markup)
            with tab_on(context, address) as second:
                second.begin()
                second.page.route("**/status/*", lambda route: None)  # It hears of nothing more.
                first.drag(100, 10, 130, 40)
                becomes(image, old, (markup, 100, 10, 130, 40))
                second.drag(100, 60, 130, 90)
            expect(first.boxes).to_have_count(3)
            first.page.hover("#classes li")
            first.page.get_by_label("Rename").click()
            first.page.keyboard.type("<b>cat\n")
            eventually(lambda: [each[0] for each in saved(image)] == ["<b>cat"] * 3)
            first.says("#classes", "<b>cat")
            assert first.page.locator("body script, img[src=x], #classes b").count() == 0
            running.close()
            first.says("#offline", "All your work is saved.")


def test_work_begins_before_all_labels_are_read(context, folder, survey_ends):
    for name in "ab":
        write(folder / f"{name}.xml", voc(voc_object()))
    with serving(folder, FakeLearner()) as guard, tab_on(context, guard.address) as tab:
        tab.begin()
        tab.says("#folder-facts", "reading labels")
        tab.drag(100, 10, 130, 40)
        becomes(folder / "a.jpg", ("cat", 20, 10, 60, 50), ("cat", 100, 10, 130, 40))
        survey_ends.set()
        tab.says("#folder-facts", "2 of 4 pictures complete")
        tab.says("#classes", "2 · 3")


def test_from_pictures_to_a_spreadsheet(context, tmp_path, monkeypatch):
    """With the real learner, and the real training."""
    shorten(monkeypatch, 60)
    truths = {}
    for seed in range(6):
        picture, boxes, names = scene(seed, count=8)
        picture.save(tmp_path / f"{seed}.png")
        truths[f"{seed}.png"] = boxes[names == "disc"]
    with serving(tmp_path, features="sift") as guard, tab_on(context, guard.address, 192) as tab:
        tab.begin("disc")
        tab.page.locator("#amount").fill("0.9")
        for done in range(2):
            *first, last = truths[tab.page.inner_text("#picture-name")]
            for corners in first:
                tab.drag(*corners)
            expect(tab.suggestions.first).to_be_attached()
            tab.drag(*last)
            tab.page.locator("#amount").fill("0")
            tab.press("Enter")
            expect(tab.boxes).to_have_count(0)
            tab.says("#folder-facts", f"{done + 1} of 6")
            tab.page.locator("#amount").fill("0.9")
        tab.press("t")
        for typed in ("wide", "0.5um"):
            tab.page.fill("#scale input", typed)
            tab.page.click("#start")
            tab.says("#training", "the pixel size must be" if typed == "wide" else "%")
        tab.says("#results-facts", "Counted in 6 files: from your own labels in the 2 complete")
        files = {}
        for name in ("counts.csv", "objects.csv", "model.safetensors"):
            with tab.page.expect_download() as download:
                tab.page.get_by_role("link", name=name).click()
            files[name] = download.value.path()
        counts, objects = (
            list(csv.DictReader(files[name].read_text().splitlines()))
            for name in ("counts.csv", "objects.csv")
        )
        total = int(tab.page.inner_text("#totals b"))
        assert total == len(objects) == sum(int(row["disc"]) for row in counts)
        assert float(objects[0]["width_um"]) == pytest.approx(float(objects[0]["width"]) / 2)
        assert 8 <= total - 8 <= 24  # of the 16 without labels, after a hasty training
        assert Detector.load(files["model.safetensors"]).classes == ("disc",)
        expect(tab.page.locator("#doubtful button")).to_have_count(4)
        drawn = tab.page.locator("#doubtful button").first.locator("rect").count()
        tab.page.locator("#doubtful button").first.click()
        expect(tab.page.locator("#results")).to_be_hidden()
        expect(tab.suggestions).to_have_count(drawn)
    assert len(read_dataset(tmp_path).samples) == 2
    with serving(tmp_path, FakeLearner()) as guard, tab_on(context, guard.address) as tab:
        tab.page.click("#show-results")
        tab.says("#totals", f"{total}disc")
