"""The built-in problems: small and ordinary, with nothing in them chosen to be hard."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from kernlim.core.errors import InputError, shorten, suggest
from kernlim.model.spellings import Spellings
from kernlim.numerics.arithmetic.arrays import Floats


@dataclass(frozen=True)
class BuiltIn:
    """`ridge` holds the keywords of `Tikhonov` that apply unless the user gives a ridge."""

    name: str
    X: Floats
    y: Floats
    at: Floats
    ridge: Spellings = field(default_factory=dict)
    loss: str = "square"


def _wave() -> BuiltIn:
    x = np.linspace(0, 1, 12)[:, None]
    return BuiltIn("wave", x, _short(np.sin(3 * x[:, 0])), (x[1:] + x[:-1]) / 2)


def _grid() -> BuiltIn:
    X = np.array([(a, b) for a in np.linspace(0, 1, 5) for b in np.linspace(0, 1, 5)])
    return BuiltIn("grid", X, _short(_surface(X)), np.random.RandomState(0).rand(20, 2))


def _scatter() -> BuiltIn:
    random = np.random.RandomState(0)
    X = random.rand(60, 2)
    y = _short(_surface(X) + random.randn(60) / 10)
    return BuiltIn("scatter", X, y, random.rand(20, 2), {"lam": 1, "p": 2.5})


def _classes() -> BuiltIn:
    random = np.random.RandomState(0)
    X = random.rand(24, 2)
    y = np.where(X.sum(axis=1) + random.randn(24) / 4 > 1, 1.0, -1.0)
    return BuiltIn("classes", X, y, random.rand(20, 2), {"C": 10, "p": 1}, "hinge")


def _surface(X: Floats) -> Floats:
    return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])


def _short(values: Floats) -> Floats:
    """Rounded, so that the problem does not depend on the platform's sine."""
    return values.round(12)


PROBLEMS: dict[str, Callable[[], BuiltIn]] = {
    "wave": _wave,
    "grid": _grid,
    "scatter": _scatter,
    "classes": _classes,
}


def built_in(name: str) -> BuiltIn:
    if name not in PROBLEMS:
        raise InputError(f"Unknown problem {shorten(name)}. {suggest(str(name), list(PROBLEMS))}")
    return PROBLEMS[name]()


def points_between(X: Floats, count: int = 20) -> Floats:
    """Default test points: the midpoints of some pairs of rows."""
    rows = np.random.RandomState(0).permutation(len(X))[: count + 1]
    between: Floats = X[rows[1:]] / 2 + X[rows[:-1]] / 2
    return between if len(between) else X
