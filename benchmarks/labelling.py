"""How much work the labelling page's suggestions save a simulated person.

    python benchmarks/labelling.py DATA [CASE ...]

The person takes the pictures in the order of their names, and leaves the slider where it starts. A
suggestion of IoU 0.5 with a true box is accepted, and relabelled if its class is wrong; the others
are deleted, and what is missing is drawn. The learner has a round for each edit, and a few for
each picture, which is less time than a person leaves it. The last column is for a person who
instead sets the slider at its best for each picture.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from timing import header, row

import subwindow as sw
from subwindow.boxes import Detections, iou, match
from subwindow.datasets import Sample
from subwindow.detector.training.learner import Learner

CASES = {
    "bccd": ("bccd", "train"),
    "raccoon": ("raccoon/train", None),
    **{name: (f"suite/{name}/train", None) for name in ("chess", "cards", "construction")},
}
PICTURES = 20
SHOWN = 0.5  # The confidence at which the page's slider starts.
ROUNDS_PER_PICTURE = 3
DRAWN_AT_ONCE = 3


def label(learner: Learner, sample: Sample) -> np.ndarray:
    """Label one picture. Returns the draws, deletions, relabellings and true boxes."""
    true, names = sample.xyxy[~sample.ignored], sample.label[~sample.ignored]
    marks, marked = true.copy(), np.zeros(len(true), bool)
    rejected, draws, relabels = np.zeros((0, 4)), 0, 0
    while True:
        before = draws + len(rejected) + relabels
        shown, free = learner.suggest(sample.path).above(SHOWN), np.flatnonzero(~marked)
        matches = match(shown.xyxy, true[free])
        taken = free[matches.true_index[matches.right]]
        marks[taken], marked[taken] = shown.xyxy[matches.right], True
        relabels += np.sum(shown.label[matches.right] != names[taken])
        rejected = np.vstack([rejected, shown.xyxy[matches.wrong]])
        drawn = np.flatnonzero(~marked)[:DRAWN_AT_ONCE]
        marked[drawn], draws = True, draws + len(drawn)
        wrong = rejected[iou(rejected, marks[marked]).max(axis=1, initial=0) < 0.5]
        learner.teach(sample.path, marks[marked], names[marked], marked.all(), wrong)
        edits = draws + len(rejected) + relabels - before
        for _ in range(edits + ROUNDS_PER_PICTURE * marked.all()):
            learner.learn()
        if marked.all():
            return np.array([draws, len(rejected), relabels, len(true)])


def fewest_edits(found: Detections, sample: Sample) -> int:
    """The edits of one who sets the slider at its best, once, and mends what it shows."""
    true, names = sample.xyxy[~sample.ignored], sample.label[~sample.ignored]
    matches = match(found.xyxy, true)
    savings = np.where(matches.right, 0, -1)
    savings[matches.right] = found.label[matches.right] == names[matches.true_index[matches.right]]
    return len(true) - np.cumsum(savings).max(initial=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    options = parser.parse_args()
    header("set", "drawn", "deleted", "relabelled", "true boxes", "edits / true", "with the slider")
    shares = []
    for name in options.cases:
        folder, split = CASES[name]
        samples = sw.read_dataset(options.data / folder, split=split).samples
        samples = sorted(samples, key=lambda each: each.path.name)
        learner = Learner(sw.read_image, pictures=[each.path for each in samples])
        work = np.array(
            [
                (fewest_edits(learner.suggest(each.path), each), *label(learner, each))
                for each in samples[:PICTURES]
            ]
        )
        sliding, work = work[:, 0], work[:, 1:]
        print(name, "edits by picture:", work[:, :3].sum(axis=1), file=sys.stderr)
        shares.append(np.array([work[:, :3].sum(), sliding.sum()]) / work[:, 3].sum())
        row(name, *map(str, work.sum(axis=0)), *(f"{share:.2f}" for share in shares[-1]))
    row("mean", "", "", "", "", *(f"{share:.2f}" for share in np.mean(shares, axis=0)))


if __name__ == "__main__":
    main()
