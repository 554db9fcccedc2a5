"""CPU seconds of the first call of each kind. Run it with an empty NUMBA_CACHE_DIR."""

import json
import time

import numpy as np

import subwindow as sw


def main() -> None:
    rng = np.random.default_rng(0)
    scores, size = rng.normal(-0.2, 1, (120, 130)), (20, 20)
    small, single = scores[:20, :20].copy(), scores.astype(np.float32)
    words = rng.integers(0, 20, (40, 2)), rng.integers(0, 4, 40)
    others = scores.astype(int), np.sign(scores).astype("f2"), scores[::2, ::3], scores.T, single.T

    def pyramid():
        return sw.Pyramid(*words, rng.normal(size=20), size, 2)

    def prior():
        return sw.Prior(size, side=(8, 1.5))

    def histogram(kind):
        return kind(*words, [1, 2, 3, 4], size)

    calls = {
        "a map": lambda: sw.best_box(scores),
        "float32": lambda: sw.best_box(single),
        "other types and strides": lambda: [sw.best_box(each) for each in others],
        "a fixed size": lambda: sw.best_box(scores, size=(8, 8)),
        "a fixed size, float32": lambda: sw.best_box(single, size=(8, 8)),
        "several boxes": lambda: sw.best_boxes(scores, 3),
        "overlap": lambda: sw.best_boxes(small, 3, max_overlap=0.3),
        "overlap, float32": lambda: sw.best_boxes(small.astype("f4"), 3, max_overlap=0.3),
        "sum and prior": lambda: sw.best_box(sw.Sum(small) + prior()),
        "sum and prior, float32": lambda: sw.best_box(sw.Sum(small.astype("f4")) + prior()),
        "sum and two priors": lambda: sw.best_box(sw.Sum(small) + prior() + prior()),
        "pyramid": lambda: sw.best_box(pyramid()),
        "scaled pyramid": lambda: sw.best_box(2 * pyramid()),
        "pyramid and prior": lambda: sw.best_box(pyramid() + prior()),
        "intersection": lambda: sw.best_box(histogram(sw.Intersection)),
        "χ²": lambda: sw.best_box(histogram(sw.ChiSquare)),
        "intersection and sum": lambda: sw.best_box(histogram(sw.Intersection) + sw.Sum(small)),
        "heatmap": lambda: sw.heatmap_boxes(np.abs(small), image_size=(64, 64)),
    }
    sw.best_box  # noqa: B018 (importing Numba is not compiling)
    seconds = {}
    for name, call in calls.items():
        start = time.process_time()
        call()
        seconds[name] = time.process_time() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
