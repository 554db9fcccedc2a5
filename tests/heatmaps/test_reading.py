import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from subwindow.heatmaps.reading import read_map, read_maps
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
        '"V1" "V2" "V3"\n"1" 0 1.5 -2\n"2" 3 4 5.5',
        '"10" "20" "30"\n"1" 0 1.5 -2\n"2" 3 4 5.5',
        '"","V1","V2","V3"\n"7",0,1.5,-2\n"3",3,4,5.5',
        ",0.5,1.5,2.5\n9.5,0,1.5,-2\n8.5,3,4,5.5",
        "lat\\lon,10,20,30\n50,0,1.5,-2\n40,3,4,5.5",
        "well,a,b,c\nA,0,1.5,-2\nB,3,4,5.5",
        "well,1,2,3\nA,0,1.5,-2\nB,3,4,5.5",
        "index,a,b,c\n0,0.0,1.5,-2\n1,3.0,4,5.5",
        "A,0,1.5,-2\nB,3,4,5.5",
        "Exported,2024-05-06,\nRows,2,\n,,\n0,1.5,−2\n3,4,5.5\n,,",
        '0,"1,5",-2\n3,4,"5,5"',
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
        ("a.csv", '7,"2,000"\n3,4', "line 1: 2,000 may be a decimal or thousands"),
        ("a.csv", "7;0,5\n3;1.250", "line 2: 1.250 may be a decimal or thousands"),
        ("a.csv", ",5,1,6\n3,4,9,1\n1,4,2,8", "line 1: the empty first cell"),
        ("a.csv", "A,1,5\nB,3,4\nTotal,4,9", "'Total' is no part of a map"),
        ("a.csv", "x,y,z\n0,0,5\n1,0,3\n0,1,8\n1,1,2\n0,2,4\n1,2,4", "pivot it"),
        ("a.csv", "b,a,\n7,5,1\n3,8,2", "the last column has no name"),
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1,2\n7,9,7\n7,7,7", [[7, 9, 7], [7, 7, 7]]),
        ("0,1,2\n3,4,5\n6,7,8", [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("1,2,3\n4,9,6\n7,8,9", [[1, 2, 3], [4, 9, 6], [7, 8, 9]]),
        ("0,1\n1,0", [[0, 1], [1, 0]]),
        ("400,410,420,430,440\n3,1,4,1,5", [[3, 1, 4, 1, 5]]),
        ("NA,2\n3,#N/A", [[np.nan, 2], [3, np.nan]]),
        (",7,1\n,,\n3,4,", [[np.nan, 7, 1], [np.nan] * 3, [3, 4, np.nan]]),
        ("ncols 3\nnrows 1\nNODATA_value -9999\n5 -9999 2", [[5, np.nan, 2]]),
    ],
)
def test_names_values_and_missing_cells_are_told_apart(tmp_path, text, expected):
    np.testing.assert_array_equal(read_map(write(tmp_path / "a.txt", text)), expected)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u4", "i8", "f2", "f4"])
@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "compression": "zlib"}])
def test_a_tiff_gives_its_stored_numbers(tmp_path, dtype, options):
    values = (VALUES * 2).astype(int).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    assert np.array_equal(read_map(tmp_path / "a.tif"), values)


@pytest.mark.parametrize(
    ("dtype", "fill", "declared"),
    [
        ("u1", 255, "255"),
        ("i2", -9999, "-9999"),
        ("f4", np.nan, "nan"),
        ("f4", -3.4028235e38, "-3.40282e+38"),
    ],
)
def test_no_data_is_missing(tmp_path, dtype, fill, declared):
    tifffile.imwrite(
        tmp_path / "a.tif", np.array([[0, 7, fill]], dtype), extratags=[(42113, "s", 0, declared)]
    )
    np.testing.assert_array_equal(read_map(tmp_path / "a.tif"), [[0, 7, np.nan]])


def test_transparent_cells_are_missing(tmp_path):
    Image.fromarray(np.uint8([[[9, 9, 9, 255], [255, 0, 0, 0]]])).save(tmp_path / "rgba.png")
    Image.fromarray(np.uint8([[9, 255]])).save(tmp_path / "keyed.png", transparency=255)
    Image.fromarray(np.uint16([[9, 999]])).save(tmp_path / "deep.png", transparency=999)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_map(path), [[9, np.nan]])


def test_bands_are_chosen_and_pages_are_a_stack(tmp_path):
    bands = np.random.default_rng(0).random((9, 12, 2))
    np.save(tmp_path / "bands.npy", bands)
    tifffile.imwrite(tmp_path / "bands.tif", bands, photometric="minisblack", planarconfig="contig")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="--channels"):
            read_maps(path)
        assert np.array_equal(read_map(path, "2"), bands[..., 1])
    np.save(tmp_path / "pages.npy", bands.T)
    tifffile.imwrite(tmp_path / "pages.tif", bands.T)
    for path in tmp_path.glob("pages.*"):
        assert np.array_equal(list(read_maps(path).values()), bands.T)
        assert np.array_equal(read_map(path, "max"), bands.T.max(axis=0))
        assert np.array_equal(read_map(path, "2"), bands.T[1])
