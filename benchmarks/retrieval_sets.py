"""The collections and queries on which finding by example is measured."""

import csv
import io
import shutil
import zlib
from contextlib import contextmanager
from itertools import product
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

import subwindow as sw
from subwindow.boxes import area, iou
from subwindow.images import find_images, read_image

MIN_TEXTURE = 20  # the standard deviation of a crop's grey levels
NOISE = 8  # in a SIFT histogram, whose length is 512
KINDS = ("aquarium", "construction")
LARGE, TILE, SMALL = (3000, 2000), (600, 500), 120
LEAST_BUTTON = (40, 18)
SCREEN = (1280, 720)
WORDS = {  # Each with an absent one that is like it.
    "Open": "Opal",
    "Save": "Save all",
    "Close": "Clone",
    "Export": "Import",
    "Print all": "Print",
    "Undo": "Redo",
    "Zoom in": "Zoom out",
    "Search": "Delete",
    "Save PDF": "Save PNG",
    "Option 1": "Option 2",
    "Help": "Next",
    "Page 12": "Page 47",
}
STYLES = [  # The colours of the screen, the button, its frame and its word.
    ("whitesmoke", "white", "grey", "black"),
    ("white", "royalblue", "royalblue", "white"),
    ("#202020", "#383838", "silver", "gainsboro"),
]


class Thing(NamedTuple):
    picture: np.ndarray
    name: str
    truth: dict  # the boxes of that name, by the archive's images that have any


def logos(data):
    """The archive, and as queries the largest box of each picture in `queries/`."""
    folder, rows = (data / "logos").resolve(), {}
    with (folder / "boxes.csv").open() as file:
        for name, brand, *box in [*csv.reader(file)][1:]:
            rows.setdefault(folder / name, []).append((brand, [*map(int, box)]))
    archive = {path: rows[path] for path in rows if path.parent.name == "archive"}
    return [*archive], [_thing(path, rows[path], archive) for path in rows if path not in archive]


def kinds(data):
    """The test images of two of the suite's sets, and the largest box of each training image."""
    archive, queries = {}, {}
    for name, (split, rows) in product(KINDS, [("test", archive), ("train", queries)]):
        for sample in sw.read_dataset(data / "suite" / name / split).samples:
            boxes = sample.xyxy.round().astype(int).tolist()
            rows[sample.path.resolve()] = [*zip(sample.label, boxes, strict=True)]
    return [*archive], [_thing(path, rows, archive) for path, rows in queries.items() if rows]


def _thing(path, rows, archive):
    name, (x0, y0, x1, y1) = max(rows, key=lambda row: area(row[1]).item())
    truth = {each: [box for label, box in archive[each] if label == name] for each in archive}
    return Thing(read_image(path)[y0:y1, x0:x1], name, {p: b for p, b in truth.items() if b})


def is_right(hit, thing):
    """Whether its best box overlaps a true one by IoU 0.3."""
    return hit.path in thing.truth and iou(hit.box, thing.truth[hit.path]).max() >= 0.3


def photographs(data):
    """All raccoon and COCO photographs and every other blood smear, less exact copies."""
    paths = [*find_images([data / "raccoon", data / "coco128"])]
    paths += [*find_images(data / "bccd")][::2]
    return [*{path.read_bytes(): path.resolve() for path in paths}.values()]


def crops(paths, count, seed):
    """Textured crops, rescaled by 0.5 to 2, brightened and recompressed, with their sources."""
    rng, queries = np.random.default_rng(seed), []
    while len(queries) < count:
        path = paths[rng.integers(len(paths))]
        image = Image.fromarray(read_image(path))
        size = np.rint(np.multiply(image.size, rng.uniform(1 / 6, 1 / 2))).astype(int)
        corner = rng.integers(image.size - size + 1)
        box = (*corner.tolist(), *(corner + size).tolist())
        crop = image.crop(box)
        if np.std(crop.convert("L")) >= MIN_TEXTURE:
            crop = crop.resize([round(side) for side in size * 2 ** rng.uniform(-1, 1)])
            saved = io.BytesIO()
            ImageEnhance.Brightness(crop).enhance(rng.uniform(1.1, 1.3)).save(
                saved, "JPEG", quality=70
            )
            queries.append((np.asarray(Image.open(saved)), path, box))
    return queries


