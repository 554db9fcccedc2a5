import os
import shutil
import signal
import socket

import pytest

from subwindow import Index, connect, detect_images, measure_objects
from subwindow._util import cluster
from tests.clips import panning, write_clip
from tests.photographs import SquareFinder, write_textures


@pytest.fixture
def local_cluster():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as started:
        yield started


def kill_a_worker_midway(executor, nanny, jobs):
    submit, futures = executor.submit, []

    def submit_then_kill(*arguments):
        futures.append(submit(*arguments))
        if len(futures) == jobs:
            futures[1].result()
            os.kill(nanny.pid, signal.SIGKILL)
        return futures[-1]

    executor.submit = submit_then_kill
    return futures


def test_a_cluster_that_loses_workers_gives_the_results_of_one_process(local_cluster, tmp_path):
    paths = write_textures(tmp_path / "photos", range(24))
    alone = Index.build(paths, tmp_path / "alone.index")
    with connect(local_cluster.scheduler_address) as executor:
        jobs = kill_a_worker_midway(executor, local_cluster.workers[0], 20)
        shared = Index.build(paths, tmp_path / "shared.index", executor=executor)
    assert len(jobs) == 24
    assert shared.paths == alone.paths == paths
    assert shared.store.postings.tobytes() == alone.store.postings.tobytes()

    copies = [shutil.copytree(tmp_path / "photos", tmp_path / copy) for copy in "abcd"]

    def boxes(executor):
        results = detect_images(SquareFinder(), copies, executor=executor)
        return [(result.path, result.found.xyxy.tolist()) for result in results]

    with connect(local_cluster.scheduler_address) as executor:
        kill_a_worker_midway(executor, local_cluster.workers[1], 60)
        assert boxes(executor) == boxes(None)

        clip = write_clip(tmp_path / "a.mp4", panning(40), rate=2)
        tables = {tmp_path / "shared.csv": executor, tmp_path / "alone.csv": None}
        for table, where in tables.items():
            measure_objects(SquareFinder(), [clip, paths[0]], table, executor=where)
        (text,) = {table.read_text() for table in tables}
        assert "a.mp4,19.000,square" in text


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with (
            pytest.raises(OSError, match=f"no Dask scheduler answers at {address}"),
            connect(address),
        ):
            pass
