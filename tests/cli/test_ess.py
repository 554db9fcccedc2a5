import csv

import numpy as np
import pytest

from subwindow.cli import main

WEIGHTS, POINTS = "2\n-3\n1.5\n", "1 1 0\n2 1 0\n3 2 1\n4 3 2\n"


@pytest.fixture
def ess(tmp_path, monkeypatch, capsys):
    def run(weights=WEIGHTS, points=POINTS, size=(6, 5), **settings):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "w").write_bytes(weights.encode())
        (tmp_path / "p").write_bytes(points.encode())
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        status = main(["ess", *map(str, size), "w", "p"])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", ", "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff\n" + text.replace("\n", " \n\n"),
        lambda text: "# saved by NumPy\n" + text.rstrip(),
        lambda text: text.replace(" ", ".000e+00 "),
    ],
)
def test_files_as_people_save_them(ess, save):
    assert ess(save(WEIGHTS), save(POINTS), maxresults=2)[:2] == (0, "4 1 1 2 1 1.5 4 3 4 3 \n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numlevels": 2}, "w, line 3: the file ends after 3 weights, but numlevels=2"),
        ({"numlevels": 11}, "numlevels must be 1 to 10"),
        ({"maxresults": "many"}, "maxresults must be a whole number"),
        ({"points": "1 1 0\n\n1 1 3"}, "p, line 3: word 3 is outside the vocabulary of 3"),
        ({"points": "6 1 0"}, "p, line 1: point (6, 1) is outside the 6×5 image"),
        ({"points": "1 1 0\n1 1"}, "p, line 2: expected 3 in a row, but found 2"),
        ({"points": "3,4,0,2"}, "p, line 1: '3 4 0,2' is not numbers"),
        ({"points": "x y word"}, "p, line 1: 'x y word' is not numbers"),
        ({"weights": "1\n2,5\n3"}, "w, line 2: '2,5' is not numbers"),
        ({"weights": "1\nnan\n3"}, "w, line 2: 'nan' is not finite"),
        ({"weights": ""}, "ends after 0 weights"),
    ],
)
def test_bad_input_gets_one_sentence(ess, arguments, message):
    status, out, err = ess(**arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def true_score(points, weights, levels, left, top, right, bottom):
    x, y, words = points.T
    cells = ((n, i, j) for n in range(1, levels + 1) for i in range(n) for j in range(n))
    total = 0
    for (n, i, j), cell in zip(
        cells, weights.reshape(sum(np.arange(levels + 1) ** 2), -1), strict=True
    ):
        x0, x1 = left + np.array([j, j + 1]) * (right - left) // n
        y0, y1 = top + np.array([i, i + 1]) * (bottom - top) // n
        total += cell[words[(x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)]].sum()
    return total


def test_an_iteration_cap_gives_a_real_box_and_says_it_is_unproven(ess):
    rng = np.random.default_rng(0)
    points, weights = rng.integers(0, 90, (900, 3)), rng.normal(size=450)
    texts = "\n".join(map(str, weights)), "\n".join(" ".join(map(str, row)) for row in points)
    status, out, err = ess(*texts, (90, 90), numlevels=2, iterations=5)
    score, *box = out.split()
    assert (status, "unproven" in err) == (0, True)
    assert float(score) == pytest.approx(true_score(points, weights, 2, *map(int, box)))


def test_six_levels_follow_the_formula_where_the_original_rounds_a_line_down(ess):
    rng = np.random.default_rng(19)
    weights = rng.integers(-9, 10, 91 * 4)
    points = np.column_stack([rng.integers(0, limit, 60) for limit in (120, 6, 4)])
    texts = "\n".join(map(str, weights)), "\n".join(" ".join(map(str, row)) for row in points)
    score, *box = ess(*texts, (120, 6), numlevels=6)[1].split()
    assert float(score) == true_score(points, weights, 6, *map(int, box))
    # The original prints 341 for this box.
    assert 341 != true_score(points, weights, 6, 15, 0, 99, 3) <= float(score)


def test_later_boxes_of_a_pyramid_lack_the_points_of_earlier_ones(ess):
    out = ess(WEIGHTS + "0.1\n" * 12, numlevels=2, maxresults=2)[1]
    assert np.array(out.split(), float)[::5] == pytest.approx([4.6, 1.9])  # as the original


def test_the_reference_answers(ess, data):
    folder = data / "points"
    for row in csv.DictReader((folder / "reference.tsv").read_text().splitlines(), delimiter="\t"):
        texts = (folder / row["weights"]).read_text(), (folder / row["points"]).read_text()
        settings = {name: row[name] for name in ("numlevels", "maxresults")}
        _, out, err = ess(*texts, (row["width"], row["height"]), **settings)
        assert "unproven" not in err
        ours, theirs = (np.array(line.split(), float) for line in (out, row["output"]))
        if len(theirs):
            np.testing.assert_allclose(ours[::5], theirs[::5], atol=1e-5, rtol=0)
        points, weights = (
            np.loadtxt(folder / row["points"], int),
            np.loadtxt(folder / row["weights"]),
        )
        truth = true_score(points, weights, int(row["numlevels"]), *ours[1:5].astype(int))
        assert ours[0] == pytest.approx(truth)
