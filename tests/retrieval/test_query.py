import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from benchmarks.retrieval_sets import is_right, logos
from subwindow import Index
from subwindow.boxes import iou
from subwindow.images import find_images, read_image
from tests.photographs import texture, write_textures

BOX = (60, 30, 140, 90)


def thing(size=(80, 64)):
    return Image.fromarray(texture(99, size))


def lettering(colour):
    logo = Image.new("RGBA", (200, 80))
    ImageDraw.Draw(logo).text((8, 8), "Wg4@Ty", colour, ImageFont.load_default(48), stroke_width=1)
    return logo


def index_of(folder, scene):
    """Of the scene and two other pictures."""
    write_textures(folder, range(2))
    scene.save(folder / "scene.png")
    return Index.build(folder, folder / "i")


def pasted(scene, picture, corner):
    """Paste a picture, and return its box."""
    scene.paste(picture, corner, picture.convert("RGBA"))
    return (*corner, corner[0] + picture.width, corner[1] + picture.height)


@pytest.mark.parametrize("rerank", [False, True])
def test_fewer_results_are_the_first_of_more(textures_index, rerank):
    hits = textures_index.find(texture(3), BOX, 10, rerank=rerank)
    assert [hit.doubtful for hit in hits] == [False] + 9 * [True]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert textures_index.find(texture(3), BOX, 4, rerank=rerank) == hits[:4]
    assert len(textures_index.find(texture(3), BOX, 10**9, rerank=rerank)) == 60


def test_absent_things_are_doubtful(textures_index):
    assert all(textures_index.find(texture(seed), BOX)[0].doubtful for seed in range(100, 112))


@pytest.mark.parametrize(("zoom", "turn"), [(1, 0), (0.6, 0), (2, 0), (1.3, 90), (1, 180)])
def test_a_crop_is_found_with_its_box(textures_index, zoom, turn):
    crop = Image.fromarray(texture(11)).crop(BOX).resize((round(80 * zoom), round(60 * zoom)))
    first, second, *_ = textures_index.find(crop.rotate(turn, expand=True).point(lambda v: v + 20))
    assert first.path.name == "11.png"
    assert iou(first.box, BOX).item() > 0.9
    assert first.score > 3 * second.score
    assert (first.doubtful, second.doubtful) == (False, True)


@pytest.mark.parametrize("background", ["texture", "white"])
def test_every_copy_gets_its_box(tmp_path, background):
    scene = Image.fromarray(texture(50, (400, 300)))
    if background == "white":
        scene.paste("white", (0, 0, 400, 300))
    turned = thing().convert("RGBA").resize((120, 96)).rotate(30, Image.BICUBIC, expand=True)
    places = [(thing(), (10, 10)), (thing(), (90, 10)), (turned, (220, 130))]
    boxes = [pasted(scene, *place) for place in places]
    hit, other = index_of(tmp_path, scene).find(thing(), k=2)
    assert (hit.path.name, len(hit.boxes), other.doubtful, other.others) == (
        "scene.png",
        3,
        True,
        (),
    )
    assert iou(boxes, hit.boxes).max(axis=1).min() > 0.85
    assert (hit.box, hit.score) == (hit.boxes[0], max(hit.scores))


def test_more_copies_than_a_feature_has_matches_are_all_found(tmp_path):
    scene, stamp = Image.new("RGB", (780, 550), "grey"), thing((120, 100))
    boxes = [pasted(scene, stamp, (130 * x, 110 * y)) for x, y in np.ndindex(6, 5)]
    hit = index_of(tmp_path, scene).find(stamp)[0]
    assert len(hit.boxes) == 30
    assert iou(boxes, hit.boxes).max(axis=1).min() > 0.8


