"""Finding by example: accuracy beside OpenCV, growth to 10,000 images, and use of two cores.

    python benchmarks/retrieval.py DATA WORK [--parts accuracy scale cores] [--model MODEL]

DATA holds raccoon/, coco128/ and bccd/. WORK keeps the derived images between runs.
Times are CPU time on one core, except that `cores` goes by the clock. It needs Linux.
"""

import argparse
import io
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from retrieval_peers import MatchTemplate, SiftRansac, each_to_the_end
from threadpoolctl import threadpool_limits

import subwindow as sw
from subwindow.boxes import iou
from subwindow.images import find_images, read_image
from subwindow.retrieval.ranking import best_first

MIN_TEXTURE = 20  # the standard deviation of a crop's grey levels
# The peak that getrusage reports would include this process, from which the child is forked.
MEASURED = """
import pathlib, sys, time
from subwindow.cli import main
assert main(sys.argv[1:]) == 0
status = pathlib.Path("/proc/self/status").read_text()
print(time.process_time(), int(status.split("VmHWM:")[1].split()[0]) / 1000)
"""


def photographs(data):
    """All raccoon and COCO photographs and every other blood smear, less exact copies."""
    paths = [*find_images([data / "raccoon", data / "coco128"])]
    paths += [*find_images(data / "bccd")][::2]
    return [*{path.read_bytes(): path.resolve() for path in paths}.values()]


def make_queries(paths, count, seed):
    """Textured crops, rescaled by 0.5 to 2, brightened and recompressed, with their sources."""
    rng, queries = np.random.default_rng(seed), []
    while len(queries) < count:
        path = paths[rng.integers(len(paths))]
        image = Image.fromarray(read_image(path))
        size = np.rint(np.multiply(image.size, rng.uniform(1 / 6, 1 / 2))).astype(int)
        corner = rng.integers(image.size - size + 1)
        box = (*corner, *(corner + size))
        crop = image.crop(box)
        if np.std(crop.convert("L")) >= MIN_TEXTURE:
            crop = crop.resize([round(side) for side in size * 2 ** rng.uniform(-1, 1)])
            saved = io.BytesIO()
            ImageEnhance.Brightness(crop).enhance(rng.uniform(1.1, 1.3)).save(
                saved, "JPEG", quality=70
            )
            queries.append((np.asarray(Image.open(saved)), path, box))
    return queries


def trial(method, queries):
    """For each query, whether the first result was right, and the seconds that it took."""
    method(queries[0][0])
    right, seconds = [], []
    for query, path, box in queries:
        start = time.process_time()
        found = method(query)
        seconds.append(time.process_time() - start)
        right.append(bool(found) and found[0] == path and iou(found[1], box).item() >= 0.5)
    return np.array(right), np.array(seconds)


def first_hit(index, rerank=True, ranking=best_first):
    def method(query):
        try:
            with patch("subwindow.retrieval.query.best_first", ranking):
                hits = index.find(query, rerank=rerank)
        except ValueError:  # a query without features is a miss
            return None
        return hits and (hits[0].path, hits[0].box)

    return method


def accuracy(options, paths, queries):
    file = options.work / "photographs.index"
    file.unlink(missing_ok=True)
    index = sw.Index.build(paths, file)
    print(f"\n{len(paths)} photographs\n| method | queries | first and IoU 0.5 | ms a query |")
    few = queries[: options.peer_queries]
    for name, method, asked in [
        ("subwindow", first_hit(index), queries),
        ("subwindow, no reranking", first_hit(index, rerank=False), queries),
        ("subwindow", first_hit(index), few),
        ("SIFT and RANSAC", SiftRansac(paths), few),
        ("matchTemplate", MatchTemplate(paths), few),
    ]:
        right, seconds = trial(method, asked)
        row(name, len(asked), f"{right.mean():.1%}", f"{1000 * seconds.mean():.0f}")


