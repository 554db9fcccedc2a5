import math
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from subwindow.images.video import _time_taken, open_clip
from tests.clips import overwrite_middle, panning, write_clip

FRAMES = panning(90)
UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([17, 33, 33, 100, 1400], 89)]).tolist()
X264 = {"codec": "libx264", "g": "14", "bf": "3", "b_strategy": "0"}
X265 = {"codec": "libx265", "x265-params": "keyint=14:log-level=none:pools=none", "preset": "fast"}
FAST_START = {"mux": {"movflags": "faststart"}}
KINDS = {
    "mjpeg.avi": {"codec": "mjpeg"},
    "mpeg4.avi": {},
    "dropped frames.avi": {"codec": "mjpeg", "times": UNEVEN},
    "b-frames.avi": {"bf": "2"},
    "h264.avi": X264,
    "no parser.avi": {"codec": "msmpeg4"},
    "mpeg4.mp4": {"bf": "2", **FAST_START},
    "ntsc.mp4": {**X264, "rate": Fraction(30000, 1001)},
    "open gop.mp4": {**X264, "x264-params": "open-gop=1"},
    "one keyframe.mp4": {**X264, "g": "999"},
    "uneven.mp4": {**X264, "times": UNEVEN, **FAST_START},
    "trimmed.mov": {**X264, "times": range(-2000, 7000, 100)},
    "fragments.mp4": {**X264, "mux": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mov": X265,
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: write_clip(folder / name, FRAMES, **options) for name, options in KINDS.items()}


def read(path, fps=1, samples=2):
    """The samples as a run gets them: in parts, each from the file opened anew."""
    with open_clip(path, fps) as clip:
        cuts = clip.cuts(samples)
        clip.check_whole()
    frames = []
    for start, stop in pairwise([*cuts, math.inf]):
        with open_clip(path, fps) as clip:
            frames += clip.frames(start, stop)
    return frames


@pytest.mark.parametrize("fps", [0.3, 1, 4, 1000])
@pytest.mark.parametrize("name", KINDS)
def test_the_samples_are_those_of_decoding_everything(clips, name, fps):
    with av.open(str(clips[name])) as file:
        everything = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        tick = float(file.streams.video[0].time_base)
    options = KINDS[name]
    times = options.get("times") or [1000 * i / options.get("rate", 10) for i in range(90)]
    expected = {}
    for time, pixels in zip([t / 1000 for t in times if t >= 0], everything, strict=True):
        expected.setdefault((time + tick / 2) * fps // 1 if fps < 99 else time, (time, pixels))
    found = read(clips[name], fps)
    assert [time for time, _ in found] == pytest.approx([time for time, _ in expected.values()])
    for (_, image), (_, pixels) in zip(found, expected.values(), strict=True):
        assert np.array_equal(image.pixels[0], pixels)


@pytest.mark.parametrize("name", ["mjpeg.avi", "uneven.mp4", "mpeg4.mp4", "fragments.mp4"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_clip_that_is_cut_short_is_named_in_silence(clips, tmp_path, capfd, name, share):
    content = clips[name].read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(ValueError, match=f"{name} is cut short"):
        read(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["mjpeg.avi", "mpeg4.avi", "mpeg4.mp4", "uneven.mp4", "hevc.mov"])
@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_a_clip_that_is_damaged_inside_is_named_in_silence(clips, tmp_path, capfd, name, filler):
    (tmp_path / name).write_bytes(clips[name].read_bytes())
    overwrite_middle(tmp_path / name, filler)
    with pytest.raises(ValueError, match=f"{name} is .*damaged"):
        read(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["mjpeg.avi", "mpeg4.avi", "h264.avi", "no parser.avi"])
def test_an_avi_that_has_lost_only_its_index_is_whole(clips, tmp_path, name):
    (tmp_path / name).write_bytes(clips[name].read_bytes().rpartition(b"idx1")[0])
    for ours, whole in zip(read(tmp_path / name), read(clips[name]), strict=True):
        assert ours[0] == whole[0]
        assert np.array_equal(ours[1].pixels, whole[1].pixels)


@pytest.mark.parametrize("name", ["mpeg4.avi", "h264.avi"])
def test_an_avi_whose_index_leads_astray_is_damaged(clips, tmp_path, name):
    content = bytearray(clips[name].read_bytes())
    content[content.rindex(b"idx1") + 8 + 16 * 40 + 11] = 127  # where frame 40 lies
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is a damaged"):
        read(tmp_path / name, samples=99)


@pytest.mark.parametrize(
    ("name", "table", "offset", "value"),
    [
        ("one keyframe.mp4", b"stsz", 16 + 4 * 30, 255),  # the size of a frame
        ("hevc.mov", b"stsz", 16 + 4 * 80, 255),  # and of one near the end
        ("mpeg4.mp4", b"stts", 18, 127),  # the time between frames
        ("hevc.mov", b"mdat", 10, 0),  # the kind of the first frame
        ("mpeg4.avi", b"strh", 34, 127),  # the frame rate
        ("h264.avi", b"idx1", 8 + 16 * 76 + 10, 127),  # where a frame near the end lies
    ],
)
def test_one_byte_that_loses_frames_is_noticed(clips, tmp_path, name, table, offset, value):
    content = bytearray(clips[name].read_bytes())
    content[content.rindex(table) + offset] = value
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is .*damaged"):
        read(tmp_path / name)


def test_keyframes_that_refresh_gradually_lose_no_sample(tmp_path):
    options = {"codec": "libx264", "g": "25", "bf": "0", "x264-params": "intra-refresh=1"}
    path = write_clip(tmp_path / "a.mp4", np.tile(FRAMES, (1, 1, 12, 1)), **options)
    assert [time for time, _ in read(path)] == pytest.approx(range(9), abs=0.01)


@pytest.mark.parametrize("suffix", ["avi", "mp4"])
def test_times_count_from_the_first_frame(tmp_path, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", FRAMES[:3], "mjpeg", times=[500, 1000, 1500])
    assert [time for time, _ in read(path)] == [0, 1]


def test_frames_far_from_any_sample_are_not_decoded(clips, tmp_path):
    path = tmp_path / "a.mp4"
    path.write_bytes(clips["mpeg4.mp4"].read_bytes())
    overwrite_middle(path, bytes, start=0.55)
    assert [time for time, _ in read(path, fps=1 / 8)] == [0, 8]


def test_a_list_of_other_files_is_no_clip(clips):
    path = clips["mpeg4.mp4"].with_name("list.mp4")
    path.write_text("ffconcat version 1.0\nfile mpeg4.mp4\n")
    with pytest.raises(ValueError, match="not an MP4"):
        read(path)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright(tmp_path, degrees, mirrored):
    stored = read(write_clip(tmp_path / "a.mov", FRAMES[:1]))[0][1].pixels[0]
    ((_, image),) = read(write_clip(tmp_path / "b.mov", FRAMES[:1], rotation=(degrees, mirrored)))
    expected = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.array_equal(image.pixels[0], expected)
    assert image.size == expected.shape[1::-1]
    if not mirrored:
        player = cv2.VideoCapture(str(tmp_path / "b.mov"))
        player.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        assert np.abs(player.read()[1] - expected.astype(int)).mean() < 3


def test_deep_grey_frames_keep_their_values(tmp_path):
    counts = FRAMES[0][..., 0] + np.uint16(29_300)
    ((_, image),) = read(write_clip(tmp_path / "a.avi", [counts], "ffv1"))
    assert np.array_equal(image.pixels[0, ..., 0], counts)


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, "2024-05-06 07:08:09"),
        ({"com.android.version": "14"}, "2024-05-06 07:08:09+00:00"),
        ({"com.apple.quicktime.creationdate": "2024-05-06T09:08:09+0200"}, "2024-05-06 09:08:09"),
        ({"creation_time": "1970-01-01T00:00:01Z"}, "None"),
    ],
)
def test_the_cameras_clock(metadata, expected):
    assert str(_time_taken({"creation_time": "2024-05-06T07:08:09Z", **metadata})) == expected


def test_frames_carry_the_clock(tmp_path):
    metadata = {"creation_time": "2024-05-06T07:08:09Z"}
    ((_, image),) = read(write_clip(tmp_path / "a.mp4", FRAMES[:1], metadata=metadata))
    assert str(image.taken) == "2024-05-06 07:08:09"


def test_names_and_titles_in_any_encoding(tmp_path):
    path = write_clip(tmp_path / "a.avi", FRAMES[:1], metadata={"title": "cafe"})
    renamed = tmp_path / "concat:ёж %03d.avi"
    renamed.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(read(renamed)) == 1
