"""Imports run one way, in the order of the table in the contributing guide."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "subwindow"


def test_a_module_imports_only_from_those_above_it():
    guide = (ROOT / "docs" / "contributing.md").read_text()
    first_cells = re.findall(r"^\| (`.*?) \|", guide, re.M)
    order = [name for cell in first_cells for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)]
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for imported in re.findall(r"(?m)^ *from subwindow(?:\.| import )(\w+)", path.read_text()):
            assert order.index(imported) <= order.index(layer), f"{path} imports {imported}"


def test_only_detector_train_and_the_labelling_page_import_the_training_package():
    importers = [
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if "training" not in path.parts[-2:] and "subwindow.detector.training" in path.read_text()
    ]
    assert [each for each in importers if not each.startswith("labelling/")] == [
        "detector/model.py"
    ]
