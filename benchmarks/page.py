"""How long a person waits for the labelling page, as seen in Chromium.

    python benchmarks/page.py ../shared/data

It runs `subwindow label` on unlabelled copies of BCCD's training pictures, and draws their true
boxes at a person's pace. It does so once with nothing compiled, as after installing. Then it opens
folders of 10,000 pictures. Needs Playwright and `chromium`.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from subwindow.datasets import read_dataset

PICTURES, VISITED, MANY = 60, 6, 10_000
LOOKING, DRAWING = 4, 1.5  # seconds that a person takes over a picture, and over a box
COMMAND = [sys.executable, "-c", "from subwindow.cli import main; main()", "label", "--no-browser"]


@contextmanager
def opened(browser, folder, **variables):
    """A page on a folder, and when its command was started."""
    page, start = browser.new_page(), time.perf_counter()
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | variables}
    with subprocess.Popen([*COMMAND, folder], **options) as server:
        try:
            page.goto(server.stdout.readline().strip(), wait_until="commit")
            yield page, start
        finally:
            page.close()
            server.kill()


def until(page, selector, start):
    """The seconds from `start` until an element exists."""
    while not page.locator(selector).count():
        time.sleep(0.02)
    return time.perf_counter() - start


def draw(page, sample, row):
    frame = page.locator("#photo img").bounding_box()
    corners = sample.xyxy[row].reshape(2, 2) * frame["width"] / sample.size[0]
    for corner, press in zip(corners, (page.mouse.down, page.mouse.up), strict=True):
        page.mouse.move(frame["x"] + corner[0], frame["y"] + corner[1])
        press()
    return time.perf_counter()


def answered(page, number, start, rounds=0):
    """The seconds until suggestions come from weights that are so many rounds newer than now."""
    now = page.request.get(page.url.partition("#")[0] + "api/status/0").json()["rounds"]
    while True:
        with page.expect_response(f"**/pictures/{number}/suggestions/*/*") as answer:
            pass
        if answer.value.json()["rounds"] >= now + rounds:
            return time.perf_counter() - start


def begin(page):
    """Read the welcome, and answer it."""
    until(page, "#help[open]", 0)
    time.sleep(LOOKING)
    page.keyboard.type("RBC\n")
    page.locator("#amount").fill("1")


def label(page, samples):
    """Seconds, by what was waited for."""
    waits = {"first suggestions": [], "next picture": [], "its suggestions": [], "correction": []}
    begin(page)
    for visit in range(VISITED):
        number = int(page.url.partition("#")[2]) - 1
        sample = samples[number]
        for count, row in enumerate((sample.label == "RBC").nonzero()[0][:3]):
            time.sleep(DRAWING)
            start = draw(page, sample, row)
            if not (visit or count):
                waits["first suggestions"].append(until(page, "#suggested .box", start))
        # The round in progress began before the box; the one after it has learned from it.
        waits["correction"].append(answered(page, number, start, rounds=2))
        time.sleep(LOOKING)
        start = time.perf_counter()
        page.keyboard.press("n")
        shown = f"#picture-name:not(:text('{sample.path.name}'))"
        waits["next picture"].append(until(page, shown, start))
        waits["its suggestions"].append(until(page, "#suggested .box", start))
    return waits


def copy_pictures(samples, folder):
    folder.mkdir()
    for sample in samples:
        shutil.copy(sample.path, folder)


def labelling(browser, samples, folder):
    copy_pictures(samples, folder)
    with opened(browser, folder) as (page, _):
        for name, seconds in label(page, samples).items():
            print(
                f"{name}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
            )


def first(browser, samples, folder):
    copy_pictures(samples, folder)
    with opened(browser, folder, NUMBA_CACHE_DIR=str(folder / ".numba")) as (page, start):
        shown = until(page, "#help[open]", start)
        begin(page)
        time.sleep(DRAWING)
        drawn = draw(page, samples[0], (samples[0].label == "RBC").argmax())
        wait = until(page, "#suggested .box", drawn)
    box = f"a box at {drawn - start:.1f} s"
    print(f"first start: the page in {shown:.2f} s, {box}, suggestions {wait:.2f} s later")


def opening(browser, samples, folder):
    folder.mkdir()
    image = samples[0].path
    labels = image.parents[1] / "Annotations" / f"{image.stem}.xml"
    for source, opens_with in (image, "#photo img:not(.preview)"), (labels, "#labelled .box"):
        for number in range(MANY):
            shutil.copyfile(source, folder / f"{number}{source.suffix}")
        with opened(browser, folder) as (page, start):
            ready = until(page, opens_with, start)
            listed = until(page, "#folder-facts:text('complete')", start)
        print(f"with {MANY:,} {source.suffix}: open in {ready:.2f} s, all read in {listed:.2f} s")


def main():
    parts = {part.__name__: part for part in (first, labelling, opening)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    samples = read_dataset(arguments.data / "bccd").samples[:PICTURES]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for name in arguments.only:
            parts[name](browser, samples, Path(scratch, name))


if __name__ == "__main__":
    main()