def derive(paths, folder, count):
    """Cropped, tilted and stretched mirror images, which hold no query but have as much texture."""
    folder.mkdir(exist_ok=True)
    derived = [folder / f"{number:05}.jpg" for number in range(count)]
    for number, target in enumerate(derived):
        if not target.exists():
            rng = np.random.default_rng(number)
            image = ImageOps.mirror(Image.fromarray(read_image(paths[number % len(paths)])))
            image.thumbnail((640, 640))
            margins = rng.uniform(0, 0.2, 4) * (image.size * 2)
            part = (*margins[:2], *(image.size - margins[2:]))
            tilted = image.rotate(rng.uniform(-10, 10), Image.Resampling.BILINEAR)
            tilted.resize(image.size, box=part).save(target, quality=85)
    return derived


def share_searched(index, queries):
    searched = set()

    def counting(candidates):
        begin, query = candidates.search, object()
        candidates.search = lambda candidate: searched.add((query, candidate)) or begin(candidate)
        return best_first(candidates)

    trial(first_hit(index, ranking=counting), queries)
    return len(searched) / (len(queries) + 1) / len(index)


def command(*arguments, cores=1):
    """Run subwindow in a new process. Returns its seconds, CPU seconds and peak resident MB."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    start = time.perf_counter()
    output = subprocess.check_output([*pinned, sys.executable, "-c", MEASURED, *arguments])
    return time.perf_counter() - start, *map(float, output.split()[-2:])


def scale(options, paths, queries):
    """One index grows through the sizes, as a user's would."""
    file, example, few = options.work / "growing.index", options.work / "query.png", queries[:20]
    file.unlink(missing_ok=True)
    Image.fromarray(queries[0][0]).save(example)
    columns, before = [], 0
    for count in options.sizes:
        images = paths + derive(paths, options.work / "derived", count - len(paths))
        _, indexing, indexing_peak = command("index", *images, "-o", file)
        index = sw.Index.open(file)
        right, seconds = trial(first_hit(index), queries)
        _, exhaustive = trial(first_hit(index, ranking=each_to_the_end), few)
        tracemalloc.start()
        searched = share_searched(index, few)
        heap = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        _, finding, finding_peak = command("find", file, example)
        columns.append(
            {
                "images": len(index),
                "index, kB an image": f"{file.stat().st_size / len(index) / 1e3:.1f}",
                "indexing, ms an image": f"{1000 * indexing / (count - before):.0f}",
                "indexing, peak MB": f"{indexing_peak:.0f}",
                "first and IoU 0.5": f"{right.mean():.1%}",
                "warm query, mean ms": f"{1000 * seconds.mean():.0f}",
                "warm query, slowest ms": f"{1000 * seconds.max():.0f}",
                "warm query, MB allocated": f"{heap / 1e6:.0f}",
                "images searched": f"{searched:.1%}",
                "each image to the end, ms": f"{1000 * exhaustive.mean():.0f}",
                "ratio, same queries": f"{exhaustive.mean() / seconds[: len(few)].mean():.0f}×",
                "`subwindow find`, s": f"{finding:.1f}",
                "`subwindow find`, peak MB": f"{finding_peak:.0f}",
            }
        )
        before = count
    print()
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


def cores(options, paths, queries):
    output = options.work / "cores.out"
    jobs = [(["index", "-o", output], paths)]
    if options.model:
        many = paths + derive(paths, options.work / "derived", 3000 - len(paths))
        jobs.append((["detect", options.model, "--counts", output], many))
        command("detect", options.model, paths[0])  # so that compiling is not timed
    print("\n| command | images | one core, s | two cores, s | ratio |")
    for arguments, images in jobs:
        seconds = []
        for count in 1, 2:
            output.unlink(missing_ok=True)
            seconds.append(command(*arguments, *images, cores=count)[0])
        one, two = seconds
        row(arguments[0], len(images), f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parts = {part.__name__: part for part in (accuracy, scale, cores)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--model", type=Path, help="a detector, to time `subwindow detect` with")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--peer-queries", type=int, default=100)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 3000, 10_000])
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    paths = photographs(options.data)
    queries = make_queries(paths, options.queries, options.seed)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in options.parts:
            parts[name](options, paths, queries)


if __name__ == "__main__":
    main()
