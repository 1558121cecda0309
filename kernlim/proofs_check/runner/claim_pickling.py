"""Claims on their way to other processes."""

import inspect
import io
import pickle
import pkgutil
import sys
import sysconfig
import threading
from pathlib import Path
from typing import Any

import cloudpickle

from kernlim.proofs_check.runner.registry import SUITES, Claim, select

PACKAGE = Path(__file__).parents[2]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Hypothesis's strategies hold locks, and compiled functions that misname their module."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is type(threading.RLock()):
            return threading.RLock, ()
        if inspect.isbuiltin(value) and not _holds(value.__module__, value):
            for module in sorted(sys.modules):
                if _holds(module, value):
                    return pkgutil.resolve_name, (f"{module}:{value.__name__}",)
        return super().reducer_override(value)


def _holds(module: str, function: Any) -> bool:
    return getattr(sys.modules.get(module), "__dict__", {}).get(function.__name__) is function


def pack(claim: Claim) -> str | bytes | None:
    """A worker knows kernlim's claims by id. A user's goes whole, with its module's functions.

    None means that it cannot be sent.
    """
    if claim.suite in SUITES:
        return claim.id
    module = sys.modules.get(getattr(claim.check, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or PACKAGE)
    homes = [str(PACKAGE), *map(sysconfig.get_path, ("purelib", "platlib", "stdlib"))]
    by_value = not any(map(file.is_relative_to, homes)) and (
        getattr(module, "__name__", None) not in cloudpickle.list_registry_pickle_by_value()
    )
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(stream := io.BytesIO()).dump(claim)
    except Exception:  # An object's own hooks may raise anything.
        return None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return stream.getvalue()


def unpack(parcel: str | bytes | None) -> Claim | None:
    """None if the claim was not sent, or needs a module that this process lacks."""
    if not isinstance(parcel, bytes):
        return select([parcel])[0] if parcel else None
    try:
        claim: Claim = pickle.loads(parcel)
    except Exception:
        return None
    return claim
