import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from subwindow._util.parallel import ordered_map
from subwindow._util.threads import in_pool, serial_libraries

FORKED = """
import os, signal, threading, time
import cv2, numpy as np
from subwindow._util.parallel import ordered_map
from subwindow._util.threads import serial_libraries

def enlarge(_):
    return [cv2.resize(np.ones((600, 600), np.uint8), (900, 900)) for _ in range(5)]

def come_and_go():
    while True:
        with serial_libraries():
            pass

cv2.setNumThreads(4)
cv2.resize(np.ones((900, 900), np.uint8), (1500, 1500))
time.sleep(0.2)  # OpenCV's threads fall asleep
threading.Thread(target=come_and_go, daemon=True).start()
for _ in range(10):
    if not os.fork():
        signal.alarm(20)
        os._exit(len(list(ordered_map(enlarge, range(2)))))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
os._exit(0)
"""


def threads():
    blas = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
    return max(blas), cv2.getNumThreads()


def test_the_last_block_to_end_gives_the_threads_back_in_any_thread(request):
    request.addfinalizer(partial(cv2.setNumThreads, cv2.getNumThreads()))
    cv2.setNumThreads(3)
    with ThreadPoolExecutor(1) as passing:
        request.addfinalizer(passing.submit(threadpool_limits, 2).result().restore_original_limits)
    first, second = serial_libraries(), serial_libraries()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert threads() == (1, 3)  # To limit OpenCV would crash a thread that is inside it.
        other.submit(second.__exit__, None, None, None).result()
    assert threads() == (2, 3)


def test_only_jobs_are_in_a_pool():
    with ThreadPoolExecutor(1) as users:
        for executor in (None, users):
            assert list(ordered_map(lambda _: in_pool(), "ab", executor)) == [True, True]
        assert not users.submit(in_pool).result()
    assert not in_pool()


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    assert subprocess.run([sys.executable, "-c", FORKED], check=False).returncode == 0
