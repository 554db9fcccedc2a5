"""Synthetic 12-bit plates: 4000×3000 pixels, with 500 colonies of about 25 and some debris."""

from pathlib import Path

import cv2
import numpy as np

WIDTH, HEIGHT, COLONIES, DEBRIS = 4000, 3000, 500, 400


def write_colonies(folder: Path, count: int, seed: int) -> Path:
    """Write `count` plates and a CSV of their boxes. A fifth of the colonies touch another."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    lines = ["filename,xmin,ymin,xmax,ymax,class"]
    for number in range(count):
        plate = cv2.resize(rng.uniform(500, 1200, (9, 12)).astype(np.float32), (WIDTH, HEIGHT))
        for start in rng.integers(0, (WIDTH, HEIGHT), (DEBRIS, 2)):
            end = start + rng.integers(-30, 30, 2)
            cv2.line(
                plate, start.tolist(), end.tolist(), rng.uniform(1400, 2600), rng.integers(2, 6)
            )
        for x, y in _centres(rng):
            a, b = rng.integers(11, 15, 2).tolist()
            cv2.ellipse(plate, (x, y), (a, b), 0, 0, 360, rng.uniform(1600, 2600), -1)
            lines.append(f"{number}.png,{x - a},{y - b},{x + a + 1},{y + b + 1},colony")
        noisy = cv2.GaussianBlur(plate, (0, 0), 1.2) + 90 * rng.standard_normal(
            plate.shape, np.float32
        )
        cv2.imwrite(str(folder / f"{number}.png"), noisy.clip(0, 4095).astype(np.uint16))
    (folder / "boxes.csv").write_text("\n".join(lines))
    return folder


def _centres(rng: np.random.Generator) -> list[list[int]]:
    centres = np.empty((0, 2))
    while len(centres) < COLONIES:
        centre = rng.uniform(50, (WIDTH - 50, HEIGHT - 50))
        if len(centres) % 10 == 9:
            angle = rng.uniform(0, 2 * np.pi)
            centre = centres[-1] + 23 * np.array([np.cos(angle), np.sin(angle)])
        if np.linalg.norm(centres - centre, axis=1).min(initial=np.inf) > 22:
            centres = np.vstack([centres, centre])
    return centres.astype(int).tolist()
