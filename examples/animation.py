"""Draw the README's animation: a search through a noisy map with three blobs."""

import numpy as np

import subwindow as sw

y, x = np.mgrid[:150, :280]
scores = np.random.default_rng(1).normal(-0.6, 0.35, x.shape)
for centre_x, centre_y, width, height in (185, 82, 44, 32), (48, 36, 20, 18), (70, 118, 24, 13):
    scores += 2 * np.exp(-(((x - centre_x) / width) ** 2) - ((y - centre_y) / height) ** 2)
sw.animate_search(scores, "search.gif")
