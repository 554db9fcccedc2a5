import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subwindow as sw
from tests import oracle


def every_cuboid(volume):
    """(N, 6) cuboids and their sums, by additions alone."""
    sums = volume.astype(float)
    for _ in range(3):
        spans = [np.cumsum(sums[start:], axis=0) for start in range(len(sums))]
        sums = np.moveaxis(np.concatenate(spans), 0, -1)
    (z0, z1), (y0, y1), (x0, x1) = (np.triu_indices(side + 1, 1) for side in volume.shape)
    z, y, x = np.indices(sums.shape).reshape(3, -1)
    return np.column_stack([x0[x], y0[y], z0[z], x1[x], y1[y], z1[z]]), sums.ravel()


@st.composite
def volumes(draw):
    rng = draw(oracle.seeds)
    shape = rng.permutation(draw(st.sampled_from([(12, 7, 7), (5, 5, 5), (1, 4, 9), (20, 3, 2)])))
    noise = rng.normal(size=shape)
    sparse, ties = noise * (rng.random(shape) < 0.05), np.indices(shape).sum(axis=0) % 2 * 2 - 1.0
    kinds = [noise, noise - 0.1, noise - 1, -abs(noise), noise.round(), sparse, ties]
    volume = draw(st.sampled_from(kinds))
    dtype = draw(st.sampled_from([np.float32, np.float64, np.int16]))
    if dtype != np.int16 and (mask := draw(st.sampled_from([0, 0, -np.inf, -1e30]))):
        volume[rng.random(shape) < draw(st.sampled_from([0.01, 0.3]))] = mask
    return volume.astype(dtype, order=draw(st.sampled_from("CF")))


@st.composite
def sizes(draw):
    sides = st.tuples(*[st.integers(1, 3)] * 3)
    least, spare = draw(sides), draw(sides)
    most = tuple(np.add(least, spare).tolist())
    both = {"min_size": least, "max_size": most}
    return draw(st.sampled_from([{}, {}, {"size": least}, {"min_size": least}, both]))


@oracle.thorough
@given(volumes(), sizes())
def test_cuboids_agree_with_brute_force(volume, limits):
    cuboids, truth = every_cuboid(volume)
    sides = cuboids[:, 3:] - cuboids[:, :3]
    least, most = limits.get("min_size", 1), limits.get("max_size", np.inf)
    allowed = ((sides >= limits.get("size", least)) & (sides <= limits.get("size", most))).all(1)
    if not allowed.any():
        with pytest.raises(ValueError, match="no cuboid in the"):
            sw.best_cuboid(volume, **limits)
        return
    allowed &= truth > -np.inf
    before, matches = volume.copy(), sw.best_cuboids(volume, 4, min_score=-np.inf, **limits)
    for match in matches:
        (index,) = np.flatnonzero((cuboids == match.box).all(axis=1))
        assert allowed[index]
        assert match.gap == 0
        assert match.score == pytest.approx(truth[index], rel=1e-9, abs=1e-11)
        assert match.score == pytest.approx(truth[allowed].max(), rel=1e-9, abs=1e-11)
        apart = (cuboids[:, :3] >= match.box[3:]) | (cuboids[:, 3:] <= match.box[:3])
        allowed &= apart.any(axis=1)
    assert len(matches) == 4 or not allowed.any()
    np.testing.assert_array_equal(volume, before)


@settings(oracle.thorough, max_examples=4)
@given(oracle.seeds, st.sampled_from([0, -0.05]))
def test_deep_volumes_agree_with_a_search_of_every_pair_of_slices(rng, mean):
    volume = rng.normal(mean, 1, (40, 20, 24))
    slabs = (slab for first in range(40) for slab in volume[first:].cumsum(axis=0))
    best = max(sw.best_box(slab).score for slab in slabs)
    match = sw.best_cuboid(volume)
    assert (match.score, match.gap) == (pytest.approx(best), 0)
    assert match.evaluations < 40 * 41 / 2
    for evaluations in (0, 20, 60, 100):
        early = sw.best_cuboid(volume, max_evaluations=evaluations)
        assert early.score - 1e-9 <= best <= early.score + early.gap + 1e-9 < np.inf
        assert early.evaluations <= max(1, evaluations)


def test_objects_are_found_in_few_searches_without_blank_borders():
    volume = np.zeros((50, 60, 70), np.int8)
    volume[:, :, 35], volume[10:30, 5:25, 8:20], volume[3:9, 40:50, 50:60] = -100, 1, 1
    first, second = sw.best_cuboids(volume)
    assert (first.box, first.score) == ((8, 5, 10, 20, 25, 30), 4800)
    assert (second.box, second.score) == ((50, 40, 3, 60, 50, 9), 600)
    assert first.evaluations < 3 * 50


def test_masked_voxels_are_forbidden():
    volume = np.ma.masked_equal([[[1, 9, 2]], [[-3, 1, 1]]], 9)
    assert sw.best_cuboid(volume).box == (2, 0, 0, 3, 1, 2)


def test_a_spike_does_not_hide_later_cuboids():
    volume = np.array([1e18, -1e18, 1, 2, -9, 2.5]).reshape(6, 1, 1) * np.eye(3)[0, :, None]
    found = sw.best_cuboids(np.repeat(volume, 3, axis=2) * [1, 0, 0])
    assert [(match.score, match.gap) for match in found] == [(1e18, 0), (3, 0), (2.5, 0)]


def test_huge_voxels_that_cancel_leave_a_gap():
    volume = np.array([[[1e18, 0]], [[3, 0]], [[-1e18, 1]]])
    with pytest.warns(sw.UnprovenWarning, match="huge voxels cancel"):
        match = sw.best_cuboid(volume, size=(1, 1, 3))
    assert match.score + match.gap >= 3


def test_a_volume_without_negative_values_is_warned_of():
    with pytest.warns(UserWarning, match="subtract a baseline"):
        assert sw.best_cuboid(np.ones((2, 3, 4))).box == (0, 0, 0, 4, 3, 2)


@pytest.mark.parametrize(
    ("volume", "options", "message"),
    [
        (np.ones((3, 4)), {}, r"3-D array of real numbers, but is float64 \(3, 4\)"),
        (np.ones((3, 0, 4)), {}, "must have 1 to"),
        (np.broadcast_to(1.0, (2048,) * 3), {}, "must have 1 to"),
        ([[[1, 2]], [[3, np.nan]]], {}, "nan at slice 1, row 0, column 1"),
        (np.full((2, 2, 2), 1e308), {}, "scale the volume down"),
        (np.full((2, 2, 2), -np.inf), {}, "forbidden"),
        (np.ones((2, 3, 4)), {"size": (2, 2)}, "three non-negative numbers"),
        (np.ones((2, 3, 4)), {"min_size": (1, 1, 3)}, r"4×3×2 volume meets min_size \(1, 1, 3\)"),
    ],
)
def test_bad_input_is_named(volume, options, message):
    with pytest.raises(ValueError, match=message):
        sw.best_cuboid(volume, **options)
