"""The totals and tables of a run, as the labels change and across restarts."""

import csv

import pytest

from subwindow import Detector
from subwindow.labelling.pictures import Pictures
from subwindow.labelling.results import Results
from subwindow.labelling.store import Store
from subwindow.labelling.training import Training
from tests.labelling import voc, voc_object, write
from tests.labelling_page.fakes import box, eventually
from tests.photographs import SquareFinder, write_squares


class Savable(SquareFinder):
    def save(self, path):
        pass


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The model finds three squares in each picture; a has one label, and b one from elsewhere."""
    monkeypatch.setattr(Detector, "train", lambda *_, **__: Savable(("square",)))
    for name in "abc":
        write_squares(tmp_path / f"{name}.png", 3)
    write(tmp_path / "d.png", "no picture")
    write(tmp_path / "b.xml", voc(voc_object("square", (8, 8, 24, 24)), size=(200, 40)))

    def run(trust_imported=True):
        store = Store(Pictures(tmp_path))
        store.change(0, {"add": [box("square")], "complete": True})
        training = Training(store, "sift")
        training.start(trust_imported, None)
        eventually(lambda: not training.is_running())
        assert training.report.problem is None
        return store, training.results

    return run


def column(results, file, name):
    return [row[name] for row in csv.DictReader(results.file(file).read_text().splitlines())]


@pytest.mark.parametrize(("trusted", "counts"), [(True, "113"), (False, "133")])
def test_complete_pictures_count_by_their_labels(run, trusted, counts):
    _, results = run(trusted)
    assert column(results, "counts.csv", "square") == [*counts, ""]
    assert column(results, "objects.csv", "confidence").count("1") == 1 + trusted
    summary = results.summary()
    assert summary.totals == {"square": sum(map(int, counts))}
    assert (summary.labelled, summary.statuses) == (1 + trusted, {"ok": 3, "unreadable": 1})


def test_results_outlast_the_program_and_follow_the_labels(run, tmp_path):
    run()
    results = Results(store := Store(Pictures(tmp_path)))
    assert results.exist()
    assert [number for number, _ in results.summary().doubtful] == [2]
    store.change(2, {"add": [box("dot")], "complete": True})
    store.change(0, {"complete": False})
    results.rename("square", store.rename_class("square", "tile"))
    assert results.summary().totals == {"tile": 4, "dot": 1}
    assert column(results, "counts.csv", "dot") == ["0", "0", "1", ""]
    assert column(results, "objects.csv", "class") == ["tile"] * 4 + ["dot"]


def test_a_table_that_was_edited_is_left_alone(run):
    store, results = run()
    counts = results.file("counts.csv")
    counts.write_text(theirs := counts.read_text() + "sum,,5,\n")
    store.change(2, {"complete": True})
    (problem,) = results.summary().problems
    assert ("counts.csv was edited" in problem, counts.read_text()) == (True, theirs)
    counts.rename(counts.with_stem("mine"))
    assert not results.summary().problems
    assert column(results, "counts.csv", "square") == ["1", "1", "0", ""]
