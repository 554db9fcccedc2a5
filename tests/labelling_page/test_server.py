"""The server and the command, without a browser."""

import io
import itertools
import signal
import socket
import subprocess
import sys
import time

import httpx
import numpy as np
import pytest
import tifffile
from PIL import Image

from subwindow import Detector
from subwindow._util.progress import track
from subwindow.cli import main
from subwindow.datasets import read_dataset
from tests.labelling import contents, photo, voc, voc_object, write
from tests.labelling_page.fakes import PLACES, FakeLearner, box, eventually, serving


def client(address):
    return httpx.Client(base_url=address, trust_env=False, verify=False, timeout=300)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Picture 0 is deep and large, 1 is damaged, and 2 is turned by its EXIF."""
    folder = tmp_path_factory.mktemp("served")
    deep = np.full((1000, 5000), 300, np.uint16)
    deep[:, 2500::2] = 900
    deep[:, :1000] = 900
    tifffile.imwrite(folder / "a.tif", deep)
    write(folder / "b.jpg", "no picture")
    photo(folder / "c.jpg", orientation=6)
    with serving(folder, FakeLearner()) as guard, client(guard.address) as http:
        yield guard, http, folder


def test_only_the_holder_of_the_address_gets_in(served):
    guard, http, folder = served
    root = guard.address.rsplit("/", 2)[0]
    change = {"changes": [{"picture": 2, "add": [box()]}]}
    refused = [
        *(http.get(f"{root}/{path}") for path in ("", "api/folder", "wrong/api/folder", "é/")),
        http.get("", headers={"Host": "example.org"}),
        *(
            http.post("api/changes", json=change, headers={"Origin": origin})
            for origin in ("http://example.org", "null", "http://127.0.0.1")
        ),
    ]
    assert {each.status_code for each in refused} == {403}
    assert not (folder / "subwindow-labels").exists()
    page = http.get("", headers={"Origin": root})
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "<title>subwindow" in page.text
    assert [http.get(guard.ticket).status_code for _ in range(2)] == [307, 403]


@pytest.mark.parametrize(
    "path", ["%2e%2e/api.py", "js/..%2f..%2fapi.py", "api/results/..%2fc.jpg", "api/results/c.jpg"]
)
def test_no_path_leads_to_a_file(served, path):
    assert served[1].get(path).status_code == 404


def test_a_bad_request_gets_a_sentence(served):
    http = served[1]
    answers = [
        http.get("api/pictures/3/labels"),
        http.get("api/pictures/1/view"),
        http.get("api/pictures/2/view/500/500/600/600"),
        http.post("api/changes", json={"changes": [{"picture": -1}]}),
        *(http.post("api/changes", content=body) for body in ("{", "[]", '{"changes": 1}')),
    ]
    assert {each.status_code for each in answers} == {400}
    assert "b.jpg is not a readable" in answers[1].text


def test_a_large_deep_picture_comes_reduced_and_a_region_in_detail(served):
    def fetched(path):
        return np.asarray(Image.open(io.BytesIO(served[1].get(f"api/pictures/{path}").content)))

    whole, detail = fetched("0/view"), fetched("0/view/3000/0/3100/50")
    assert (whole.shape, detail.shape) == ((410, 2048, 3), (50, 100, 3))
    assert whole[:, :300].min() > 200 > 100 > whole[:, 500:900].max()
    assert detail[:, ::2].min() > 200 > 100 > detail[:, 1::2].max()
    assert fetched("2/view").shape == (200, 100, 3)


def test_a_training_that_fails_says_why(served):
    http = served[1]
    http.post("api/training/start")
    problem = eventually(lambda: http.get("api/status/0").json()["training"]["problem"])
    assert "found no annotations" in problem


def test_a_training_tells_its_progress_and_can_be_stopped(folder, monkeypatch):
    given = []

    def for_ever(dataset, partial, **options):
        given.append((partial, [each.complete for each in dataset.samples]))
        for _ in track(itertools.count(), "Learning"):
            time.sleep(0.01)

    monkeypatch.setattr(Detector, "train", for_ever)
    write(folder / "a.xml", voc(voc_object()))
    with serving(folder, FakeLearner()) as guard, client(guard.address) as http:
        http.post("api/changes", json={"changes": [{"picture": 1, "complete": True}]})
        for trust in (True, False):
            http.post("api/training/start", json={"trust_imported": trust})
            stages = eventually(lambda: http.get("api/status/0").json()["training"]["stages"])
            assert stages[0][0] == "Learning"
            http.post("api/training/cancel")
            assert http.get("api/status/0").json()["training"]["state"] == "idle"
    assert given == [(False, [True, True]), (False, [False, True])]


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 0)])
def test_the_command_loses_nothing_however_it_ends(folder, ending, status):
    program = "import sys; from subwindow.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "label", folder, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            with client(process.stdout.readline().strip()) as http:
                http.post("api/changes", json={"changes": [{"picture": 0, "add": [box()]}]})
        finally:
            process.send_signal(ending)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert contents(read_dataset(folder)) == {"a.jpg": [("cat", *PLACES[0])]}


def test_the_command_refuses_in_one_sentence(folder, tmp_path, capsys):
    (folder / "empty").mkdir()
    write(photo(tmp_path / "damaged" / "a.jpg").with_suffix(".xml"), "<annotation")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            "is not a folder": [folder / "a.jpg"],
            "there are no images": [folder / "empty"],
            "a.xml is not valid XML": [tmp_path / "damaged"],
            "already in use": [folder, "--port", taken.getsockname()[1]],
            "from 0 to 65535": [folder, "--port", 70000],
        }
        for message, arguments in cases.items():
            assert main(["label", *map(str, arguments), "--no-browser"]) == 1
            assert message in capsys.readouterr().err
