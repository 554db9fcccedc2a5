import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from subwindow import Index
from subwindow._util.journal import stamp_of
from subwindow.features import Keypoints, Sift
from subwindow.retrieval import encoding
from subwindow.retrieval.describing import describer_for
from tests.photographs import Watched, texture, write_textures


def source_of(index, seed):
    return index.find(texture(seed), (40, 20, 140, 100), k=1)[0].path.name


def test_an_update_reads_only_new_and_changed_images_and_drops_deleted_ones(tmp_path):
    photos, output = tmp_path / "photos", tmp_path / "i"
    paths = write_textures(photos, range(5))
    Index.build(photos, output)
    paths[1].unlink()
    Image.fromarray(texture(70)).save(paths[2])
    write_textures(photos, [9])
    with Watched() as executor:
        index = Index.build(photos, output, executor=executor)
    assert executor.jobs == 2
    names = ["00.png", "02.png", "03.png", "04.png", "09.png"]
    assert [path.name for path in index.paths] == names
    assert [source_of(index, seed) for seed in (0, 70, 3, 4, 9)] == names
    assert index.find(texture(2))[0].score < index.find(texture(3))[0].score / 10


def test_other_folders_are_added_and_other_names_for_a_folder_are_not(tmp_path, monkeypatch):
    first, second = write_textures(tmp_path / "a", [0]), write_textures(tmp_path / "b", [1])
    (tmp_path / "link").symlink_to("a")
    Index.build(tmp_path / "a", tmp_path / "i")
    monkeypatch.chdir(tmp_path / "b")
    assert Index.build([".", "../link"], "../i").paths == first + second


@pytest.mark.parametrize("earlier", [0, 8])
def test_an_interrupted_run_leaves_the_index_whole_and_resumes(tmp_path, monkeypatch, earlier):
    monkeypatch.setattr(encoding, "SAMPLE_IMAGES", encoding.FEW_IMAGES)
    paths, output = write_textures(tmp_path / "photos", range(22)), tmp_path / "i"
    if earlier:
        Index.build(paths[:earlier], output)
    before = earlier and output.read_bytes()
    with Watched(limit=19 - earlier) as executor, pytest.raises(KeyboardInterrupt):
        Index.build(paths, output, executor=executor)
    assert output.read_bytes() == before if earlier else not output.exists()
    with Watched() as executor:
        index = Index.build(paths, output, executor=executor)
    assert executor.jobs == 3
    assert [source_of(index, seed) for seed in (0, 13, 21)] == ["00.png", "13.png", "21.png"]
    assert {path.name for path in tmp_path.iterdir()} == {"photos", "i"}


@pytest.mark.parametrize(("table", "column"), [("done", "result"), ("run", "basis")])
def test_what_is_damaged_in_the_journal_is_done_again(tmp_path, table, column):
    paths = write_textures(tmp_path / "photos", range(6))
    for name in "clean", "damaged":
        Index.build(paths[:2], tmp_path / name)
    with Watched(limit=3) as executor, pytest.raises(KeyboardInterrupt):
        Index.build(paths, tmp_path / "damaged", executor=executor)
    with closing(sqlite3.connect(tmp_path / ".damaged.unfinished")) as database, database:
        (row, record), *_ = database.execute(f"SELECT rowid, {column} FROM {table}")
        spoiled = record[:-900] + bytes(800) + record[-100:]
        database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (spoiled, row))
    clean, damaged = (Index.build(paths, tmp_path / name) for name in ("clean", "damaged"))
    assert damaged.store.postings.tobytes() == clean.store.postings.tobytes()
    assert [*map(damaged.store.entry, range(6))] == [*map(clean.store.entry, range(6))]


def test_an_image_is_opened_once(tmp_path, monkeypatch):
    paths, opened, open_image = write_textures(tmp_path, range(3)), [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(a) or open_image(*a, **k))
    Index.build(tmp_path, tmp_path / "i")
    assert len(opened) == len(paths)


def test_an_image_that_changes_while_it_waits_is_indexed_as_it_then_is(tmp_path):
    Index.build(write_textures(tmp_path, range(2)), tmp_path / "i")
    _, last = write_textures(tmp_path, [2, 3])

    class Editing(Watched):
        def submit(self, *job):
            if not self.jobs:
                Image.fromarray(texture(70)).save(last)
            return super().submit(*job)

    with Editing() as executor:
        index = Index.build(tmp_path, tmp_path / "i", executor=executor)
    assert (source_of(index, 70), index.store.entry(3).stamp) == (last.name, stamp_of(last))


