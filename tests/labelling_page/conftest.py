import pytest

from tests.labelling import photo


@pytest.fixture
def folder(tmp_path):
    """Four pictures of 200×100 without labels."""
    for name in "abcd":
        photo(tmp_path / "pictures" / f"{name}.jpg")
    return tmp_path / "pictures"
