"""Hand a detector's results to supervision, to draw them and count those in a zone.

pip install supervision
python examples/to_supervision.py model.safetensors photo.jpg annotated.png
"""

import sys

import numpy as np
import supervision as sv
from PIL import Image

import subwindow as sw


def to_supervision(found: sw.Detections, classes: tuple[str, ...]) -> sv.Detections:
    return sv.Detections(
        xyxy=found.xyxy.astype(float),
        confidence=found.confidence,
        class_id=np.array([classes.index(name) for name in found.label], dtype=int),
        data={"class_name": found.label},
    )


def main(model: str, photo: str, output: str) -> None:
    detector = sw.Detector.load(model)
    pixels = detector.read(photo)  # upright, as the boxes are, and in the model's range
    detections = to_supervision(detector.detect(photo), detector.classes)

    height, width, _ = pixels.shape
    left_half = sv.PolygonZone(
        np.array([(0, 0), (width // 2, 0), (width // 2, height), (0, height)]),
        triggering_anchors=[sv.Position.CENTER],
    )
    print(f"{left_half.trigger(detections).sum()} of {len(detections)} are in the left half")

    picture = sv.BoxAnnotator().annotate(Image.fromarray(pixels), detections)
    sv.LabelAnnotator().annotate(picture, detections).save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
