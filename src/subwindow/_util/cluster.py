"""A Dask cluster as a `concurrent.futures.Executor`."""

import logging
import operator
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def connect(scheduler: str | None) -> Iterator[Executor | None]:
    """Yield an executor on the Dask scheduler at that address; for no address, None."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            "a scheduler needs the dask extra: run `pip install '.[dask]'` in subwindow's folder"
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise OSError(
            f"no Dask scheduler answers at {scheduler}; start one with `dask scheduler`"
        ) from None
    with client:
        if not client.nthreads():
            log.info("waiting for a worker; start one with `dask worker %s`", scheduler)
        yield _SendingOnce(client)


class _SendingOnce(Executor):
    """Dask's executor, but a function, with the model inside it, is not sent with every job."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._sent: dict[Callable[..., Any], Any] = {}

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if function not in self._sent:
            # As a job's result it outlives the workers that hold it; scattered data would not.
            self._sent[function] = self._client.submit(partial, function, pure=False)
        job: Future[Any] = self._executor.submit(
            operator.call, self._sent[function], *args, **kwargs
        )
        return job
