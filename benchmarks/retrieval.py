"""Finding by example: crops, logos, small objects, buttons, kinds, 10,000 images, two cores.

    python benchmarks/retrieval.py DATA WORK [--parts PART...] [--features dinov2] [--model MODEL]

DATA holds raccoon/, coco128/, bccd/, logos/ and suite/. WORK keeps images and indexes between runs,
so empty it after a change to what an index holds. `scale` and `boxes` also run with 0.1.0.
Times are CPU time on one core, except that `cores` goes by the clock. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import retrieval_sets as sets
from PIL import Image
from retrieval_peers import MatchTemplate, SiftRansac
from threadpoolctl import threadpool_limits

import subwindow as sw
from subwindow.boxes import iou
from subwindow.images import find_images

# The peak that getrusage reports would include this process, from which the child is forked.
MEASURED = """
import pathlib, sys, time
from subwindow.cli import main
assert main(sys.argv[1:]) == 0
status = pathlib.Path("/proc/self/status").read_text()
print(time.process_time(), int(status.split("VmHWM:")[1].split()[0]) / 1000)
"""


def indexed(options, name, paths):
    file = options.work / f"{name}-{options.features}.index"
    if file.exists():
        return sw.Index.open(file)
    return sw.Index.build(paths, file, features=options.features)


def ranking(index, query, **options):
    try:
        return index.find(query, **options)
    except ValueError:  # a query without features is a miss
        return []


def verified(index, query):
    return [hit for hit in ranking(index, query) if not hit.doubtful]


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


def first_hit(index, find=ranking, **options):
    return lambda query: next(((hit.path, hit.box) for hit in find(index, query, **options)), None)


def chance_hits(name, index, queries):
    """Report how many queries for absent things have a verified hit."""
    row(
        f"absent: {name}",
        f"{sum(bool(verified(index, each)) for each in queries)} of {len(queries)}",
    )


def crops(options):
    paths = sets.photographs(options.data)
    index, queries = indexed(options, "photographs", paths), crops_of(paths, options)
    print(f"\n{len(paths)} photographs")
    row("index, kB a megapixel", f"{kilobytes(index) / megapixels(paths):.0f}")
    row("method", "queries", "first and IoU 0.5", "ms a query")
    methods = [
        ("subwindow", first_hit(index), queries),
        ("subwindow, no reranking", first_hit(index, rerank=False), queries),
    ]
    if few := queries[: options.peer_queries]:
        methods += [
            ("subwindow", first_hit(index), few),
            ("SIFT and RANSAC", SiftRansac(paths), few),
            ("matchTemplate", MatchTemplate(paths), few),
        ]
    for name, method, asked in methods:
        right, seconds = trial(method, asked)
        row(name, len(asked), f"{right.mean():.1%}", f"{1000 * seconds.mean():.0f}")
    others = sets.crops(sets.logos(options.data)[0], options.queries // 2, options.seed)
    chance_hits("crops of other photographs", index, [query for query, _, _ in others])


def crops_of(paths, options):
    return sets.crops(paths, options.queries, options.seed)


def boxes(options):
    """A trial of crops that is small enough for DINOv2."""
    paths = sets.photographs(options.data)[:320:16]
    find, overlaps = first_hit(indexed(options, "few", paths)), []
    for query, path, box in sets.crops(paths, 40, options.seed):
        found = find(query)
        overlaps.append(iou(found[1], box).item() if found and found[0] == path else 0)
    print(f"\n{len(overlaps)} crops of {len(paths)} photographs, {options.features}")
    row("mean IoU of the first box", f"{np.mean(overlaps):.2f}")
    row("first and IoU 0.5", np.count_nonzero(np.array(overlaps) >= 0.5))


def things(options, name, archive, queries):
    """Report on the first ten of each ranking, and return the index."""
    index = indexed(options, name, archive)
    rankings = [(thing, ranking(index, thing.picture)) for thing in queries]
    marks = [(sets.is_right(hit, thing), hit.doubtful) for thing, hits in rankings for hit in hits]
    right, doubtful = np.transpose(marks)
    print(f"\n{name}: {len(queries)} queries, {len(archive)} images, {options.features}")
    row("right of the first ten", f"{right.sum() / 10 / len(queries):.1%}")
    row("verified, and right of those", (~doubtful).sum(), (right & ~doubtful).sum())
    row("right, but doubtful", (right & doubtful).sum())
    return index, rankings


def logos(options):
    archive, queries = sets.logos(options.data)
    index, rankings = things(options, "logos", archive, queries)
    row("index, kB a megapixel", f"{kilobytes(index) / megapixels(archive):.0f}")
    if options.peer_queries:
        peer = SiftRansac(archive)
        right = sum(sets.is_right(hit, each) for each in queries for hit in peer.find(each.picture))
        row("right of the first ten, by SIFT and RANSAC", f"{right / 10 / len(queries):.1%}")
    wrong = sum(
        any(not hit.doubtful and hit.path not in thing.truth for hit in hits)
        for thing, hits in rankings
    )
    row("queries with a verified hit in another brand's picture", wrong)
    brands = sorted({thing.name for thing in queries})
    for half in brands[::2], brands[1::2]:
        absent = [thing for thing in queries if thing.name in half]
        others = set(archive).difference(*(thing.truth for thing in absent))
        without = indexed(options, f"logos-without-{half[0]}", sorted(others))
        chance_hits("logos, among the other half's", without, [each.picture for each in absent])


def kinds(options):
    things(options, "kinds", *sets.kinds(options.data))


def small(options):
    rng, folder = np.random.default_rng(options.seed), options.work / "mosaics"
    grounds = [*find_images([options.data / "suite" / name for name in ("aquarium", "potholes")])]
    sources = rng.permutation([*find_images(options.data / "coco128")])
    queries = sets.small_objects(grounds, sources[:100], folder, options.seed)
    index = indexed(options, "mosaics", folder)
    right, _ = trial(first_hit(index, verified), queries)
    print(f"\n{len(queries)} objects of {sets.SMALL} pixels in {len(index)} pictures")
    row("first, verified and IoU 0.5", f"{right.mean():.0%}")
    row("index, kB a megapixel", f"{kilobytes(index) / megapixels(index.paths):.0f}")
    others = sets.crops(sets.logos(options.data)[0], len(queries), options.seed)
    chance_hits("crops of other photographs", index, [query for query, _, _ in others])


def buttons(options):
    print("\nbuttons, found with a verified box of IoU 0.5")
    real = {split: sets.web_buttons(options.data, split) for split in ("train", "test")}
    present, absent = sets.drawn_buttons(options.work / "screens")
    for name, (paths, queries), others in [
        ("web-train", real["train"], [query for query, _, _ in real["test"][1]]),
        ("web-test", real["test"], None),
        ("drawn", (options.work / "screens", present), absent),
    ]:
        index = indexed(options, name, paths)
        found = sum(
            any(
                hit.path == path and iou(box, hit.boxes).max() >= 0.5
                for hit in verified(index, query)
            )
            for query, path, box in queries
        )
        row(name, f"{found} of {len(queries)}")
        if others:
            chance_hits(f"other buttons in {name}", index, others)


def kilobytes(index):
    return index.store.path.stat().st_size / 1e3


def megapixels(paths):
    return sum(np.prod(Image.open(path).size) for path in paths) / 1e6


def command(*arguments, cores=1):
    """Run subwindow in a new process. Returns its seconds, CPU seconds and peak resident MB."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    start = time.perf_counter()
    output = subprocess.check_output([*pinned, sys.executable, "-c", MEASURED, *arguments])
    return time.perf_counter() - start, *map(float, output.split()[-2:])


def scale(options):
    paths = sets.photographs(options.data)
    derived = sets.derive(paths, options.work / "derived", options.images - len(paths))
    indexed(options, "large", paths)  # The photographs alone give the words.
    file, example = options.work / f"large-{options.features}.index", options.work / "query.png"
    with sets.repeats_as_new_images():
        index = sw.Index.build(derived, file)
    queries = crops_of(paths, options)
    right, seconds = trial(first_hit(index), queries)
    tracemalloc.start()
    trial(first_hit(index), queries[:20])
    heap = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    Image.fromarray(queries[0][0]).save(example)
    print(f"\n{len(index)} images")
    row("index, kB an image", f"{kilobytes(index) / len(index):.1f}")
    row("first and IoU 0.5", f"{right.mean():.1%}")
    row("warm query, mean and slowest ms", *np.rint([1000 * seconds.mean(), 1000 * seconds.max()]))
    row("warm query, MB allocated", f"{heap / 1e6:.0f}")
    row("`subwindow find`, s", f"{command('find', file, example)[1]:.1f}")


def cores(options):
    paths = sets.photographs(options.data)
    output = options.work / "cores.out"
    jobs = [(["index", "-o", output], paths)]
    if options.model:
        many = paths + sets.derive(paths, options.work / "derived", 3000 - len(paths))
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
    parts = {
        part.__name__: part for part in (crops, boxes, logos, small, buttons, kinds, scale, cores)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--features", default="sift")
    parser.add_argument("--model", type=Path, help="a detector, to time `subwindow detect` with")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--peer-queries", type=int, default=100)
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in options.parts:
            parts[name](options)


if __name__ == "__main__":
    main()
