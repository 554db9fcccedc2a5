"""Small labelled pictures of discs and bars, which a detector learns in a second or two."""

import numpy as np
from PIL import Image, ImageDraw

from subwindow.boxes import overlap
from tests.labelling import truth

SHAPES = {"disc": ((26, 26), "orange"), "<b>баr": ((16, 40), "cyan")}


def scene(seed, size=(192, 160), count=5):
    """A picture, its boxes and their classes. Objects may touch, but hardly overlap."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(0, 110, (size[1] // 8, size[0] // 8, 3), np.uint8)
    picture = Image.fromarray(noise).resize(size)
    boxes, names = [], []
    while len(boxes) < count:
        name = list(SHAPES)[len(boxes) % 2]
        shape, colour = SHAPES[name]
        corner = rng.integers(0, np.subtract(size, shape))
        box = [*corner, *(corner + shape)]
        if overlap(box, boxes).max(initial=0) < 0.05:
            draw(picture, box, colour)
            boxes.append(box)
            names.append(name)
    return picture, np.reshape(boxes, (-1, 4)), np.array(names, str)


def draw(picture, box, colour="orange"):
    ImageDraw.Draw(picture).ellipse((box[0], box[1], box[2] - 1, box[3] - 1), colour, "black")


def sample(folder, name, picture, boxes, names):
    picture.save(folder / name)
    return truth(boxes, names, path=folder / name, size=picture.size)


def samples(folder, seeds, **options):
    return [sample(folder, f"{seed}.png", *scene(seed, **options)) for seed in seeds]