def test_the_box_leaves_out_the_background_of_a_loose_example(tmp_path):
    scene, loose = (
        Image.fromarray(texture(50, (400, 300))),
        Image.fromarray(texture(51, (200, 160))),
    )
    box = pasted(scene, thing((120, 96)), (150, 100))
    whole = np.add(box, (-40, -32, 40, 32))
    pasted(loose, thing((120, 96)), (40, 32))
    hit = index_of(tmp_path, scene).find(loose)[0]
    assert iou(hit.box, box).item() > 1.5 * iou(whole, box).item()


def test_a_small_thing_in_a_large_picture_is_found_and_the_index_keeps_its_size(tmp_path):
    scene = Image.fromarray(texture(50, (800, 500))).resize((2000, 1250))
    box = pasted(scene, thing((120, 120)), (940, 700))  # It lies across two tiles.
    scene.save(tmp_path / "scene.jpg")
    index = Index.build(tmp_path, tmp_path / "i")
    (hit,) = index.find(thing((120, 120)))
    assert (hit.doubtful, hit.others) == (False, ())
    assert iou(hit.box, box).item() > 0.9
    coarse = Index.build(tmp_path, tmp_path / "coarse", detail=0.1)
    for each, detail in (index, 1), (coarse, 0.1):
        used = each.store.postings.nbytes + each.store.stored_thumbnail(0).nbytes
        assert 70_000 < used / (2.5 * detail) < 100_000


@pytest.mark.parametrize("ink", ["white", "black"])
def test_a_transparent_logo_is_found_in_any_shade_and_on_any_ground(tmp_path, ink):
    for name, colour, shift in ("light", "white", 0), ("dark", "navy", 170):
        scene = Image.fromarray(texture(50 + shift, (320, 240)) // 3 + np.uint8(shift))
        box = pasted(scene, lettering(colour), (60, 100))
        scene.save(tmp_path / f"{name}.png")
    clear = Image.new("RGBA", (320, 240))
    pasted(clear, lettering("white"), (60, 100))
    hits = [hit for hit in index_of(tmp_path, clear).find(lettering(ink)) if not hit.doubtful]
    assert {hit.path.stem for hit in hits} == {"light", "dark", "scene"}
    assert iou(box, [hit.box for hit in hits]).min() > 0.7


def test_several_examples_find_the_images_of_each(textures_index):
    hits = textures_index.find([texture(5), texture(8)[30:90, 60:140]], [BOX, None], k=3)
    assert {hit.path.name for hit in hits if not hit.doubtful} == {"05.png", "08.png"}
    assert iou(BOX, [hit.box for hit in hits[:2]]).min() > 0.9


def test_the_box_in_a_large_turned_jpeg_is_in_its_upright_pixels(tmp_path):
    upright = Image.fromarray(texture(5)).resize((2400, 1800))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)
    (hit,) = Index.build(tmp_path, tmp_path / "i").find(texture(5), BOX)
    assert iou(hit.box, np.multiply(BOX, 15)).item() > 0.9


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
        ({"query": []}, "one or more examples"),
        ({"query": [texture(0)] * 2, "box": BOX}, "a box for each or for none; got 2 with 1"),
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
    assert (tmp_path / "i").stat().st_size < 270_000 + 100_000 * 0.3 * len(paths)
    right = 0
    for path in paths:
        image = Image.fromarray(read_image(path))
        box = (np.multiply(image.size * 2, (1, 1, 2, 2)) // 3).tolist()
        hit = index.find(image.crop(box).reduce(2))[0]
        right += hit.path == path.resolve() and iou(hit.box, box).item() > 0.5
    assert right >= 11


def test_real_logos_are_verified_and_borrowed_features_help(data, tmp_path, monkeypatch):
    queries = [thing for thing in logos(data)[1] if thing.name in ("BMW", "Ford")]
    index = Index.build({path for thing in queries for path in thing.truth}, tmp_path / "i")

    def right():
        found = [(hit, thing) for thing in queries for hit in index.find(thing.picture)]
        return sum(is_right(hit, thing) and not hit.doubtful for hit, thing in found)

    expanded = right()
    monkeypatch.setattr("subwindow.retrieval.query.ALIKE", -1)
    assert expanded > right() > 2 * len(queries)
