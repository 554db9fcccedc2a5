import numpy as np
from PIL import Image

import subwindow as sw
from subwindow.images.folders import is_drawn
from subwindow.report.pictures import RED


def test_the_last_frame_shows_the_best_box(tmp_path):
    scores = np.random.default_rng(0).normal(-1, 0.5, (40, 56))
    scores[10:25, 20:45] += 2
    sw.animate_search(scores, tmp_path / "search.gif")
    with Image.open(tmp_path / "search.gif") as gif:
        assert gif.n_frames > 10
        gif.seek(gif.n_frames - 1)
        y, x = np.nonzero((np.array(gif.convert("RGB")) == RED).all(axis=2))
    assert (x.min(), y.min(), x.max() + 1, y.max() + 1) == (200, 100, 450, 250)
    assert is_drawn(tmp_path / "search.gif")
