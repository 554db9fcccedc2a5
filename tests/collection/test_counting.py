import csv

import pytest
from PIL import ExifTags, Image

from subwindow import count_objects
from tests.photographs import SquareFinder, Watched, write_squares


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def taken(text):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = text
    return exif


def test_a_row_for_every_image_under_the_folder(tmp_path, caplog):
    photos = tmp_path / "photos"
    write_squares(photos / "day 1" / "ёж.JPG", 2, exif=taken("2024:05:06 07:08:09"))
    write_squares(photos / "empty.jpg", 0, exif=taken("0000:00:00 00:00:00"))
    (photos / "torn.jpg").write_bytes(b"\xff\xd8")
    (photos / "._torn.jpg").write_bytes(b"")
    count_objects(SquareFinder(), photos, tmp_path / "counts.csv")
    assert rows(tmp_path / "counts.csv") == [
        ["path", "time", "square", "circle", "status"],
        ["day 1/ёж.JPG", "2024-05-06 07:08:09", "2", "0", "ok"],
        ["empty.jpg", "", "0", "0", "ok"],
        ["torn.jpg", "", "", "", "unreadable"],
    ]
    assert "torn.jpg" in caplog.text
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "counts.csv"}


def test_images_of_one_name_in_two_folders_stay_apart(tmp_path):
    paths = [write_squares(tmp_path / folder / "1.png", 1) for folder in "ba"]
    count_objects(SquareFinder(), [path.parent for path in paths], tmp_path / "counts.csv")
    assert [row[0] for row in rows(tmp_path / "counts.csv")] == ["path", "b/1.png", "a/1.png"]


def test_names_that_look_like_formulas_stay_text(tmp_path):
    path = write_squares(tmp_path / "=cmd.png", 1)
    count_objects(SquareFinder(("=1+1", 'a,"b"')), path, tmp_path / "counts.csv")
    header, row = rows(tmp_path / "counts.csv")
    assert header[2:4] == ["'=1+1", 'a,"b"']
    assert row == ["./=cmd.png", "", "1", "0", "ok"]


@pytest.mark.parametrize(
    ("change", "jobs"),
    [({}, 3), ({"min_confidence": 0.5}, 6), ({"detector": SquareFinder(fingerprint="new")}, 6)],
)
def test_an_interrupted_run_resumes_unless_its_results_would_differ(tmp_path, change, jobs):
    paths = [write_squares(tmp_path / f"{count}.png", count) for count in range(6)]
    output = tmp_path / "counts.csv"
    output.write_text("path,time,earlier,status\n")
    run = {"detector": SquareFinder(), "paths": paths, "output": output}
    with Watched(limit=4) as executor, pytest.raises(KeyboardInterrupt):
        count_objects(**run, executor=executor)
    assert output.read_text() == "path,time,earlier,status\n"

    write_squares(paths[0], 7)
    with Watched() as executor:
        count_objects(**run | change, executor=executor)
    assert executor.jobs == jobs
    assert [row[2] for row in rows(output)[1:]] == ["7", "1", "2", "3", "4", "5"]


@pytest.mark.parametrize("text", ["filename,xmin,ymin\n", "path,time,square,status,my notes\n"])
def test_a_users_own_table_is_replaced_only_when_asked(tmp_path, text):
    path, output = write_squares(tmp_path / "a.png", 1), tmp_path / "mine.csv"
    output.write_text(text)
    with pytest.raises(FileExistsError, match="is not a table of counts"):
        count_objects(SquareFinder(), path, output)
    assert output.read_text() == text
    count_objects(SquareFinder(), path, output, overwrite=True)
    assert len(rows(output)) == 2


def test_an_image_is_never_replaced(tmp_path):
    path = write_squares(tmp_path / "a.png", 1)
    with pytest.raises(ValueError, match="also an input"):
        count_objects(SquareFinder(), tmp_path, path, overwrite=True)
