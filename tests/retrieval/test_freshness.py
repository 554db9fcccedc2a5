import os
import shutil

import pytest
from PIL import Image

from subwindow import Index
from tests.photographs import texture, write_textures


@pytest.fixture
def index(tmp_path):
    """Its first image is a BMP, whose size in bytes does not depend on what it shows."""
    write_textures(tmp_path / "b", range(1, 4))
    (tmp_path / "a").mkdir()
    Image.fromarray(texture(0)).save(tmp_path / "a" / "00.bmp")
    return Index.build(tmp_path, tmp_path / "i")


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.unlink(),
        lambda path: shutil.rmtree(path.parent),
        lambda path: Image.fromarray(texture(70)).save(path),
        lambda path: Image.fromarray(texture(0)).reduce(2).save(path),
        lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?"),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
    ],
)
@pytest.mark.parametrize("rerank", [False, True])
def test_a_changed_or_vanished_image_gives_way_to_the_next(index, caplog, change, rerank):
    first, *others = index.find(texture(0), rerank=rerank)
    change(first.path)
    assert index.find(texture(0), k=2, rerank=rerank) == others[:2]
    assert f"left out 1 that changed or vanished since indexing, first {first.path}" in caplog.text


def test_a_file_with_only_a_new_time_is_still_found(index):
    hits = index.find(texture(0))
    os.utime(hits[0].path, (1, 1))
    assert index.find(texture(0)) == hits


def test_an_index_away_from_its_whole_collection_answers_and_says_so(tmp_path, index, caplog):
    hits = index.find(texture(0))
    for folder in "ab":
        shutil.rmtree(tmp_path / folder)
    assert index.find(texture(0)) == hits
    assert "is absent, so results are as indexed" in caplog.text
