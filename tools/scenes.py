"""Drawn scenes with exact boxes: blobs, slabs, figures and lines of text, alone and in crowds."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIDE, SPRITE = 384, 96  # Pixels.
SIZES = (12, 150)  # The sides of objects.
LEAST_VISIBLE = 0.65
LETTERS = list("eeaaiioonnrsttlcdhmpugbyfwkTSAM10")


class Painter:
    """Paints scenes, with textures cut from photographs."""

    def __init__(self, photographs: Sequence[Image.Image], rng: np.random.Generator) -> None:
        self.photographs, self.rng = photographs, rng

    def scene(self) -> tuple[np.ndarray, np.ndarray]:
        """A picture of a few kinds of object, and the boxes of what is visible of each."""
        rng = self.rng
        picture, owners, areas = self.texture(SIDE, (0.15, 1)), np.zeros((SIDE, SIDE), int), []
        for _ in range(rng.integers(1, 5)):
            draw = self.text_kind() if rng.random() < 0.2 else self.shape_kind()
            size, place = np.exp(rng.uniform(*np.log(SIZES))), None
            for _ in range(rng.integers(1, 2 + min(20, (SIDE / size) ** 2 // 4))):
                sprite, is_text = draw(size * 2 ** rng.normal(0, 0.25))
                place = self.beside(place, np.array(sprite.size))
                mask = Image.new("L", picture.size)
                mask.paste(sprite.getchannel("A"), tuple(place))
                if is_text and mask.getbbox():
                    mask.paste(255, mask.getbbox())
                covered = np.asarray(mask) > 100
                left = np.bincount(owners[~covered], minlength=len(areas) + 1)[1:]
                if covered.sum() > 20 and np.all(left >= LEAST_VISIBLE * np.array(areas)):
                    picture.paste(sprite, tuple(place), sprite)
                    areas.append(covered.sum())
                    owners[covered] = len(areas)
        boxes = [Image.fromarray(owners == i + 1).getbbox() for i in range(len(areas))]
        return self.photographed(picture), np.reshape(boxes, (-1, 4))

    def beside(self, last: np.ndarray | None, size: np.ndarray) -> np.ndarray:
        """A corner for a sprite: half of the time, where it touches the last one."""
        if last is None or self.rng.random() < 0.5:
            return (self.rng.random(2) * (SIDE - size / 2) - size / 4).astype(int)
        angle = self.rng.uniform(0, 2 * np.pi)
        step = size * [np.cos(angle), np.sin(angle)] * self.rng.uniform(0.6, 1.3)
        return (last + step).astype(int)

    def texture(self, side: int, shares: tuple[float, float]) -> Image.Image:
        """A shaded colour, or a part of a photograph, perhaps tinted."""
        rng = self.rng
        colour = rng.uniform(0, 255, 3)
        colour += (colour.mean() - colour) * rng.random()
        if (kind := rng.random()) < 0.35:
            shades = rng.normal(0, rng.uniform(0, 30), rng.integers(2, 12, 2)).astype(np.float32)
            pixels = colour + np.asarray(Image.fromarray(shades).resize((side, side)))[..., None]
        else:
            photograph = self.photographs[rng.integers(len(self.photographs))]
            extent = min(photograph.size) * rng.uniform(*shares)
            x, y = rng.uniform(0, np.subtract(photograph.size, extent))
            pixels = np.asarray(photograph.resize((side, side), box=(x, y, x + extent, y + extent)))
            pixels = pixels + (colour - pixels) * (rng.random() if kind < 0.55 else 0)
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    def outline(self) -> Image.Image:
        """The mask of an ellipse, a slab, a blob or a body with limbs."""
        rng, mask, end = self.rng, Image.new("L", (SPRITE, SPRITE)), SPRITE - 1
        pen, kind = ImageDraw.Draw(mask), rng.integers(4)
        if kind == 0:
            pen.ellipse((0, 0, end, end), 255)
        elif kind == 1:
            pen.rounded_rectangle((0, 0, end, end), rng.integers(SPRITE // 5), 255)
        elif kind == 2:
            angles = np.linspace(0, 2 * np.pi, 60)
            waves = (np.cos(k * angles + rng.uniform(0, 7)) / k**0.7 for k in range(2, 8))
            radii = np.exp(sum(rng.normal(0, 0.3) * wave for wave in waves))
            points = end / 2 * (1 + radii / radii.max() * [np.cos(angles), np.sin(angles)])
            pen.polygon(points.T.ravel().tolist(), 255)
        else:
            pen.ellipse(tuple(SPRITE * np.array([0.3, 0.2, 0.7, 0.8])), 255)
            for _ in range(rng.integers(2, 6)):
                limb = SPRITE * np.array([0.5, rng.uniform(0.3, 0.7), *rng.random(2)])
                pen.line(tuple(limb), 255, int(rng.integers(5, 22)))
        return mask

    def shape_kind(self):
        """A function from a size to one more object of one look."""
        rng, mask, model = self.rng, self.outline(), self.texture(SPRITE, (0.05, 0.4))
        if rng.random() < 0.3:  # A rim.
            core = mask.filter(ImageFilter.GaussianBlur(rng.uniform(2, 9)))
            rim = Image.new("RGB", mask.size, (int(rng.integers(255)),) * 3)
            model = Image.composite(model, rim, core.point(lambda level: level**2 / 255))
        aspect, spin = 2 ** rng.normal(0, 0.8), rng.choice([0, 20, 180])

        def draw(size: float) -> tuple[Image.Image, bool]:
            stretch, gain = (aspect * 2 ** rng.normal(0, 0.15)) ** 0.5, rng.uniform(0.8, 1.2)
            sprite = model.rotate(rng.choice([0, 180])).point(lambda level: level * gain)
            sprite.putalpha(mask)
            sprite = sprite.resize((max(4, int(size * stretch)), max(4, int(size / stretch))))
            return sprite.rotate(rng.uniform(-spin, spin), Image.Resampling.BILINEAR, True), False

        return draw

    def text_kind(self):
        """A function from a size to one more line in one ink."""
        rng = self.rng
        ink = (
            tuple(rng.integers(256, size=3)) if rng.random() < 0.5 else (rng.choice([0, 255]),) * 3
        )

        def draw(size: float) -> tuple[Image.Image, bool]:
            words = (rng.choice(LETTERS, rng.integers(2, 8)) for _ in range(rng.integers(1, 5)))
            text, font = " ".join(map("".join, words)), ImageFont.load_default(max(8, size // 3))
            sprite = Image.new("RGBA", font.getbbox(text)[2:], (*ink, 0))
            ImageDraw.Draw(sprite).text((0, 0), text, (*ink, 255), font)
            return sprite, True

        return draw

    def photographed(self, picture: Image.Image) -> np.ndarray:
        """Blurred, faded and noisy, and at times grey."""
        rng = self.rng
        picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.2) ** 2))
        pixels = np.asarray(picture.convert("L").convert("RGB") if rng.random() < 0.2 else picture)
        pixels = (pixels - 128.0) * rng.uniform(0.5, 1.1) + rng.uniform(100, 150)
        pixels += rng.normal(0, rng.uniform(0, 2.5) ** 2, (SIDE, SIDE, 1))
        return pixels.clip(0, 255).astype(np.uint8)
