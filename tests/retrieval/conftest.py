import pytest

from subwindow import Index
from tests.photographs import write_textures


@pytest.fixture(scope="session")
def textures_index(tmp_path_factory):
    """Of the textures 0 to 59; not to be changed."""
    folder = tmp_path_factory.mktemp("textures")
    return Index.build(write_textures(folder, range(60)), folder / "all.index")
