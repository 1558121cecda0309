"""python-flint's process-wide settings, borrowed under a lock and always given back."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_lock = threading.RLock()
# The settings to give back, the caller's own first.
_borrowed: list[tuple[int, int]] = []


@contextmanager
def working_precision(bits: int, terms: int | None = None) -> Iterator[None]:
    """Compute with balls of `bits` bits and, if given, power series of `terms` terms."""
    with _lock:
        _borrowed.append((ctx.prec, ctx.cap))
        ctx.prec, ctx.cap = bits, ctx.cap if terms is None else terms
        try:
            yield
        finally:
            ctx.prec, ctx.cap = _borrowed[-1]
            _borrowed.pop()


def _release_in_child() -> None:
    """A fork copies the lock, but not another thread that held it and would give it all back."""
    global _lock
    if _lock.acquire(blocking=False):
        _lock.release()
        return
    _lock = threading.RLock()
    if _borrowed:
        ctx.prec, ctx.cap = _borrowed[0]
        _borrowed.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_in_child)