def small_objects(grounds, sources, folder, seed, each=10):
    """Write 6-megapixel mosaics of the `grounds`, with a turned crop of each source in one.

    Returns the queries: the crops as they were, with their pictures and boxes.
    """
    folder.mkdir(exist_ok=True)
    rng, queries, lane = np.random.default_rng(seed), [], LARGE[0] // each
    for first in range(0, len(sources), each):
        path, mosaic = folder.resolve() / f"{first}.jpg", Image.new("RGB", LARGE)
        for x, y in np.ndindex(LARGE[0] // TILE[0], LARGE[1] // TILE[1]):
            tile = Image.fromarray(read_image(grounds[rng.integers(len(grounds))]))
            mosaic.paste(tile.resize(TILE), (x * TILE[0], y * TILE[1]))
        for place, source in enumerate(sources[first : first + each]):
            crop = _textured_square(read_image(source), rng)
            small = Image.fromarray(crop).convert("RGBA").resize((SMALL, SMALL))
            turned = small.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
            x = place * lane + int(rng.integers(lane - turned.width))
            y = int(rng.integers(LARGE[1] - turned.height))
            mosaic.paste(turned, (x, y), turned)
            queries.append((crop, path, (x, y, x + turned.width, y + turned.height)))
        mosaic.save(path, quality=85)
    return queries


def _textured_square(image, rng):
    """The one of three, of up to twice the small size, whose grey levels vary the most."""
    side = min(int(rng.integers(SMALL, 2 * SMALL)), *image.shape[:2])
    corners = rng.integers(np.subtract(image.shape[:2], side - 1), size=(3, 2))
    return max((image[y : y + side, x : x + side] for y, x in corners), key=np.std)


def web_buttons(data, split):
    """Screenshots, and as queries their labelled buttons, but for tiny and blank ones."""
    samples, queries = sw.read_dataset(data / "suite" / "screenshots" / split).samples, []
    for sample in samples:
        image = read_image(sample.path)
        for name, box in zip(sample.label, sample.xyxy.round().astype(int).tolist(), strict=True):
            crop = image[box[1] : box[3], box[0] : box[2]]
            if name == "button" and all(np.greater(crop.shape[1::-1], LEAST_BUTTON)):
                queries.append((crop, sample.path.resolve(), box))
    textured = [each for each in queries if np.ptp(each[0].mean(axis=2)) >= MIN_TEXTURE]
    return [sample.path.resolve() for sample in samples], textured


def drawn_buttons(folder):
    """Write screens of buttons that differ only in their words, in each style and three sizes.

    Returns the queries that are there, and the pictures of buttons with an absent word.
    """
    folder.mkdir(exist_ok=True)
    present, absent = [], []
    for number, (style, size) in enumerate(product(STYLES, (14, 20, 30))):
        path = folder.resolve() / f"{number}.{'jpg' if number % 2 else 'png'}"
        screen = Image.new("RGB", SCREEN, style[0])
        for place, (word, other) in enumerate(WORDS.items()):
            button, x, y = _button(word, style, size), 50 + place % 4 * 301, 90 + place // 4 * 203
            screen.paste(button, (x, y))
            present.append((np.asarray(button), path, (x, y, x + button.width, y + button.height)))
            absent.append(np.asarray(_button(other, style, size)))
        screen.save(path, quality=85)
    return present, absent


def _button(word, style, size):
    ground, fill, frame, ink = style
    button = Image.new("RGB", (7 * size, 2 * size + 4), ground)
    draw = ImageDraw.Draw(button)
    corners = 0, 0, button.width - 1, button.height - 1
    draw.rounded_rectangle(corners, size // 3, fill, frame, width=1 + size // 24)
    draw.text((size, size // 2), word, ink, ImageFont.load_default(size))
    return button


def derive(paths, folder, count):
    """Cropped, tilted and stretched mirror images, which hold no query but have as much texture.

    There is one of each photograph, and the rest are copies of those.
    """
    folder.mkdir(exist_ok=True)
    derived = [folder / f"{number:05}.jpg" for number in range(count)]
    for number, target in enumerate(derived):
        if not target.exists() and number >= len(paths):
            shutil.copy(derived[number % len(paths)], target)
        elif not target.exists():
            rng = np.random.default_rng(number)
            image = ImageOps.mirror(Image.fromarray(read_image(paths[number])))
            image.thumbnail((640, 640))
            margins = rng.uniform(0, 0.2, 4) * (image.size * 2)
            part = (*margins[:2], *(image.size - margins[2:]))
            tilted = image.rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR)
            tilted.resize(image.size, box=part).save(target, quality=85)
    return derived


@contextmanager
def repeats_as_new_images():
    """Give an image that SIFT has seen its earlier features, with noise: it is ten times faster."""
    create, seen, rng = cv2.SIFT.create, {}, np.random.default_rng(0)
    noise = rng.normal(0, NOISE, (100_000, 128)).astype(np.int16)

    def describe(sift, image):
        if (key := zlib.crc32(image.tobytes())) not in seen:
            return seen.setdefault(key, sift.detectAndCompute(image, None))
        keypoints, descriptors = seen[key]
        if keypoints:
            added = noise[rng.integers(len(noise) // 2) :][: len(keypoints)]
            descriptors = (descriptors + added).clip(0, 255).astype(np.uint8)
        return keypoints, descriptors

    def repeating(*settings):
        return SimpleNamespace(detectAndCompute=lambda image, _: describe(create(*settings), image))

    with patch("cv2.SIFT", SimpleNamespace(create=repeating)):
        yield
