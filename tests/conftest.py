import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
# The slowest go first, so that the workers end together, on quick ones.
SLOW = ("test_locate", "detector/", "labelling_page/", "test_docs", "retrieval/", "quality/")
COSTLY = ("detector", "textures_index")


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs, maps and points, which the repository does not hold."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def downloaded():
    """DINOv2's weights. Tests download nothing, unless they must all run."""
    from huggingface_hub import try_to_load_from_cache

    from subwindow.features.dinov2 import REPOSITORY, REVISION

    is_cached = try_to_load_from_cache(REPOSITORY, "model.safetensors", revision=REVISION)
    if not (is_cached or os.environ.get("SUBWINDOW_NO_SKIPS")):
        pytest.skip("needs DINOv2's weights, which `subwindow train` downloads")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker gets a whole file, or all the files that use a fixture which is slow to make."""
    groups = {item.path: name for item in items for name in COSTLY if name in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.path.stem)))
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{each}") for each in SLOW])


def pytest_sessionfinish(session):
    """With SUBWINDOW_NO_SKIPS set, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SUBWINDOW_NO_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("\nSUBWINDOW_NO_SKIPS is set, but tests were skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
