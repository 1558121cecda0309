"""A Dask cluster as a joblib backend.

joblib's own Dask backend would not do. It scatters large arguments, which are then lost with
their worker; it waits for ever on a job that Dask has given up; and it runs everything locally
if the cluster has one thread.
"""

import importlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pickle import PicklingError
from typing import Any

from kernlim.core.errors import InputError, WorkerError, shorten

# How long to wait for the scheduler to answer, and then for its first worker.
CONNECT_SECONDS = 10.0
WORKER_SECONDS = 60.0


@contextmanager
def dask_backend(address: str) -> Iterator[Any]:
    try:
        distributed: Any = importlib.import_module("distributed")
    except ImportError:
        raise InputError(
            "A scheduler needs Dask, the extra kernlim[dask]. In a clone: pip install '.[dask]'."
        ) from None
    name = shorten(address, 80)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"The scheduler must be an address, such as tcp://HOST:8786, not {name}.")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {name} ({error}). "
            "Check the address, and that `dask scheduler` runs there."
        ) from None
    try:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise WorkerError(
                f"The Dask scheduler at {name} has no workers; start one with `dask worker`."
            ) from None
        yield _backend(client)
    except distributed.KilledWorker:
        raise WorkerError(
            "One job killed every Dask worker that tried it, perhaps for lack of memory."
        ) from None
    except (CancelledError, distributed.client.ClosedClientError):
        raise WorkerError(f"The Dask scheduler at {name} was lost; run again.") from None
    finally:
        client.close()


def _backend(client: Any) -> Any:
    from joblib import ParallelBackendBase

    class Cluster(ParallelBackendBase):  # type: ignore[misc]
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs: int | None) -> int:
            # This only sets how many jobs are queued. Workers that join later need some too.
            return max(64, int(sum(client.nthreads().values())))

        def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
            try:
                future = client.submit(func, pure=False)
            except TypeError as error:
                raise PicklingError from error
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, out: Any) -> Any:
            return out.result()

    return Cluster(nesting_level=0)
