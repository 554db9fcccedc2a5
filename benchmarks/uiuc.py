"""The benchmark of the ESS paper: side views of cars, found by exact pyramid search.

    python benchmarks/uiuc.py DATA OUT

DATA is the UIUC Image Database for Car Detection, or a folder that holds it as uiuc-cars.
"""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC
from timing import header, row

import subwindow as sw
from subwindow.boxes import suppress
from subwindow.features import Vocabulary, dense_sift

WIDTH, HEIGHT = WINDOW = 100, 40
LEVELS = 10, 4, 2, 1
STRIDE, PATCHES, WORDS = 2, (8, 12, 16), 300
PENALTY = 1e-4
MARGIN = 20, 8  # by which a car may reach beyond the picture
SCALES = 0.8 * 1.12 ** np.arange(10)  # the database's cars are about 0.8 to 2 windows wide
MAX_OVERLAP, MIN_SCORE, MAX_CARS = 0.3, -0.5, 5


@dataclass
class Scene:
    """The located words of a picture, shrunk by `scale` and then padded by the margin."""

    points: np.ndarray
    words: np.ndarray
    size: tuple[int, int]
    scale: float


def describe(vocabulary: Vocabulary, image: np.ndarray, scale: float = 1.0) -> Scene:
    image = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    image = np.pad(image, [(margin, margin) for margin in MARGIN[::-1]], "edge")
    return Scene(*vocabulary.locate(image, stride=STRIDE, sizes=PATCHES), image.shape[::-1], scale)


def collage(negatives: list[np.ndarray], rng: np.random.Generator, car=None):
    """Background made of negative crops, and the box of the car if one is pasted on it."""
    picks = rng.integers(len(negatives), size=(3, 2))
    image = np.block([[negatives[i] for i in line] for line in picks])
    x, y = rng.integers(20, 80), rng.integers(20, 60)
    if car is not None:
        image[y : y + HEIGHT, x : x + WIDTH] = car
    return image, np.array([x, y, x + WIDTH, y + HEIGHT])


def training_scenes(vocabulary, cars, negatives, rng):
    """Each crop and its mirror image in some context, with the box of the car if it is one."""
    for crop in cars:
        # The mirror image is also rescaled, by as much as a car can lie between two scales.
        zoom = rng.uniform(0.94, 1.06)
        mirror = np.array([[-zoom, 0, 49.5 * (1 + zoom)], [0, zoom, 19.5 * (1 - zoom)]])
        for view in crop, cv2.warpAffine(crop, mirror, WINDOW, borderMode=cv2.BORDER_REFLECT):
            image, box = collage(negatives, rng, view)
            yield describe(vocabulary, image), box + MARGIN * 2
    for _ in negatives:
        image = collage(negatives, rng)[0][:, :: rng.choice([-1, 1])]
        yield describe(vocabulary, image, rng.uniform(0.7, 1.4)), None


def wrong_windows(scene: Scene, car, count: int, rng) -> np.ndarray:
    """Random windows, but none that would count as finding the car."""
    corners = rng.integers(0, np.subtract(scene.size, WINDOW), (count, 2))
    if car is not None:
        corners = corners[np.linalg.norm((corners - car[:2]) / WINDOW, axis=1) > 0.25]
    return np.hstack([corners, corners + WINDOW])


def train(scenes, levels: int) -> LinearSVC:
    """Fit on the cars and random windows, then again with the hardest of many more windows."""
    rng, counts, labels = np.random.default_rng(0), [], []
    model = LinearSVC(C=PENALTY, intercept_scaling=30, dual=True, tol=1e-2, random_state=0)

    def add(scene, box, is_car):
        cells = sw.pyramid_counts(scene.points, scene.words, box, WORDS, levels)
        counts.append(sparse.csr_matrix(cells[None], dtype=float))
        labels.append(is_car)

    for scene, car in scenes:
        if car is not None:
            add(scene, car, True)
        for box in wrong_windows(scene, car, 1, rng):
            add(scene, box, False)
    model.fit(sparse.vstack(counts), labels)
    for scene, car in scenes:
        quality = sw.Pyramid(scene.points, scene.words, model, scene.size, levels)
        add(scene, max(wrong_windows(scene, car, 40, rng), key=quality.score), False)
    return model.fit(sparse.vstack(counts), labels)


