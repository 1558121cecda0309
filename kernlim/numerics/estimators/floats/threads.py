"""Hold BLAS to one thread while the matrices are so small that more only get in the way."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, so it is done once.
thread_pools = functools.cache(ThreadpoolController)

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is process-wide, so of several callers at once only the last restores it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(thread_pools().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