def test_no_index_is_made_of_nothing_readable(tmp_path):
    (tmp_path / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(ValueError, match="none of the images can be read"):
        Index.build(tmp_path, tmp_path / "i")
    assert [path.name for path in tmp_path.iterdir()] == ["torn.jpg"]


@pytest.mark.parametrize("extractor", [Keypoints(), Sift()])
@pytest.mark.parametrize("shape", [(1, 600_000, 3), (600_000, 2, 3)])
def test_a_very_thin_picture_takes_little_more_memory_than_a_square(extractor, shape):
    peaks = []
    for image in np.zeros((800, 800, 3), np.uint8), np.zeros(shape, np.uint8):
        tracemalloc.start()
        describer_for(extractor).of_image(image)
        peaks.append(tracemalloc.get_traced_memory()[1] - image.size // 3)  # less a grey copy
        tracemalloc.stop()
    assert peaks[1] < 6 * peaks[0]


def test_a_thumbnail_is_never_too_long_for_opencv(tmp_path):
    Image.new("L", (2_200_000, 1)).save(tmp_path / "line.png")
    assert max(Index.build(tmp_path, tmp_path / "i").store.thumbnail(0).shape) < 2**15


def test_words_learned_from_one_image_are_learned_again_for_many(tmp_path):
    paths = write_textures(tmp_path, range(10))
    few = Index.build(paths[:1], tmp_path / "i").store.codebook.centres.shape[1]
    assert Index.build(paths, tmp_path / "i").store.codebook.centres.shape[1] > 5 * few


def test_unreadable_images_are_named_and_featureless_ones_are_kept(tmp_path, caplog):
    Image.new("RGB", (1, 1)).save(tmp_path / "dot.png")
    Image.new("RGB", (3000, 2)).save(tmp_path / "line.png")
    (tmp_path / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    index = Index.build(tmp_path, tmp_path / "i")
    assert (len(index), index.skipped) == (2, [tmp_path / "torn.jpg"])
    assert caplog.text.count("torn.jpg") == 1
    assert index.find(texture(0)) == []
    write_textures(tmp_path, [0])
    assert source_of(Index.build(tmp_path, tmp_path / "i"), 0) == "00.png"


def test_an_absent_collection_does_not_empty_the_index(tmp_path):
    write_textures(tmp_path / "drive", [0])
    Index.build(tmp_path / "drive", tmp_path / "i")
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    with pytest.raises(ValueError, match="drive does not exist"):
        Index.build(tmp_path / "drive", tmp_path / "i")
    assert len(Index.open(tmp_path / "i")) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("00.png", "exists and is not a subwindow index"),
        ("empty", "is not a subwindow index"),
        ("folder", "is a folder"),
    ],
)
def test_what_is_not_an_index_is_not_overwritten(tmp_path, name, message):
    write_textures(tmp_path, [0])
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(ValueError, match=message):
        Index.build(tmp_path, tmp_path / name)


class Patches:
    name, stride = "patches", 8

    def __call__(self, image):
        rows, columns = image.shape[0] // 8, image.shape[1] // 8
        cells = image[: rows * 8, : columns * 8, 0].reshape(rows, 8, columns, 8).swapaxes(1, 2)
        return cells[:, :, ::2, ::2].reshape(rows, columns, 16).astype(np.float32)


def test_the_detectors_extractors_serve_and_are_recorded(tmp_path):
    write_textures(tmp_path, range(4))
    Index.build(tmp_path, tmp_path / "i", features=Sift(stride=8))
    index = Index.open(tmp_path / "i")
    assert index.features.stride == 8
    assert source_of(index, 2) == "02.png"
    assert len(Index.build(tmp_path, tmp_path / "i", features=Sift(stride=8))) == 4
    for other in "dinov2", Sift(stride=4):
        with pytest.raises(ValueError, match="holds other features"):
            Index.build(tmp_path, tmp_path / "i", features=other)


@pytest.mark.parametrize("name", ["sift", "keypoints"])
def test_either_name_stands_for_the_keypoints_that_an_index_has(tmp_path, name):
    write_textures(tmp_path, [0])
    assert Index.build(tmp_path, tmp_path / "new", features=name).features == Keypoints()
    Index.build(tmp_path, tmp_path / "i", features=Keypoints(pixels=9000))
    assert Index.build(tmp_path, tmp_path / "i", features=name).features == Keypoints(pixels=9000)


def test_a_users_extractor_has_to_be_passed_again(tmp_path):
    write_textures(tmp_path, range(4))
    Index.build(tmp_path, tmp_path / "i", features=Patches())
    with pytest.raises(ValueError, match="extractor 'patches'"):
        Index.open(tmp_path / "i")
    assert Index.open(tmp_path / "i", features=Patches()).find(texture(1))[0].path.name == "01.png"


def test_the_detail_is_remembered_and_checked(tmp_path):
    write_textures(tmp_path, [0])
    Index.build(tmp_path, tmp_path / "i", detail=2)
    for again in None, 2:
        assert Index.build(tmp_path, tmp_path / "i", detail=again).features == Keypoints(detail=2)
    with pytest.raises(ValueError, match="another detail than 1; make a new index"):
        Index.build(tmp_path, tmp_path / "i", detail=1)
