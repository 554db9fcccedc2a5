from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs, maps and points, which the repository does not hold."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder
