"""The detector's accuracy, speed and memory, beside dlib's HOG trainer and the plain method.

    python benchmarks/detector.py DATA [CASE ...] [--features sift|dinov2|plain|dlib ...]

DATA holds raccoon/, bccd/ and coco128/. Training runs in a process of its own, as a user's does.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from detector_peers import DlibHog, remedies
from detector_scenes import write_colonies
from PIL import Image
from timing import header, row

import subwindow as sw
from subwindow.boxes import iou
from subwindow.datasets import read_dataset
from subwindow.evaluation.metrics import average_precision
from subwindow.images import find_images, read_image

CASES = "raccoon", "raccoon-10", "bccd", "colonies", "raccoon-x10"
METHODS = "dinov2", "sift", "plain", "dlib"


@dataclass
class Case:
    """Where a case's images are. `empty` are pictures without its objects."""

    train: Path
    test: Path
    splits: tuple[str | None, str | None] = None, None
    empty: Path | None = None


def prepare(name: str, data: Path, scratch: Path) -> Case:
    if name == "bccd":
        return Case(data / "bccd", data / "bccd", ("trainval", "test"))
    if name == "colonies":
        return Case(write_colonies(scratch / "train", 3, 0), write_colonies(scratch / "test", 2, 1))
    train = data / "raccoon" / "train"
    if name != "raccoon":
        images = list(find_images(train))
        for copy in range(10 if name == "raccoon-x10" else 1):
            for image in images[: 10 if name == "raccoon-10" else None]:
                labels = train / "annotations" / f"{image.stem}.xml"
                for source in image, labels:
                    shutil.copyfile(source, scratch / f"{copy}-{source.name}")
        train = scratch
    return Case(train, data / "raccoon" / "test", empty=data / "coco128")


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and peak GiB of one command."""
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("subwindow"), *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def train(case: Case, method: str, model: Path) -> tuple[sw.Detector | DlibHog, str, str]:
    if method == "dlib":
        start = time.perf_counter()
        hog = DlibHog(read_dataset(case.train, split=case.splits[0]))
        return hog, f"{time.perf_counter() - start:.0f}", ""
    if model.exists():
        return sw.Detector.load(model), "", ""
    options = ["--plain"] if method == "plain" else ["--features", method]
    options += ["--split", case.splits[0]] if case.splits[0] else []
    seconds, memory = run("train", case.train, "-o", model, *options)
    return sw.Detector.load(model), f"{seconds:.0f}", f"{memory:.1f}"


def detection_times(detector: sw.Detector, paths: list[Path]) -> tuple[float, float]:
    """The median milliseconds that `detect` spends in the extractor at 640×480, and outside it."""

    class Timed:
        name, stride = detector.extractor.name, detector.extractor.stride

        def __call__(self, image):
            start = time.perf_counter()
            grid = detector.extractor(image)
            extracting[-1] += time.perf_counter() - start
            return grid

    timed = sw.Detector(detector.classes, detector.min_confidence, Timed(), None, detector.method)
    whole, extracting = [], []
    for path in paths:
        image = np.asarray(Image.fromarray(read_image(path)).resize((640, 480)))
        extracting.append(0.0)
        start = time.perf_counter()
        timed.detect(image)
        whole.append(time.perf_counter() - start)
    return np.median(extracting) * 1e3, np.median(np.subtract(whole, extracting)) * 1e3


def measure(name: str, case: Case, method: str, model: Path, options: argparse.Namespace) -> None:
    detector, seconds, memory = train(case, method, model)
    test = read_dataset(case.test, split=case.splits[1]).samples
    found = [detector.detect(sample.path, 0) for sample in test]
    result = average_precision(test, found, detector.min_confidence)
    counted = sum((each.confidence >= detector.min_confidence).sum() for each in found)
    tops = [iou(f.xyxy[:1], s.xyxy).max(initial=0) for f, s in zip(found, test, strict=True)]
    fired = times = ""
    if case.empty and method != "dlib" and not options.quick:
        fires = [len(detector.detect(path)) > 0 for path in find_images(case.empty)]
        fired = f"{sum(fires)} of {len(fires)}"
    if method in ("sift", "dinov2") and name != "colonies":
        times = "{:.0f} + {:.0f}".format(*detection_times(detector, [s.path for s in test[:15]]))
    header(
        *("data", "method", "AP@.5", "AP@[.5:.95]", "top box right", "found / true"),
        *("coco128 fired", "train s", "train GiB", "detect ms: extractor + rest"),
    )
    row(
        *(name, method, f"{result.ap50:.3f}", f"{result.ap:.3f}"),
        f"{np.mean(np.greater_equal(tops, 0.5)):.0%}",
        f"{counted} / {sum(len(sample.xyxy) for sample in test)}",
        *(fired, seconds, memory, times),
    )
    if len(result.classes) > 1:
        print(*(f"{n} {c.ap50:.3f} / {c.ap:.3f}" for n, c in result.classes.items()), sep="; ")
    if name == "colonies" and method != "dlib":
        print("detect: {:.0f} s, {:.1f} GiB".format(*run("detect", model, test[0].path)))
    elif method in ("sift", "dinov2") and not options.quick:
        header("remedy", "AP@.5", "AP@[.5:.95]")
        stages = [remedies(detector, sample.path) for sample in test]
        for stage in stages[0]:
            result = average_precision(test, [each[stage] for each in stages])
            row(stage, f"{result.ap50:.3f}", f"{result.ap:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES[:3], help=", ".join(CASES))
    parser.add_argument("--features", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--quick", action="store_true", help="skip coco128 and the remedies")
    parser.add_argument("--models", type=Path, help="keep the models here, and reuse them")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    for name in options.cases:
        with TemporaryDirectory() as scratch:
            case = prepare(name, options.data, Path(scratch))
            for method in options.features:
                model = Path(options.models or scratch, f"{name}-{method}.safetensors")
                measure(name, case, method, model, options)


if __name__ == "__main__":
    main()
