"""The stored indexes are by release 0.1.0, of two textures as /photos/00.png and 01.png."""

import gzip
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from subwindow import Index
from subwindow.boxes import iou
from subwindow.retrieval.store import INDEX
from tests.photographs import Watched, texture, write_textures

BOX = (40, 20, 140, 100)


def unpacked(folder, name):
    (folder / "i").write_bytes(gzip.decompress(Path(__file__).with_name(name).read_bytes()))
    return folder / "i"


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path, "format-1.index.gz")


def assert_found(index, seed, path, least_iou=0.9):
    hit = index.find(texture(seed), BOX)[0]
    assert (hit.path, hit.doubtful) == (path, False)
    assert iou(hit.box, BOX).item() > least_iou


def test_it_answers_unchanged(old):
    before = old.read_bytes()
    assert_found(Index.open(old), 1, Path("/photos/01.png"))
    assert old.read_bytes() == before


def test_an_update_keeps_all_that_it_had(tmp_path, old):
    before, arrays = Index.open(old).paths, INDEX.read(old).arrays
    postings, thumbnails = arrays["postings"].copy(), arrays["thumbnails"].copy()
    del arrays
    (new,) = write_textures(tmp_path / "new", [9])
    index = Index.build(new, old)
    assert (INDEX.read(old).version, index.paths) == (2, [*before, new])
    assert {*map(bytes, postings)} < {*map(bytes, index.store.postings)}
    assert np.array_equal([*map(index.store.thumbnail, range(len(before)))], thumbnails)
    shutil.rmtree(new.parent)  # So that the whole collection is away, and none of it has vanished.
    for path in index.paths:
        assert_found(index, int(path.stem), path)


def test_its_images_are_known_by_their_thumbnails_when_their_times_change(tmp_path, old):
    _, settings, arrays = INDEX.read(old)
    paths = [tmp_path / f"{seed}.bmp" for seed in range(len(arrays["sizes"]))]
    for seed, path in enumerate(paths):
        Image.fromarray(texture(seed)).save(path)
    names = [*map(os.fsencode, paths)]
    arrays |= {
        "paths": np.frombuffer(b"".join(names), np.uint8),
        "path_starts": np.cumsum([0, *map(len, names)]),
        "stamps": np.array([(path.stat().st_size, 1) for path in paths]),
    }
    replace(INDEX, version=1).write(here := tmp_path / "here", settings, arrays)
    Image.fromarray(texture(70)).save(paths[0])
    assert_found(Index.open(here), 1, paths[1])
    assert paths[0] not in [hit.path for hit in Index.open(here).find(texture(0))]
    with Watched() as executor:
        index = Index.build(tmp_path, here, executor=executor)
    assert executor.jobs == 1
    assert_found(index, 70, paths[0])


def test_one_of_dinov2_answers_and_updates(tmp_path, downloaded):
    old = unpacked(tmp_path, "format-1-dinov2.index.gz")
    assert_found(Index.open(old), 1, Path("/photos/01.png"), least_iou=0.7)
    (new,) = write_textures(tmp_path / "new", [9])
    index = Index.build(new, old)
    assert (len(index), index.features.name) == (3, "dinov2")
    assert_found(index, 9, new)
