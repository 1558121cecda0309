"""A claim is one record. The command line, the tests and the reports are all made from it."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from kernlim.core.errors import InputError, shorten, suggest
from kernlim.proofs_check import claims

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Verdict = Literal["holds", "refuted", "undecided"]
Evidence = Literal["symbolic", "certified", "sampled"]
# The arguments of one call of a check: plain data, such as lists of Fractions.
Case = Mapping[str, Any]
# A check returns, or yields, labels that say what its case covered.
Check = Callable[..., Iterable[str] | None]
_Check = TypeVar("_Check", bound=Check)


class RefutedError(AssertionError):
    """The case at hand is a counterexample."""


class UndecidedError(ArithmeticError):
    """The case at hand could be neither confirmed nor refuted."""


def require(condition: object, reason: str) -> None:
    """Refute the claim, with `reason`, unless the condition is true."""
    if not condition:
        raise RefutedError(reason)


@dataclass(frozen=True)
class Claim:
    """A statement, and the check that tries to refute it on each of its cases.

    `cases` is a Hypothesis strategy for `sampled` evidence, and otherwise a list.
    `examples` is the number that a quick search draws.
    """

    id: str
    check: Check
    statement: str
    hypotheses: str
    source: str
    evidence: Evidence
    cases: "SearchStrategy[Case] | Sequence[Case]"
    note: str | None = None
    expected: Verdict = "holds"
    examples: int = 50

    @property
    def suite(self) -> str:
        return self.id.split(".")[0]


_CLAIMS: dict[str, Claim] = {}


def claim(id: str, **fields: Any) -> Callable[[_Check], _Check]:
    """Register the decorated check under `suite.name`, with the other fields of `Claim`."""

    def register(check: _Check) -> _Check:
        if id in _CLAIMS:
            raise InputError(f"A claim with the id {shorten(id)} is already registered.")
        _CLAIMS[id] = Claim(id, check, **fields)
        return check

    return register


@functools.cache
def _load_own_claims() -> None:
    for module in pkgutil.walk_packages(claims.__path__, f"{claims.__name__}."):
        importlib.import_module(module.name)


def select(names: Sequence[str] = ()) -> list[Claim]:
    """The claims that these suites and ids name; all of them, if there are no names."""
    _load_own_claims()
    known = sorted({name for each in _CLAIMS.values() for name in (each.suite, each.id)})
    for name in names:
        if name not in known:
            raise InputError(f"Unknown suite or claim {shorten(name)}. {suggest(name, known)}")
    return [each for each in _CLAIMS.values() if not names or {each.suite, each.id} & set(names)]
