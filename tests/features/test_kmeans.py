import numpy as np
import pytest
from sklearn.cluster import KMeans

from subwindow.features.kmeans import kmeans


def distances(points, centres):
    return np.square(points[:, None] - centres).sum(axis=2).min(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_clusters_are_about_as_tight_as_scikit_learns(seed):
    points = np.random.default_rng(seed).normal(size=(1000, 6)).astype(np.float32)
    theirs = KMeans(20, random_state=seed).fit(points).inertia_
    assert distances(points, kmeans(points, 20, seed=seed)).sum() < 1.06 * theirs


def test_a_point_that_is_repeated_does_not_use_up_the_centres():
    points = np.vstack([np.zeros((500, 5)), np.eye(5)]).astype(np.float32)
    assert not distances(points, kmeans(points, 6)).any()


def test_there_are_no_more_centres_than_points():
    assert kmeans(np.ones((1, 3), np.float32), 4).tolist() == [[1, 1, 1]]
