"""The detector's accuracy, counts, speed and memory.

    python benchmarks/detector.py DATA [CASE ...] [--features dinov2|sift|plain|dlib ...]

DATA holds suite/, raccoon/, bccd/ and coco128/; the default cases are the suite's seven. Training
and timed detection run in processes of their own, as a user's do.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from detector_peers import DlibHog, remedies
from detector_scenes import write_colonies
from detector_sizes import enlarged_count, recall_by_zoom
from timing import header, row

import subwindow as sw
from subwindow._util.parallel import ordered_map
from subwindow.images import find_images

SUITE = "aquarium", "cards", "chess", "construction", "potholes", "screenshots", "thermal"
CASES = (
    *SUITE,
    "raccoon",
    "raccoon-10",
    "raccoon-x10",
    "bccd",
    "colonies",
    "bccd-third",
    "chess-third",
)
METHODS = "dinov2", "sift", "plain", "dlib"
PARTS = "remedies", "sizes", "speed", "false-alarms"
TIMED = 10  # Images.
COMMAND = Path(sys.executable).with_name("subwindow")


@dataclass
class Case:
    """Where a case's images are."""

    train: Path
    test: Path
    splits: tuple[str | None, str | None] = None, None
    partial: bool = False


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gib: float


def prepare(name: str, data: Path, scratch: Path) -> Case:
    if name in SUITE:
        return Case(data / "suite" / name / "train", data / "suite" / name / "test")
    if name == "bccd":
        return Case(data / "bccd", data / "bccd", ("trainval", "test"))
    if name.endswith("-third"):
        whole = prepare(name.removesuffix("-third"), data, scratch)
        return Case(write_third(whole, scratch), whole.test, (None, whole.splits[1]), partial=True)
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
    return Case(train, data / "raccoon" / "test")


def write_third(case: Case, folder: Path) -> Path:
    """The training images, with a random third of their boxes."""
    rng, lines = np.random.default_rng(0), ["filename,xmin,ymin,xmax,ymax,class"]
    for sample in sw.read_dataset(case.train, split=case.splits[0]).samples:
        shutil.copy(sample.path, folder)
        for xyxy, label in zip(sample.xyxy, sample.label, strict=True):
            if rng.random() < 1 / 3:
                lines.append(",".join(map(str, (sample.path.name, *xyxy, label))))
    (folder / "boxes.csv").write_text("\n".join(lines))
    return folder


def run(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, usage.ru_maxrss / 2**20)


def train(command: Path, case: Case, method: str, model: Path, seed: int) -> Cost:
    """Its cost; NaN if the model is there already."""
    if model.exists():
        return Cost(np.nan, np.nan, np.nan)
    options = ["--plain"] if method == "plain" else ["--features", method]
    options += ["--split", case.splits[0]] if case.splits[0] else []
    options += ["--partial"] if case.partial else []
    return run(command, "train", case.train, "-o", model, "--seed", seed, *options)


def speed(command: Path, model: Path, paths: list[Path]) -> tuple[float, float]:
    """The CPU seconds of each further image, and the seconds of a whole command on one."""
    many, one = (run(command, "detect", model, *paths[:count]) for count in (1 + TIMED, 1))
    return (many.cpu_seconds - one.cpu_seconds) / TIMED, one.seconds


def measure(name: str, case: Case, method: str, model: Path, options: argparse.Namespace) -> dict:
    """The figures of one case."""
    test = sw.read_dataset(case.test, split=case.splits[1]).samples
    paths, figures = [sample.path for sample in test], {}
    if method == "dlib":
        detector = DlibHog(sw.read_dataset(case.train, split=case.splits[0]))
    else:
        cost = train(COMMAND, case, method, model, options.seed)
        figures = dict(zip(("train s", "train CPU s", "train GiB"), cost, strict=True))
        detector = sw.Detector.load(model)
    found = list(ordered_map(lambda path: detector.detect(path, 0), paths))
    scores = sw.average_precision(test, found, detector.thresholds)
    share = scores.found / scores.boxes
    accuracy = {"AP@.5": scores.ap50, "AP@[.5:.95]": scores.ap}
    figures = accuracy | {"found / true": share, "total's error": abs(share - 1)} | figures

    if "remedies" in options.parts:
        stages = list(ordered_map(lambda path: remedies(detector, path), paths))
        for stage in stages[0]:
            scores = sw.average_precision(test, [each[stage] for each in stages])
            figures |= {f"{stage}, AP@.5": scores.ap50, f"{stage}, AP@[.5:.95]": scores.ap}
    if "sizes" in options.parts:
        figures |= recall_by_zoom(detector, test) | {"count ×3": enlarged_count(detector, test)}
    if "false-alarms" in options.parts:
        empty = sw.detect_images(detector, options.data / "coco128")
        figures["coco128 fired"] = sum(len(each.found) > 0 for each in empty)
    if "speed" in options.parts:
        figures["CPU s an image"], figures["one image, s"] = speed(COMMAND, model, paths)
        if options.peer:
            train(options.peer, case, method, model := model.with_suffix(".peer"), options.seed)
            figures["peer's CPU s an image"], _ = speed(options.peer, model, paths)
    print(name, method, {key: round(float(x), 3) for key, x in figures.items()}, file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=SUITE, help=", ".join(CASES))
    parser.add_argument("--features", nargs="+", choices=METHODS, default=METHODS[:1])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[], help="measure these too")
    parser.add_argument("--peer", type=Path, help="another release's command, to time beside ours")
    parser.add_argument("--models", type=Path, help="keep the models here, and reuse them")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    for method in options.features:
        table = defaultdict(list)
        for name in options.cases:
            with TemporaryDirectory() as scratch:
                case = prepare(name, options.data, Path(scratch))
                model = Path(options.models or scratch, f"{name}-{method}.safetensors")
                for figure, value in measure(name, case, method, model, options).items():
                    table[figure].append(value)
        header(method, *options.cases, "mean")
        for figure, values in table.items():
            row(figure, *(f"{value:.3f}" for value in (*values, np.nanmean(values))))


if __name__ == "__main__":
    main()
