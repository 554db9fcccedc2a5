"""Archives move."""

import shutil

import pytest

from subwindow import Index
from tests.photographs import Watched, texture, write_textures


@pytest.fixture(params=["i", "photos/i", "indexes/i"])
def name(request, tmp_path):
    """Of an index within `old`, of three images there and one that is not."""
    write_textures(tmp_path / "old" / "photos", range(2))
    write_textures(tmp_path / "old" / "photos" / "sub", [2])
    write_textures(tmp_path / "outside", [3])
    Index.build([tmp_path / "old", tmp_path / "outside"], tmp_path / "old" / request.param)
    return request.param


def assert_answers(index, folder, outside):
    names = "00.png", "01.png", "sub/02.png"
    expected = [*(folder / "photos" / name for name in names), outside / "03.png"]
    assert index.paths == expected
    assert [index.find(texture(seed), k=1)[0].path for seed in range(4)] == expected


def copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copy)  # with new times


@pytest.mark.parametrize("carry", [shutil.move, copy])
def test_an_index_follows_the_images_that_came_with_it(tmp_path, name, carry, caplog):
    new = tmp_path / "far" / "away"
    new.parent.mkdir()
    carry(tmp_path / "old", new)
    assert_answers(Index.open(new / name), new, tmp_path / "outside")
    with Watched() as executor:
        assert_answers(Index.build(new, new / name, executor=executor), new, tmp_path / "outside")
    assert executor.jobs == 0
    assert not {"absent", "vanished"} & set(caplog.text.replace(",", " ").split())


def test_an_index_that_moves_alone_is_not_misled_by_namesakes(tmp_path, name):
    (other,) = write_textures(tmp_path / "new" / "photos", [70])
    other.rename(other.with_name("00.png"))
    (tmp_path / "new" / name).parent.mkdir(exist_ok=True)
    (tmp_path / "old" / name).rename(tmp_path / "new" / name)
    assert_answers(Index.open(tmp_path / "new" / name), tmp_path / "old", tmp_path / "outside")


def test_an_image_deleted_from_a_copy_is_not_found_in_the_original(tmp_path, name):
    copy(tmp_path / "old", new := tmp_path / "new")
    (new / "photos" / "00.png").unlink()
    assert Index.open(new / name).find(texture(0))[0].doubtful
    assert len(Index.build(new, new / name)) == 3
