"""Derive, check and compute kernel machines at infinite width and with few vectors."""

import lazy_loader

import kernlim.core.pickles  # noqa: F401 - it lets earlier releases' pickles load

# The public names are listed in __init__.pyi, and each is imported on first use.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version  # It takes longer to import than the package.

        return version(__name__)
    return _load(name)
