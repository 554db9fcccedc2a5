"""Deep, many-channelled and stacked images."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from subwindow import Index, contact_sheet
from subwindow.boxes import iou
from tests.photographs import texture, write_textures

BOX = (40, 20, 140, 100)


def grey(seed):
    return texture(seed)[..., 0]


def assert_found(index, query, name, **options):
    hit = index.find(query, BOX, **options)[0]
    assert (hit.path.name, hit.doubtful) == (name, False)
    assert iou(hit.box, BOX).item() > 0.9


def test_thermal_frames_keep_their_contrast(tmp_path):
    for seed in range(3):
        tifffile.imwrite(tmp_path / f"{seed}.tif", 29_300 + 2 * grey(seed).astype(np.uint16))
    assert_found(Index.build(tmp_path, tmp_path / "i"), tmp_path / "1.tif", "1.tif")


def test_a_hot_pixel_does_not_hide_an_image(tmp_path):
    write_textures(tmp_path, range(2))
    pixels = 4 * grey(5).astype(np.uint16)
    pixels[0, 0] = 65_535
    Image.fromarray(pixels).save(tmp_path / "hot.png")
    assert_found(Index.build(tmp_path, tmp_path / "i"), texture(5), "hot.png")


@pytest.mark.parametrize(
    ("axes", "channels", "again"),
    [("CYX", 5, "5"), ("ZYX", "max", " MAX"), ("ZCYX", ("max", 5), "5,max")],
)
def test_channels_are_remembered_for_updates_queries_and_sheets(tmp_path, axes, channels, again):
    def write(seed):
        planes = np.zeros([5] * (len(axes) - 2) + [120, 160], np.uint8)
        planes.reshape(-1, 120, 160)[-1] = grey(seed)
        tifffile.imwrite(tmp_path / f"{seed}.tif", planes, imagej=True, metadata={"axes": axes})

    write(0)
    with pytest.raises(ValueError, match="none of the images can be read"):
        Index.build(tmp_path, tmp_path / "i")
    Index.build(tmp_path, tmp_path / "i", channels=channels)
    write(1)
    assert len(Index.build(tmp_path, tmp_path / "i")) == 2
    assert len(Index.build(tmp_path, tmp_path / "i", channels=again)) == 2
    with pytest.raises(ValueError, match=r"was made with channels .*; make a new index for 2"):
        Index.build(tmp_path, tmp_path / "i", channels=2)

    index = Index.open(tmp_path / "i")
    assert_found(index, tmp_path / "1.tif", "1.tif")
    assert_found(index, grey(1), "1.tif", channels=1)
    assert np.std(contact_sheet(index.find(tmp_path / "1.tif", k=1)).crop((50, 50, 250, 200))) > 20


def test_an_index_without_channels_records_none(textures_index):
    assert textures_index.store.settings.keys() == {"extractor", "learned_from"}
