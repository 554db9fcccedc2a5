from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from subwindow._util.container import Loaded, Mapped

LOADED = Loaded("model", "test.model", 2, "make model")
MAPPED = Mapped("index", "test-index", 2, "make index", frozenset())
SETTINGS = {"names": ["ä", "\udcff"], "range": [0.1, None]}
ARRAYS = {
    **{code: np.arange(6).astype(code).reshape(2, 3).T for code in "? u1 i2 u4 i8 f2 f8".split()},  # noqa: SIM905
    "scalar": np.array(1.5, np.float32),
    "empty": np.zeros((0, 4)),
}


@pytest.fixture(params=[LOADED, MAPPED], ids=["loaded", "mapped"])
def kind(request):
    return request.param


@pytest.fixture
def path(kind, tmp_path):
    kind.write(tmp_path / "file", SETTINGS, ARRAYS)
    return tmp_path / "file"


def assert_whole(arrays):
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)


def test_what_is_written_is_read_and_is_safetensors(kind, path):
    version, settings, arrays = kind.read(path)
    assert (version, settings) == (2, SETTINGS)
    assert_whole(arrays)
    assert_whole(load_file(path))


def test_an_older_file_tells_its_version_and_a_newer_one_asks_for_an_upgrade(kind, path):
    assert replace(kind, version=3).read(path).version == 2
    with pytest.raises(ValueError, match="format 2, and this release reads up to 1; upgrade"):
        replace(kind, version=1).read(path)


def test_any_cut_or_changed_byte_is_noticed_or_changes_nothing(kind, path):
    whole = path.read_bytes()
    for place in range(len(whole)):
        changed = whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        for content in whole[:place], changed:
            path.unlink()
            path.write_bytes(content)
            try:
                _, settings, arrays = kind.read(path)
            except ValueError as error:
                assert "damaged" in str(error) or "upgrade" in str(error)
            else:
                assert settings == SETTINGS
                assert_whole(arrays)


def test_another_kind_of_file_is_neither_read_nor_replaced(kind, path):
    other, before = MAPPED if kind is LOADED else LOADED, path.read_bytes()
    with pytest.raises(ValueError, match=f"is not a subwindow {other.noun}"):
        other.read(path)
    with pytest.raises(ValueError, match=f"exists and is not a subwindow {other.noun}"):
        other.write(path, {}, ARRAYS)
    assert path.read_bytes() == before


def test_an_absent_file_names_the_command_that_makes_one(kind, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"does not exist; `{kind.command}` makes one"):
        kind.read(tmp_path / "absent")


def test_a_loaded_file_has_the_same_bytes_each_time(tmp_path):
    for name in "abc":
        LOADED.write(tmp_path / name, SETTINGS, ARRAYS)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
