import sys

from subwindow._util.progress import track


def test_no_bar_in_a_pipe(capsys):
    assert list(track(range(3), "Counting")) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")


def test_a_bar_on_a_terminal_leaves_piped_results_alone(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    for item in track(iter("ab"), "[b]Counting", total=2):
        print(item)
    out, err = capsys.readouterr()
    assert out == "a\nb\n"
    assert "[b]Counting" in err
