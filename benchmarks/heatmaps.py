"""Boxes from real heatmaps: `heatmap_boxes` against thresholding and the largest component.

    python benchmarks/heatmaps.py DATA [--cache FOLDER]

DATA holds raccoon/ (datitran/raccoon_dataset, as train/ and test/), coco128/ (in YOLO form) and the
detector's suite/. The maps come from two networks that never saw a box: ResNet-50's class
activation for its top class, and DINOv2's attention from the class token. Making them needs torch
and transformers.
"""

import argparse
import tempfile
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from timing import fastest, header, milliseconds, row

import subwindow as sw
from subwindow._util.progress import track
from subwindow.boxes import iou

SUITE = ("aquarium", "cards", "chess", "construction", "potholes", "thermal")  # of photographs
EXAMPLES = 20
THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def class_activation():
    from transformers import AutoModelForImageClassification

    network = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50").eval()

    def heatmap(pixels):
        features, head = network.resnet(pixels).last_hidden_state[0], network.classifier[1]
        top_class = head(features.mean((1, 2))).argmax()
        return (features.permute(1, 2, 0) @ head.weight[top_class]).relu()

    return heatmap


@cache
def attention():
    from transformers import AutoModel

    network = AutoModel.from_pretrained("facebook/dinov2-small", attn_implementation="eager").eval()

    def heatmap(pixels):
        last_layer = network(pixels, output_attentions=True).attentions[-1]
        return last_layer[0, :, 0, 1:].mean(0).reshape(16, 16)

    return heatmap


def map_of(network, sample, folder):
    """An image's map, which is kept in a folder."""
    kept = folder / f"{network.__name__}-{'-'.join(sample.path.parts[-3:])}.npy"
    if not kept.exists():
        import torch

        small = cv2.resize(sw.read_image(sample.path), (224, 224), interpolation=cv2.INTER_AREA)
        pixels = (small.astype(np.float32) / 255 - MEAN) / DEVIATION
        with torch.no_grad():
            np.save(kept, network()(torch.from_numpy(pixels).permute(2, 0, 1)[None]).numpy())
    return np.load(kept)


def splits(data):
    """Each set's training and test images, among those with a box."""

    def read(folder):
        return [each for each in sw.read_dataset(data / folder).samples if len(each.xyxy)]

    coco = read("coco128")
    sets = {"raccoon": (read("raccoon/train"), read("raccoon/test"))}
    sets["coco128"] = coco[::2], coco[1::2]
    return sets | {
        name: (read(f"suite/{name}/train"), read(f"suite/{name}/test")) for name in SUITE
    }


def largest_component(threshold, values, size):
    """The usual recipe, at a share of the map's range, or at Otsu's level for None."""
    levels = cv2.normalize(cv2.resize(values, size), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    rule = cv2.THRESH_OTSU if threshold is None else cv2.THRESH_BINARY
    _, mask = cv2.threshold(levels, 255 * (threshold or 0), 1, rule)
    components = cv2.connectedComponentsWithStats(mask)[2][1:]
    x, y, width, height, _ = components[components[:, cv2.CC_STAT_AREA].argmax()]
    return x, y, x + width, y + height


def ours(baseline, values, size):
    return [match.box for match in sw.heatmap_boxes(values, 1, image_size=size, baseline=baseline)]


def mean_iou(locate, level, cases):
    found = (iou(locate(level, values, each.size), each.xyxy) for each, values in cases)
    return np.mean([overlaps.max(initial=0) for overlaps in found])


def figures(train, test):
    """The mean IoU of the default, 20%, Otsu's level, a fitted baseline and a tuned threshold."""
    samples, maps = zip(*train, strict=True)
    boxes, sizes = [each.xyxy for each in samples], [each.size for each in samples]
    fitted = sw.fit_baseline(maps, boxes, image_size=sizes)
    tuned = max(THRESHOLDS, key=partial(mean_iou, largest_component, cases=train))
    methods = (
        (ours, None),
        (largest_component, 0.2),
        (largest_component, None),
        (ours, fitted),
        (largest_component, tuned),
    )
    return [mean_iou(locate, level, test) for locate, level in methods]


def compare(sets, folder):
    header("map", "images", "default", "20%", "Otsu", "lead", "fitted", "tuned threshold")
    summary = []
    for kind, network in (("CAM", class_activation), ("attention", attention)):
        table = {}
        for name, (train, test) in sets.items():
            parts = train[:EXAMPLES], track(test, f"Maps of {name}")
            cases = ([(each, map_of(network, each, folder)) for each in part] for part in parts)
            table[name] = figures(*cases)
        table["suite"] = np.mean([table[name] for name in SUITE], axis=0)
        for name, (default, fifth, otsu, *learned) in table.items():
            line = default, fifth, otsu, default - max(fifth, otsu), *learned
            row(kind, name, *shown(line))
            summary += [] if name in SUITE else [line]
    row("mean", "raccoon, coco128, suite", *shown(np.mean(summary, axis=0)))


def shown(line):
    return [f"{value:{'+' if column == 3 else ''}.3f}" for column, value in enumerate(line)]


def time_stacks(samples, folder):
    header("map, enlarged to", "ms a map, one by one", "in a stack", "threshold")
    maps = np.stack([map_of(attention, each, folder) for each in samples])
    for size in ((640, 480), (4000, 3000)):
        calls = (
            lambda size=size: [sw.heatmap_boxes(each, 1, image_size=size) for each in maps],
            partial(sw.heatmap_boxes, maps, 1, image_size=size),
            lambda size=size: [largest_component(0.2, each, size) for each in maps],
        )
        row("{}×{}".format(*size), *(milliseconds(fastest(call) / len(maps)) for call in calls))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the maps")
    parser.add_argument("--only", choices=("accuracy", "time"))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    sets = splits(arguments.data)
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.cache or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.only != "time":
            compare(sets, folder)
        if arguments.only != "accuracy":
            time_stacks(sets["raccoon"][1], folder)


if __name__ == "__main__":
    main()