def detect(model: LinearSVC, levels: int, scenes: list[Scene]) -> list[tuple[float, np.ndarray]]:
    """Scores and boxes in one picture, from an exact search at each of its scales."""
    scores, boxes = [], []
    for scene in scenes:
        if scene.size[0] < WIDTH or scene.size[1] < HEIGHT:
            continue
        quality = sw.Pyramid(scene.points, scene.words, model, scene.size, levels)
        limits = {"min_size": WINDOW, "max_size": WINDOW, "max_overlap": MAX_OVERLAP}
        for match in sw.best_boxes(quality, MAX_CARS, min_score=MIN_SCORE, **limits):
            assert match.gap == 0
            scores.append(match.score)
            boxes.append(np.subtract(match.box, MARGIN * 2) * scene.scale)
    kept = suppress(np.reshape(boxes, (-1, 4)), np.array(scores), MAX_OVERLAP)
    return [(scores[i], boxes[i]) for i in kept]


def at_equal_error(found, cars: int) -> list[list[tuple[int, int, int]]]:
    """(row, column, width) by picture. Precision equals recall with as many boxes as cars."""
    ranked = sorted((-score, i, *box) for i, boxes in enumerate(found) for score, box in boxes)
    windows = [[] for _ in found]
    for _, i, x0, y0, x1, _ in ranked[:cars]:
        windows[i].append((round(y0), round(x0), round(x1 - x0)))
    return windows


def missed(found, truths) -> int:
    """By the database's rule: centre and width lie in an ellipsoid of a quarter of the size."""
    count = 0
    for windows, cars in zip(found, truths, strict=True):
        cars = list(cars)
        for top, left, width in windows:
            for car in cars:
                wider = width - car[2]
                errors = (top - car[0] + 0.2 * wider) / 0.4, left - car[1] + wider / 2, wider
                if np.linalg.norm(errors) <= 0.25 * car[2]:
                    cars.remove(car)
                    break
        count += len(cars)
    return count


def read_locations(path: Path) -> list[list[tuple[int, ...]]]:
    lines = (line for line in path.read_text().splitlines() if ":" in line)
    groups = (re.findall(r"\(([^)]*)\)", line) for line in lines)
    return [[(*map(int, car.split(",")), WIDTH)[:3] for car in cars] for cars in groups]


def write_locations(path: Path, found, fields: int) -> None:
    cars = (" ".join(f"({','.join(map(str, car[:fields]))})" for car in cars) for cars in found)
    path.write_text("".join(f"{i}: {line}\n" for i, line in enumerate(cars)))


def read_images(folder: Path, prefix: str) -> list[np.ndarray]:
    paths = sorted(folder.glob(f"{prefix}-*"), key=lambda path: int(path.stem.split("-")[1]))
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]


def fit_vocabulary(crops: list[np.ndarray]) -> Vocabulary:
    descriptors = [dense_sift(crop, stride=8, sizes=PATCHES)[1] for crop in crops]
    return Vocabulary.fit(np.concatenate(descriptors), WORDS)


def main(data: Path, out: Path) -> None:
    start = time.perf_counter()
    data = data / "uiuc-cars" if (data / "uiuc-cars").is_dir() else data
    out.mkdir(parents=True, exist_ok=True)
    cars, negatives = (read_images(data / "TrainImages", kind) for kind in ("pos", "neg"))
    vocabulary = fit_vocabulary(cars + negatives)
    scenes = list(training_scenes(vocabulary, cars, negatives, np.random.default_rng(0)))
    tests = {
        suffix: [
            [describe(vocabulary, image, scale) for scale in scales]
            for image in read_images(data / f"TestImages{suffix}", "test")
        ]
        for suffix, scales in (("", [1.0]), ("_Scale", SCALES))
    }
    header("pyramid", "missed, single-scale", "missed, multi-scale", "seconds searching")
    for levels in LEVELS:
        model, cells, began = train(scenes, levels), [], time.perf_counter()
        for suffix, pictures in tests.items():
            truths = read_locations(data / f"trueLocations{suffix}.txt")
            total = sum(map(len, truths))
            with ThreadPoolExecutor(2) as pool:
                found = at_equal_error(
                    list(pool.map(partial(detect, model, levels), pictures)), total
                )
            if levels == LEVELS[0]:
                write_locations(out / f"foundLocations{suffix}.txt", found, 3 if suffix else 2)
            cells.append(f"{missed(found, truths)} of {total}")
        name = f"{levels} levels" if levels > 1 else "bag of words"
        row(name, *cells, round(time.perf_counter() - began))
    print(f"\n{time.perf_counter() - start:.0f} s in all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
