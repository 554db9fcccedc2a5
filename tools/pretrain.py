"""Make the weights that training starts from, in src/subwindow/detector/training/pretrained.

    python tools/pretrain.py COCO128 {dinov2,sift,refiner} ...

Each network learns to box any object, from that folder's photographs and from drawn scenes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from scenes import Painter

import subwindow as sw
from subwindow.datasets import Dataset, dataset_in_memory
from subwindow.detector.training import initial, views
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.descent import descend, head_descent, refiner_descent
from subwindow.detector.training.jitter import Jitters, make_jitters
from subwindow.features import as_extractor

SCENES = 1000
SOURCES = {"photographs": (2800, 11.0), "scenes": (3200, 15.0)}  # Views, and the finest cell.
TURN_RATE = 0.3
JITTERS = 50_000  # Of each source.
STEPS, RATE = 6000, 0.015


def sources(folder: Path, rng: np.random.Generator) -> dict[str, TrainingSet]:
    coco = sw.read_dataset(folder)
    painter = Painter([Image.fromarray(sw.read_image(each.path)) for each in coco.samples], rng)
    scenes = dataset_in_memory(painter.scene() for _ in range(SCENES))
    return {"photographs": whole(coco), "scenes": whole(scenes)}


def whole(dataset: Dataset) -> TrainingSet:
    """Nothing is held out. Objects of a few pixels teach nothing."""
    samples = [
        replace(each, ignored=each.ignored | ((each.xyxy[:, 2:] - each.xyxy[:, :2]).prod(1) < 150))
        for each in dataset.samples
    ]
    return TrainingSet(dataset.classes, samples, np.full(len(samples), -1), None, None)


def pretrain_head(name: str, data: dict[str, TrainingSet], rng: np.random.Generator) -> dict:
    extractor, plans, pilot = as_extractor(name), {}, []
    for source, (count, cell) in SOURCES.items():
        cells = np.full(len(data[source].samples), cell)
        plans[source] = views.plan_views(data[source], cells, count, TURN_RATE, rng)
        grids = views.describe_crops(data[source], plans[source][:100], extractor)
        pilot += [grid.reshape(-1, grid.shape[2]) for grid in grids]
    projection = views.projection_of(np.concatenate(pilot), extractor)
    seen = [
        view._replace(label=0 * view.label)
        for source, plan in plans.items()
        for view in views.label_views(
            data[source], plan, views.describe_views(data[source], plan, extractor, projection)
        )
    ]
    weights = initial.random_head(projection.axes.shape[1], 1, rng)
    descent = head_descent(weights, seen, np.ones(1), STEPS, RATE, rng)
    descent.gradient = shared_only(descent.gradient)
    descend([descent], name)
    raw = projection.axes[:, : initial.LEADING] @ weights["descriptors"]
    bias = weights["descriptors_bias"] - projection.mean @ raw
    return weights | {"descriptors": raw, "descriptors_bias": bias}


def pretrain_refiner(data: dict[str, TrainingSet], rng: np.random.Generator) -> dict:
    parts = [make_jitters(each, JITTERS, TURN_RATE, 0) for each in data.values()]
    jitters = Jitters(*map(np.concatenate, zip(*parts, strict=True)))
    jitters.label[:] = 0
    rows = np.arange(len(jitters.label))
    descent = refiner_descent(initial.random_refiner(1, rng), jitters, rows, STEPS, RATE, rng)
    descent.gradient = shared_only(descent.gradient)
    return descend([descent], "refiner")[0]


def shared(weights: dict) -> dict:
    return {name: value for name, value in weights.items() if not name.startswith("class")}


def shared_only(gradient):
    """What belongs to one class stays zero."""
    return lambda *arguments: shared(gradient(*arguments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("networks", nargs="+", choices=["dinov2", "sift", "refiner"])
    options = parser.parse_args()
    data = sources(options.photographs, np.random.default_rng(0))
    for name in options.networks:
        rng = np.random.default_rng(1)
        weights = (
            pretrain_refiner(data, rng) if name == "refiner" else pretrain_head(name, data, rng)
        )
        halves = {key: np.ascontiguousarray(w, np.float16) for key, w in shared(weights).items()}
        save_file(halves, initial.PRETRAINED / f"{name}.safetensors")


if __name__ == "__main__":
    main()
