import json

import numpy as np

from subwindow.cli.output import BoxPrinter


def test_json_lines(capsys):
    printer = BoxPrinter(as_json=True)
    printer.print("кот.jpg", np.float32([[1, 2, 3.1, 4]]), np.float32([0.5]), np.array(["<b>"]))
    printer.print("empty.jpg", [], [], [])
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [
        {"path": "кот.jpg", "boxes": [{"box": [1, 2, 3.1, 4], "score": 0.5, "label": "<b>"}]},
        {"path": "empty.jpg", "boxes": []},
    ]


def test_a_table_keeps_names_as_text(capsys):
    printer = BoxPrinter()
    printer.print("a\n\udcff.jpg", [(1, 2, 3, 4)], [0.5], ["\x1b[31m猫"])
    printer.print("empty.jpg", [], [], [])
    header, row, empty = capsys.readouterr().out.splitlines()
    assert header.split() == ["x0", "y0", "x1", "y1", "score", "label", "path"]
    assert row.split() == ["1", "2", "3", "4", "0.5", r"\x1b[31m猫", r"a\n\udcff.jpg"]
    assert "no box" in empty
