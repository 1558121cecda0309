"""python-flint's process-wide settings, borrowed under a lock and always given back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

_LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int, terms: int | None = None) -> Iterator[None]:
    """Compute with balls of `bits` bits and, if given, power series of `terms` terms."""
    with _LOCK:
        saved = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = bits, ctx.cap if terms is None else terms
        try:
            yield
        finally:
            ctx.prec, ctx.cap = saved
