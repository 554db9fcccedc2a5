"""Boxes from real heatmaps: `heatmap_boxes` against thresholding and the largest component.

    python benchmarks/heatmaps.py DATA

DATA holds raccoon/ (datitran/raccoon_dataset, as train/ and test/) and coco128/ (in YOLO form).
Needs the `deep` extra.
The maps come from two networks that never saw a box: ResNet-50's class activation for its top
class, and DINOv2's attention from the class token.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel, AutoModelForImageClassification

import subwindow as sw
from subwindow._util.progress import track
from subwindow.boxes import iou

THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def class_activation():
    network = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50").eval()

    def heatmap(pixels):
        features, head = network.resnet(pixels).last_hidden_state[0], network.classifier[1]
        top_class = head(features.mean((1, 2))).argmax()
        return torch.einsum("c,chw->hw", head.weight[top_class], features).relu()

    return heatmap


def attention():
    network = AutoModel.from_pretrained("facebook/dinov2-small", attn_implementation="eager").eval()

    def heatmap(pixels):
        last_layer = network(pixels, output_attentions=True).attentions[-1]
        return last_layer[0, :, 0, 1:].mean(0).reshape(16, 16)

    return heatmap


@torch.no_grad()
def cases(heatmap, folder):
    """Each labelled image of a folder with its map."""
    for sample in track(sw.read_dataset(folder).samples, f"Maps of {folder}"):
        small = cv2.resize(sw.read_image(sample.path), (224, 224), interpolation=cv2.INTER_AREA)
        pixels = (small.astype(np.float32) / 255 - MEAN) / DEVIATION
        yield sample, heatmap(torch.from_numpy(pixels).permute(2, 0, 1)[None]).numpy()


def largest_component(threshold):
    """The usual recipe, at a share of the map's range, or at Otsu's level for None."""

    def locate(values, size):
        levels = cv2.normalize(cv2.resize(values, size), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        rule = cv2.THRESH_OTSU if threshold is None else cv2.THRESH_BINARY
        _, mask = cv2.threshold(levels, 255 * (threshold or 0), 1, rule)
        components = cv2.connectedComponentsWithStats(mask)[2][1:]
        x, y, width, height, _ = components[components[:, cv2.CC_STAT_AREA].argmax()]
        return x, y, x + width, y + height

    return locate


def ours(values, size):
    return sw.heatmap_boxes(values, 1, image_size=size)[0].box


def whole_image(values, size):
    return 0, 0, *size


def overlaps(locate, maps):
    return np.array(
        [iou(locate(values, each.size), each.xyxy).max(initial=0) for each, values in maps]
    )


def figures(locate, maps):
    found = overlaps(locate, maps)
    return f"{found.mean():.2f} / {np.mean(found >= 0.5):.0%}"


def milliseconds(locate, maps):
    start = time.process_time()
    overlaps(locate, maps)
    return f"{1000 * (time.process_time() - start) / len(maps):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    print("Mean IoU / share of images with IoU 0.5, against the nearest true box\n")
    print("| map | method | raccoon test | coco128 | CPU ms |\n|---|---|---|---|---|")
    for name, load in (("CAM", class_activation), ("attention", attention)):
        heatmap = load()
        train, test, coco = (
            list(cases(heatmap, data / part))
            for part in ("raccoon/train", "raccoon/test", "coco128")
        )
        tuned = max(THRESHOLDS, key=lambda level: overlaps(largest_component(level), train).mean())
        for method, locate in {
            "`heatmap_boxes`": ours,
            "component at 20%": largest_component(0.2),
            "component at Otsu's level": largest_component(None),
            f"component at {tuned:.0%}, tuned on raccoon train": largest_component(tuned),
            "the whole image": whole_image,
        }.items():
            row = (
                name,
                method,
                figures(locate, test),
                figures(locate, coco),
                milliseconds(locate, test),
            )
            print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
