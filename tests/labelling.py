"""Small images and annotations, written as labelling tools write them."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from subwindow.boxes import Detections, as_boxes
from subwindow.datasets import Sample


def write(path, content):
    """Write text, or else JSON, making the folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def photo(path, size=(200, 100), orientation=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", size, "grey").save(path, exif=exif)
    return path


def voc_object(name="cat", corners=(21, 11, 60, 50), extra=""):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in sides)
    return f"<object>{extra}<name>{escape(name)}</name><bndbox>{box}</bndbox></object>"


def voc(*objects, size=(200, 100), filename="stale.jpg"):
    return (
        f"<annotation><filename>{filename}</filename><path>C:\\gone\\{filename}</path>"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"{''.join(objects)}</annotation>"
    )


def contents(dataset):
    """Each image's name and its rows of class and corners."""
    return {
        each.path.name: [
            (name, *box) for name, box in zip(each.label, each.xyxy.round(2).tolist(), strict=True)
        ]
        for each in dataset.samples
    }


def truth(boxes, labels="cat", difficult=False, crowd=False, path=Path("a.jpg"), size=(200, 100)):
    xyxy = as_boxes(boxes)
    labels, difficult, crowd = (np.broadcast_to(x, len(xyxy)) for x in (labels, difficult, crowd))
    return Sample(path, size, xyxy, labels, difficult | crowd, crowd)


def found(boxes, confidence=0.9, labels="cat"):
    xyxy = as_boxes(boxes)
    return Detections(xyxy, *(np.broadcast_to(x, len(xyxy)) for x in (confidence, labels)))
