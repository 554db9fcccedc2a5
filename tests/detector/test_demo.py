import pytest
from PIL import Image

from subwindow.cli import main


def test_the_demo_finds_the_thirteen_unseen_coins(tmp_path, monkeypatch, capsys):
    pytest.importorskip("skimage", reason="needs the demo extra")
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    assert "13 coins found" in capsys.readouterr().err
    with Image.open("demo.png") as picture:
        assert picture.size == (768, 606)
