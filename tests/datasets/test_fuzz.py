"""Whatever a file holds, a reader gives sound boxes or a one-line ValueError."""

import json
import re
import tempfile
from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from subwindow import read_dataset
from subwindow.boxes import area
from subwindow.heatmaps.reading import read_map
from tests.datasets.test_formats import SAME_CAT
from tests.labelling import photo, write

FUZZ = settings(max_examples=300, deadline=None, derandomize=True, database=None)
TOKENS = st.text(max_size=4) | st.sampled_from(
    [*'"<>,;[]{}/.\n\0', "", "null", "true", "[]", "{}", '"x"', "-1", "0", "1e999", "NaN", "1e-320"]
)
SEEDS = [
    *SAME_CAT.values(),
    ("../data.yaml", "path: .\ntrain: [images]\nval: images\nnames: {0: cat}"),
    ("../ImageSets/Main/train.txt", "a\nb 1"),
]


@st.composite
def mutated(draw, text):
    """The text with a few of its words or marks replaced."""
    pieces = re.findall(r'"[^"]*"|[\w.]+|.', text, re.DOTALL)
    for _ in range(draw(st.integers(1, 3))):
        pieces[draw(st.integers(0, len(pieces) - 1))] = draw(TOKENS)
    return "".join(pieces)


def outcome(read, path):
    try:
        return read(path)
    except ValueError as error:
        assert "\n" not in str(error)
        assert path.name in str(error)
        return None


@FUZZ
@given(st.sampled_from(SEEDS), st.data())
def test_annotations(seed, data):
    name, content = seed
    text = data.draw(mutated(content if isinstance(content, str) else json.dumps(content)))
    # A YAML's paths are followed, and must not lead out of the scratch folder.
    assume(not (name.endswith("yaml") and re.search(r"[/\\]|\.\.", text)))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        photo(folder / "images" / "a.jpg")
        write(folder / "labels" / "a.txt", "")
        if name.endswith("sv"):
            (folder / "labels" / "a.txt").unlink()
        write(folder / "labels" / name, text)
        dataset = outcome(read_dataset, folder)
    for sample in dataset.samples if dataset else []:
        assert (area(sample.xyxy) > 0).all()
        assert ((sample.xyxy >= 0) & (sample.xyxy <= sample.size * 2)).all()


@FUZZ
@given(mutated(",0,1,2\n0,0.5,1,2\n1,-inf,3,4\n") | mutated("1;2,5\r\n3;4") | st.text())
def test_maps(text):
    with tempfile.TemporaryDirectory() as scratch:
        values = outcome(read_map, write(Path(scratch) / "map.csv", text))
    assert values is None or values.ndim == 2
