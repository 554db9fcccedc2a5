import base64
import html
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
from PIL import Image

from subwindow import Detections, evaluate
from subwindow.datasets import Dataset, Skipped
from subwindow.report.page import ADVICE, write_report
from subwindow.report.summary import summary_record, summary_text
from tests.labelling import found, photo, truth

NAME = "<b>猫</b><script>document.title='run'</script>"
TRUE = [(0, 0, 20, 20), (22, 0, 42, 20), (60, 0, 100, 40), (120, 0, 160, 40), (0, 60, 30, 90)]
TRUE += [(60, 60, 90, 90), (110, 60, 140, 90)]
GUESSED = [
    (0, 0, 42, 20),
    (65, 5, 80, 20),
    (135, 15, 175, 55),
    TRUE[4],
    TRUE[5],
    (170, 70, 199, 99),
]

# Runs in a frame's parent, as the page itself allows no script.
PROBE = """<iframe src="report.html" width="1200" height="800" onload="
const page = contentDocument, all = selector => [...page.querySelectorAll(selector)];
parent.result.textContent = JSON.stringify({
  title: page.title, text: page.body.innerText, scripts: all('script').length,
  images: all('img').map(image => image.naturalWidth),
  curves: all('polyline').map(line => line.getBoundingClientRect().width),
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe><pre id="result"></pre>"""


class Scripted:
    """Makes one error of each kind in every image."""

    classes = (NAME, "dog")
    thresholds = MappingProxyType(dict.fromkeys(classes, 0.5))
    detections = found(GUESSED, 0.9, [NAME] * 4 + ["dog", NAME])

    def has_learned_from(self, path):
        return path.name == "learned.jpg"

    def read(self, image):
        return np.full((100, 200, 3), (0, 200, 0), np.uint8)

    def detect(self, image, min_confidence=None):
        if not image.exists():
            raise ValueError(f"{image} cannot be read")
        return self.detections

    def evidence(self, image):
        return {name: np.arange(12.0).reshape(3, 4) for name in self.classes}


@pytest.fixture
def dataset(tmp_path):
    path = photo(tmp_path / "<i>.jpg")
    samples = [truth(TRUE, NAME, path=path), truth([(0, 0, 9, 9)], "owl", path=path)]
    return Dataset((NAME, "owl"), [*samples, truth([], path=tmp_path / "damaged.jpg")])


@pytest.fixture
def report(dataset, tmp_path):
    write_report(tmp_path / "report.html", evaluate(Scripted(), dataset), Scripted(), "Pets & co")
    return tmp_path / "report.html"


def test_unknown_classes_are_background_and_damaged_images_are_named(dataset, caplog):
    record = summary_record(evaluate(Scripted(), dataset))
    assert (record["images"], record["empty_images"], record["false_alarms"]) == (2, 1, 6)
    assert list(record["classes"]) == [NAME]
    assert "owl" in caplog.text
    assert "damaged.jpg cannot be read" in caplog.text


def test_the_record_holds_all_that_was_left_out(dataset, tmp_path, caplog):
    learned = truth(TRUE, "Dog", path=photo(tmp_path / "learned.jpg"))
    dataset = replace(
        dataset,
        classes=(*dataset.classes, "Dog"),
        samples=[learned, *dataset.samples],
        unlabelled=(tmp_path / "bare.jpg",),
        skipped=(Skipped(tmp_path / "gone.jpg", "it is gone"),),
    )
    record = summary_record(evaluate(Scripted(), dataset))
    assert (record["images"], record["training_images"]) == (2, [str(learned.path)])
    assert (record["unknown_classes"], record["case_mismatches"]) == (
        ["owl", "Dog"],
        {"Dog": "dog"},
    )
    skipped = [str(tmp_path / name) for name in ("gone.jpg", "bare.jpg", "damaged.jpg")]
    assert [each["path"] for each in record["skipped"]] == skipped
    assert "'Dog' differs from the model's 'dog' only in letter case" in caplog.text
    assert "Left out 1 of the 4 images, such as learned.jpg" in caplog.text
    text = summary_text(evaluate(Scripted(), dataset, include_training=True))
    assert "Images: 3." in text
    assert "learned from, scored all the same: 1." in text


def test_pictures_show_what_the_model_sees(report):
    first = re.search(r"base64,(.*?)\"", report.read_text(encoding="utf-8"))[1]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(first))))
    assert np.median(pixels, axis=(0, 1)) == pytest.approx((0, 200, 0), abs=3)


def test_control_characters_and_undecodable_bytes_are_spelled_out(dataset, tmp_path):
    write_report(
        tmp_path / "a.html", evaluate(Scripted(), dataset), Scripted(), "\x1b\udcff{{ 1 }}"
    )
    assert r"<h1>\x1b\udcff{{ 1 }}</h1>" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_page_is_self_contained_and_advises_on_every_kind(report):
    page = report.read_text(encoding="utf-8")
    assert {source[:11] for source in re.findall(r'(?:src|href)="(.*?)"', page)} == {"data:image/"}
    assert not re.search("<(script|i)>", page)
    assert all(advice in page for advice in ADVICE.values())


def test_no_detections_at_all(dataset, tmp_path):
    silent = Scripted()
    silent.detections = Detections.empty()
    evaluation = evaluate(silent, dataset)
    assert summary_text(evaluation).splitlines()[1].split()[-5:] == [
        "7",
        "0",
        "0.000",
        "0.000",
        "3.50",
    ]
    write_report(tmp_path / "report.html", evaluation, silent)
    assert "Missed (7)" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(report, tmp_path):
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300).stdout
    seen = json.loads(html.unescape(re.search(r'<pre id="result">(.*)</pre>', dom, re.DOTALL)[1]))
    assert (seen["title"], seen["scripts"], seen["overflow"]) == ("Pets & co", 0, 0)
    assert f"{NAME} in <i>.jpg" in seen["text"]
    assert len(seen["images"]) > 12
    assert min(seen["images"]) > 100
    assert [width > 100 for width in seen["curves"]] == [True, True]
