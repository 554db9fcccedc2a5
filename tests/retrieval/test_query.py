import math
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest
from PIL import ExifTags, Image

from benchmarks.retrieval_peers import each_to_the_end
from subwindow import Index
from subwindow.boxes import iou
from subwindow.images import find_images, read_image
from subwindow.retrieval.matching import match
from subwindow.retrieval.ranking import Candidates, best_first
from tests.photographs import texture, write_textures

BOX = (60, 30, 140, 90)


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("k", [1, 5, 100])
@pytest.mark.parametrize("seed", [3, 40, 1000])
def test_the_top_k_are_those_of_searching_every_image_to_the_end(
    textures_index, monkeypatch, seed, k, rerank
):
    hits = textures_index.find(texture(seed), BOX, k, rerank=rerank)
    assert len(hits) >= min(k, 30)
    monkeypatch.setattr("subwindow.retrieval.query.best_first", each_to_the_end)
    assert hits == textures_index.find(texture(seed), BOX, k, rerank=rerank)


def test_most_images_are_never_searched(textures_index):
    features = textures_index.describer.of_query(texture(7)[10:110, 20:150])
    candidates = Candidates(match(textures_index.store, features.descriptors))
    begin, begun = candidates.search, []
    candidates.search = lambda candidate: begun.append(candidate) or begin(candidate)
    (first, _), _, _ = islice(best_first(candidates), 3)
    assert candidates.images[first] == 7
    assert len(begun) < 15 < 45 < len(candidates)


@pytest.mark.parametrize(("zoom", "turn"), [(1, 0), (0.6, 0), (2, 0), (1.3, 90), (1, 180)])
def test_a_crop_is_found_with_its_box(textures_index, zoom, turn):
    crop = Image.fromarray(texture(11)).crop(BOX).resize((round(80 * zoom), round(60 * zoom)))
    first, second, *_ = textures_index.find(crop.rotate(turn, expand=True).point(lambda v: v + 20))
    assert first.path.name == "11.png"
    assert iou(first.box, BOX).item() > 0.9
    assert first.score > 3 * second.score
    assert (first.doubtful, second.doubtful) == (False, True)


def test_a_logo_is_found_in_every_image_that_has_it_and_one_of_two_is_boxed(tmp_path):
    write_textures(tmp_path, range(4))
    points = {"once.png": [(20, 30)], "twice.png": [(10, 10), (200, 150)]}
    for seed, (name, corners) in enumerate(points.items(), start=50):
        scene = Image.fromarray(texture(seed, (320, 240)))
        for corner in corners:
            scene.paste(Image.fromarray(texture(99, (80, 64))), corner)
        scene.save(tmp_path / name)
    hits = Index.build(tmp_path, tmp_path / "i").find(texture(99, (80, 64)), k=2)
    assert {hit.path.name for hit in hits} == set(points)
    for hit in hits:
        assert iou(hit.box, [(x, y, x + 80, y + 64) for x, y in points[hit.path.name]]).max() > 0.9


def test_the_box_in_a_large_turned_jpeg_is_in_its_upright_pixels(tmp_path):
    upright = Image.fromarray(texture(5)).resize((2400, 1800))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)
    (hit,) = Index.build(tmp_path, tmp_path / "i").find(texture(5), BOX)
    assert iou(hit.box, np.multiply(BOX, 15)).item() > 0.9


def test_no_match_is_lost_when_there_are_unusually_many(textures_index, monkeypatch):
    expected = textures_index.find(texture(4))
    monkeypatch.setattr("subwindow.retrieval.matching.USUAL_MATCHES", 10)
    assert textures_index.find(texture(4)) == expected


def test_threads_share_an_index(textures_index):
    queries = [texture(seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(textures_index.find, queries)) == [*map(textures_index.find, queries)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"box": (100, 0, 161, 50)}, r"box \(100, 0, 161, 50\) .* outside the 160×120 query"),
        ({"box": (-1, 0, 50, 50)}, "outside"),
        ({"box": (50, 50, 20, 80)}, "is empty"),
        ({"box": (0, 0, math.nan, 80)}, "is empty"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"k": 0}, "k must be at least 1"),
        ({"query": np.full((90, 90), 200, np.uint8)}, "the 90×90 query has no features"),
        ({"box": (5, 5, 6, 6)}, "the 1×1 query has no features"),
    ],
)
def test_a_bad_query_is_explained(textures_index, arguments, message):
    with pytest.raises(ValueError, match=message):
        textures_index.find(**{"query": texture(0)} | arguments)


def test_crops_of_real_photographs_find_their_sources(data, tmp_path):
    paths = [*find_images(data / "coco128")][:12]
    index = Index.build(paths, tmp_path / "i")
    assert (tmp_path / "i").stat().st_size < 600_000 + 28_000 * len(paths)
    right = 0
    for path in paths:
        image = Image.fromarray(read_image(path))
        box = tuple(np.multiply(image.size * 2, (1, 1, 2, 2)) // 3)
        hit = index.find(image.crop(box).reduce(2))[0]
        right += hit.path == path.resolve() and iou(hit.box, box).item() > 0.5
    assert right >= 11
