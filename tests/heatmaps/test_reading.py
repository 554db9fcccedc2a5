import cv2
import numpy as np
import pytest

from subwindow.heatmaps.reading import read_map
from tests.labelling import write

VALUES = np.array([[0, 1.5, -2], [3, 4, 5.5]])


@pytest.mark.parametrize(
    "text",
    [
        "0,1.5,-2\n3,4,5.5",
        "\ufeff0;1,5;-2;\r\n;;;\r\n3;4;5,5;\r\n\r\n",
        "# saliency\n 0  1.5 -2e0\n3 4 5.5\n",
        'My map\na\tb\tc\n"0"\t1.5\t-2\n3\t4\t5.5',
        ",0,1,2\n0,0,1.5,-2\n1,3,4,5.5",
        "0,1,2\n0.0,1.5,-2.0\n3.0,4.0,5.5",
    ],
)
def test_tables(tmp_path, text):
    assert np.array_equal(read_map(write(tmp_path / "map.CSV", text)), VALUES)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("a.png", "u1"),
        ("a.png", "u2"),
        ("a.tif", "u2"),
        ("a.tif", "i2"),
        ("a.tif", "f4"),
        ("a.tif", "f8"),
    ],
)
def test_images_keep_their_values(tmp_path, name, dtype):
    values = (VALUES * 1000).astype(int).astype(dtype)
    cv2.imwrite(tmp_path / name, values)
    assert np.array_equal(read_map(tmp_path / name), values)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "1,2\n\n3,4,5", "a.csv, line 3: found 3 values, but the first row has 2"),
        ("a.csv", "1,2\n3,x", "a.csv, line 2: .*'x'"),
        ("a.csv", "#DIV/0!,2\n3,4", "a.csv, line 1: .*#DIV/0!"),
        ("a.csv", "\xa0", "holds no rows"),
        ("a.npy", "", "not a readable .npy"),
        ("a.npz", "", "not named as a map"),
    ],
)
def test_faults_name_their_place(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_map(write(tmp_path / name, text))


def test_a_colour_picture_is_no_map(tmp_path):
    cv2.imwrite(tmp_path / "jet.png", np.uint8([[[255, 0, 0], [0, 0, 255]]]))
    with pytest.raises(ValueError, match="colour picture"):
        read_map(tmp_path / "jet.png")


def test_pickles_and_huge_arrays_are_refused(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.array([[{}]]))
    with pytest.raises(ValueError, match="not a readable"):
        read_map(path)
    np.lib.format.open_memmap(path, "w+", np.uint8, (20_000, 20_000))
    with pytest.raises(ValueError, match="over the limit"):
        read_map(path)
