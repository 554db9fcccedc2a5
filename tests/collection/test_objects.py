from pathlib import Path

import pytest
import tifffile

from subwindow import measure_objects, read_image
from tests.collection.test_counting import rows, taken
from tests.photographs import SquareFinder, Watched, write_squares

HEADER = ["path", "time", "class", "confidence", "x0", "y0", "x1", "y1", "width", "height"]
OBJECTS = Path("objects.csv")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_scaled(name, per_unit, unit):
    pixels = read_image(write_squares(Path(name), 1))
    tifffile.imwrite(name, pixels, imagej=True, resolution=per_unit, metadata={"unit": unit})


def test_a_row_for_each_object_and_the_counts_from_the_same_pass():
    write_squares(Path("in/a.jpg"), 2, exif=taken("2024:05:06 07:08:09"), dpi=(72, 72))
    write_squares(Path("in/none.png"), 0)
    Path("in/torn.jpg").write_bytes(b"\xff\xd8")
    with Watched() as executor:
        measure_objects(SquareFinder(), "in", OBJECTS, counts="counts.csv", executor=executor)
    assert executor.jobs == 3
    assert rows(OBJECTS) == [
        HEADER,
        ["a.jpg", "2024-05-06 07:08:09", "square", "0.75", "8", "8", "24", "24", "16", "16"],
        ["a.jpg", "2024-05-06 07:08:09", "square", "0.75", "32", "8", "48", "24", "16", "16"],
    ]
    assert [row[2] for row in rows(Path("counts.csv"))] == ["square", "2", "0", ""]


def test_sizes_share_one_unit_also_after_resuming(caplog):
    write_squares(Path("in/a.png"), 1)
    write_scaled("in/b.tif", (2, 4), "um")
    write_scaled("in/c.tif", (0.01, 0.01), "nm")
    with Watched(limit=2) as executor, pytest.raises(KeyboardInterrupt):
        measure_objects(SquareFinder(), "in", OBJECTS, executor=executor)
    with Watched(limit=1) as executor:
        measure_objects(SquareFinder(), "in", OBJECTS, executor=executor)
    sizes = [["width_um", "height_um"], ["", ""], ["8", "4"], ["1.6", "1.6"]]
    assert [row[10:] for row in rows(OBJECTS)] == sizes
    assert "have pixels only: 1" in caplog.text


def test_a_users_pixel_size_holds_for_every_file_and_replaces_earlier_results(caplog):
    write_squares(Path("in/a.png"), 1)
    write_scaled("in/b.tif", (2, 2), "um")
    measure_objects(SquareFinder(), "in", OBJECTS)
    measure_objects(SquareFinder(), "in", OBJECTS, pixel_size="2mm")
    assert [row[10:] for row in rows(OBJECTS)] == [["width_mm", "height_mm"], *[["32", "32"]] * 2]
    assert "not the one that was given: 1" in caplog.text


def test_names_stay_text():
    path = write_squares(Path('=a,"ё"\r\n.png'), 1)
    measure_objects(SquareFinder(("@x\ry",)), path, OBJECTS)
    assert rows(OBJECTS)[1][:3] == [f"./{path}", "", "'@x\ry"]


def test_a_table_that_its_owner_has_added_to_is_kept():
    OBJECTS.write_text(text := ",".join([*HEADER, "width_um", "height_um", "notes"]))
    with pytest.raises(FileExistsError, match="not a table of objects"):
        measure_objects(SquareFinder(), write_squares(Path("a.png"), 1), OBJECTS)
    assert OBJECTS.read_text() == text
