import numpy as np
import pytest
from sklearn.decomposition import PCA

from subwindow.features import Pca


@pytest.mark.parametrize("dimensions", [2, 5, 9])
def test_the_components_are_scikit_learns(dimensions):
    rng = np.random.default_rng(0)
    samples = (rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + 3).astype(np.float32)
    ours, theirs = Pca.fit(samples, dimensions), PCA(min(dimensions, 5)).fit(samples.astype(float))
    assert ours.mean == pytest.approx(theirs.mean_, abs=1e-4)
    assert np.abs(theirs.components_ @ ours.axes).diagonal() == pytest.approx(1, abs=1e-4)
    assert ours.variances == pytest.approx(theirs.explained_variance_ * 199 / 200, rel=1e-3)


def test_whitening_evens_the_variances_but_not_those_below_the_floor():
    samples = (np.random.default_rng(0).normal(size=(500, 3)) * (10, 1, 0)).astype(np.float32)
    pca = Pca.fit(samples, 3)
    scales = pca.scales(0.5, floor=1e-4)
    assert (samples @ pca.axes * scales).var(axis=0) == pytest.approx([1, 1, 0], abs=1e-3)
    assert scales[2] == pytest.approx(100 * scales[0], rel=1e-3)
    assert np.isfinite(Pca.fit(samples * 0, 3).scales(0.5, floor=1e-4)).all()
