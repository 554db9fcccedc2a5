import json
import tracemalloc

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from subwindow.cli import main
from subwindow.heatmaps import resize


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).integers(100, 120, (12, 20, 30), np.uint16)
    values[3:8, 4:10, 15:25] += 500
    np.save("scan.npy", values)
    return values


def test_arrays_and_stacks_give_the_same_cuboid(scan, capsys):
    tifffile.imwrite("scan.tif", scan)
    np.save("batch.npy", scan[None, None])
    np.save("holes.npy", np.where(np.indices(scan.shape).sum(axis=0) % 17, scan, np.nan))
    np.save("filled.npy", np.where(np.indices(scan.shape)[2] > 2, scan, np.int32(-9999)))
    files = ["scan.npy", "scan.tif", "batch.npy", "holes.npy", "filled.npy"]
    assert main(["box", *files, "--volume", "--json"]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert [[box["box"] for box in line["boxes"]] for line in lines] == [
        [[15, 4, 3, 25, 10, 8]]
    ] * 5


def test_a_table_with_limits_and_a_baseline(scan, capsys):
    assert main(["box", "scan.npy", "--volume", "--max-size", "10,6,2", "--baseline", "300"]) == 0
    header, *rows = (line.split() for line in capsys.readouterr().out.splitlines())
    assert header[:6] == ["x0", "y0", "z0", "x1", "y1", "z1"]
    x0, y0, z0, x1, y1, z1 = map(int, rows[0][:6])
    assert (x0, y0, x1, y1, z1 - z0) == (15, 4, 25, 10, 2)


def test_round_blobs_get_one_cuboid_each(scan, capsys):
    z, y, x = np.indices((30, 40, 80))
    large, small = (
        np.exp(-((z - 15) ** 2 + (y - 20) ** 2 + (x - centre) ** 2) / spread)
        for centre, spread in ((20, 60), (60, 8))
    )
    np.save("blobs.npy", large + small + np.random.default_rng(0).random(z.shape) / 20)
    assert main(["box", "blobs.npy", "--volume", "--json"]) == 0
    boxes = [box["box"] for box in json.loads(capsys.readouterr().out)["boxes"]]
    assert [(box[0] + box[3]) // 2 for box in boxes] == [20, 60]


def test_a_signed_volume_gets_its_best_cuboids(scan, capsys):
    np.save("signed.npy", [[[3, -9, 1]], [[2, -9, -9]]])
    assert main(["box", "signed.npy", "--volume", "--json"]) == 0
    assert [box["score"] for box in json.loads(capsys.readouterr().out)["boxes"]] == [5, 1]


def cuboids(capsys, values, *options):
    np.save("volume.npy", values)
    assert main(["box", "volume.npy", "--volume", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)["boxes"]


def test_log_probabilities_give_the_cuboid_of_their_probabilities(scan, capsys):
    [plain], [of_logs] = cuboids(capsys, scan / 1000), cuboids(capsys, np.log(scan / 1000))
    assert of_logs["box"] == plain["box"] == [15, 4, 3, 25, 10, 8]
    assert of_logs["score"] == pytest.approx(plain["score"], rel=1e-3)


def test_noise_has_no_cuboid_unless_a_level_is_given(scan, capsys):
    noise = 5 + gaussian_filter(np.random.default_rng(0).normal(size=(24, 64, 64)), 2, mode="wrap")
    assert cuboids(capsys, noise) == []
    assert cuboids(capsys, noise, "--baseline", "5.1")
    noise[8:14, 20:30, 30:40] += 0.6
    assert [each["box"] for each in cuboids(capsys, noise, "-k", "1")] == [[30, 20, 8, 40, 30, 14]]


def test_a_baseline_may_be_a_share(scan, capsys):
    assert [each["box"] for each in cuboids(capsys, scan, "--baseline", "50%")] == [
        [15, 4, 3, 25, 10, 8]
    ]


@pytest.mark.parametrize(
    "as_saved",
    [
        np.array,
        np.log,
        lambda values: np.where(values < 0.101, np.nan, values),
        lambda values: np.where(values < 0.101, -9999, values),
        lambda values: np.where(values < 0.101, -9999, values * 1000).astype(np.int16),
        lambda values: (values * 250).astype(np.uint8),
    ],
)
def test_a_large_volume_takes_three_times_its_size(scan, capsys, monkeypatch, as_saved):
    monkeypatch.setattr(resize, "_ENOUGH_CELLS", 2**14)
    values = np.random.default_rng(0).uniform(0.1, 0.2, (100, 96, 96)).astype(np.float32)
    values[31:70, 30:60, 20:70] += 0.7
    values = as_saved(values)
    cuboids(capsys, scan)  # to compile and import
    tracemalloc.start()
    [found] = cuboids(capsys, values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["box"] == [20, 30, 31, 70, 60, 70]
    assert peak <= 3.1 * values.nbytes


def test_cuboids_of_a_turned_volume_stay_disjoint(scan, capsys):
    values = np.full((90, 8, 10), 10, np.uint8)
    values[20:26, 2:6, 3:8], values[28:31, 2:6, 3:8] = 200, 100
    found = cuboids(capsys, values, "--baseline", "20.5", "--size", "5,4,6")
    assert found[0]["box"] == [3, 2, 20, 8, 6, 26]
    assert [each["score"] for each in found] == [120 * 179.5, 60 * 79.5 - 60 * 10.5]
    assert found[1]["box"][2] >= 26


def test_a_baseline_below_every_voxel_leaves_one_blob(scan, capsys):
    assert len(cuboids(capsys, scan, "--baseline", "-5", "--max-size", "4,4,4")) == 1


def test_a_bad_file_is_named_and_the_rest_go_on(scan, capsys):
    np.save("flat.npy", scan[0])
    assert main(["box", "flat.npy", "scan.npy", "--volume"]) == 1
    out, err = capsys.readouterr()
    assert "flat.npy: a volume must be a 3-D array" in err
    assert "scan.npy" in out


def test_options_for_maps_are_refused(scan, capsys):
    assert main(["box", "scan.npy", "--volume", "--aspect", "1,2"]) != 0
    assert "--aspect is only for maps" in capsys.readouterr().err
