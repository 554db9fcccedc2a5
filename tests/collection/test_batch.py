import itertools

import numpy as np
from PIL import Image

from subwindow import detect_images, read_image
from tests.photographs import SquareFinder, write_squares


def counts(images):
    results = detect_images(SquareFinder(), images)
    return [None if result.found is None else len(result.found) for result in results]


def test_arrays_and_pil_images_stand_beside_paths(tmp_path, caplog):
    paths = [write_squares(tmp_path / f"{count}.png", count) for count in range(4)]
    arrays = np.stack([read_image(path) for path in paths])
    assert counts(arrays) == counts(map(Image.fromarray, arrays)) == [0, 1, 2, 3]
    assert counts(arrays[2]) == counts(arrays[2, ..., 0]) == [2]
    assert counts(Image.fromarray(arrays[2])) == [2]
    assert counts([arrays[3], np.zeros(5), paths[1], arrays[2]]) == [3, None, 1, 2]
    assert "image 1" in caplog.text
    [result] = detect_images(SquareFinder(), [arrays[0]])
    assert (result.path, result.size, result.status) == (None, (200, 40), "ok")


def test_endless_frames_may_share_one_buffer(tmp_path):
    frames = [read_image(write_squares(tmp_path / f"{count}.png", count)) for count in range(5)]

    def camera(buffer):
        for frame in itertools.cycle(frames):
            buffer[:] = frame
            yield buffer

    results = detect_images(SquareFinder(), camera(frames[0].copy()))
    assert [len(result.found) for result in itertools.islice(results, 50)] == [0, 1, 2, 3, 4] * 10
    results.close()


def test_a_pil_image_may_be_closed_once_it_is_handed_over(tmp_path):
    def opened():
        for count in range(6):
            with Image.open(write_squares(tmp_path / f"{count}.png", count)) as picture:
                yield picture

    assert counts(opened()) == [0, 1, 2, 3, 4, 5]


def test_a_torn_pil_image_is_unreadable_like_its_file(tmp_path):
    path = write_squares(tmp_path / "torn.png", 3)
    path.write_bytes(path.read_bytes()[:60])
    with Image.open(path) as torn:
        assert counts([torn, path]) == [None, None]
