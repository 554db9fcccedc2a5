import numpy as np
import pytest
from safetensors.numpy import load_file

from subwindow import Index
from tests.photographs import texture, write_textures


@pytest.fixture
def content(textures_index):
    return bytearray(textures_index.store.path.read_bytes())


def opened(tmp_path, content):
    (tmp_path / "copy").unlink(missing_ok=True)
    (tmp_path / "copy").write_bytes(content)
    return Index.open(tmp_path / "copy")


def test_the_file_is_safetensors_and_is_mapped(textures_index):
    postings = textures_index.store.postings
    assert load_file(textures_index.store.path)["postings"].tobytes() == postings.tobytes()
    assert not postings.flags.owndata
    assert not postings.flags.writeable


def test_a_newer_index_asks_for_an_upgrade(tmp_path, content):
    with pytest.raises(ValueError, match=r"index format 3.*upgrade subwindow"):
        opened(tmp_path, content.replace(b'"version":"2"', b'"version":"3"'))


@pytest.mark.parametrize("length", [0, 20, 600, 5000, -1])
def test_an_index_cut_short_is_refused(tmp_path, content, length):
    with pytest.raises(ValueError, match="damaged"):
        opened(tmp_path, content[:length])


def test_a_changed_byte_is_noticed_or_changes_nothing(tmp_path, textures_index, content):
    query = texture(0)[:40, :40]
    expected = textures_index.find(query)
    rng = np.random.default_rng(0)
    for place in [*rng.integers(1500, size=150), *rng.integers(len(content), size=50)]:
        changed = content.copy()
        changed[place] ^= 1 << int(rng.integers(8))
        try:
            assert opened(tmp_path, changed).find(query) == expected
        except ValueError as error:
            assert "damaged" in str(error) or "upgrade" in str(error)


def test_damaged_postings_stop_a_query_and_an_update(tmp_path, textures_index, content):
    postings = textures_index.store.postings.tobytes()
    start = content.index(postings)
    content[start : start + len(postings) // 2] = bytes(len(postings) // 2)
    with pytest.raises(ValueError, match="copy is damaged"):
        opened(tmp_path, content).find(texture(0))
    with pytest.raises(ValueError, match="copy is damaged"):
        Index.build(write_textures(tmp_path, [77]), tmp_path / "copy")
