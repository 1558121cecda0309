"""Plant a fault in kernlim's own source, for the length of a `with` block."""

import gc
import importlib
import inspect
import sys
import types
from contextlib import contextmanager


def _codes(code):
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from _codes(constant)


def _forget():
    """A cached result would hide the fault, or outlive it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("kernlim.") and name != "kernlim.proofs_check.runner.registry":
            for value in list(vars(module).values()):
                if hasattr(value, "cache_clear") and value.__module__ == name:
                    value.cache_clear()


@contextmanager
def planted(module_name, old, new):
    """The functions of `kernlim.<module_name>` run as if its source had `new` in place of `old`."""
    module = importlib.import_module(f"kernlim.{module_name}")
    source = inspect.getsource(module)
    assert source.count(old) == 1, f"{module_name} must hold {old!r} exactly once."
    sound, faulty = (
        list(_codes(compile(text, module.__file__, "exec", dont_inherit=True)))
        for text in (source, source.replace(old, new))
    )
    changed = {a: b for a, b in zip(sound, faulty, strict=True) if a != b}
    swaps = [
        (function, function.__code__, changed[function.__code__])
        for function in gc.get_referrers(vars(module))
        if isinstance(function, types.FunctionType) and function.__code__ in changed
    ]
    assert swaps, "The fault is in no function."
    try:
        for function, _, code in swaps:
            function.__code__ = code
        _forget()
        yield
    finally:
        for function, code, _ in swaps:
            function.__code__ = code
        _forget()
