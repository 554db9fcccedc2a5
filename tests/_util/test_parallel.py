import itertools
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from subwindow import detect_images
from subwindow._util.parallel import JOBS_IN_FLIGHT, map_files, ordered_map
from subwindow._util.threads import in_pool
from tests.photographs import SquareFinder, write_squares


def test_results_keep_their_order_when_later_jobs_finish_first():
    def late(number):
        time.sleep((5 - number) / 200)
        return number

    with ThreadPoolExecutor(5) as pool:
        assert list(ordered_map(late, range(5), pool)) == [0, 1, 2, 3, 4]


def test_an_endless_input_is_read_a_bounded_distance_ahead():
    numbers = itertools.count()
    results = ordered_map(str, numbers)
    assert list(itertools.islice(results, 3)) == ["0", "1", "2"]
    results.close()
    assert next(numbers) <= JOBS_IN_FLIGHT + 3


def test_blas_has_its_threads_back_in_whichever_order_maps_end():
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        first, second = ordered_map(str, range(3)), ordered_map(str, range(3))
        assert next(first) == next(second)
        assert list(first) == list(second)
        assert threadpool_info() == before


def test_a_fault_that_is_not_the_files_stops_the_run(tmp_path):
    def work(path):
        raise ImportError("no backbone")

    with pytest.raises(ImportError, match="no backbone"):
        list(map_files(work, [tmp_path / "a.png"]))


def test_processes_serve_as_well_as_threads(tmp_path):
    paths = [write_squares(tmp_path / f"{count}.png", count) for count in range(4)]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        results = list(detect_images(SquareFinder(), paths, executor=pool))
    assert [len(result.found) for result in results] == [0, 1, 2, 3]


@pytest.mark.parametrize("count", [0, 1, 3])
def test_only_a_lone_file_has_the_cores_to_itself(tmp_path, count):
    paths = (tmp_path / f"{number}.png" for number in range(count))
    assert [shares for _, shares in map_files(lambda _: in_pool(), paths)] == [count > 1] * count
