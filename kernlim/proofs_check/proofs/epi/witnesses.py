"""Points of a cell, or a proof that it has none."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import sympy
from sympy import Expr, Rational, S, Symbol

from kernlim.proofs_check.proofs.epi.cells import SignCell, SignNeededError
from kernlim.proofs_check.proofs.epi.constants import constant_sign
from kernlim.proofs_check.proofs.epi.roots import coefficients, factors, ordered_symbols, real_roots
from kernlim.proofs_check.runner.registry import UndecidedError

_PLAIN_VALUES = [S.Zero, S.One, S.NegativeOne, Rational(1, 2), S(2), S(-3)]
_MAX_TRIES, _MAX_PROJECTED = 300, 12


def is_empty(cell: SignCell) -> bool:
    """True is a proof, by Fourier–Motzkin elimination and by the roots in each single symbol."""
    facts = dict(cell.facts)
    with suppress(UndecidedError):
        for symbol in ordered_symbols(sympy.Tuple(*facts)):
            if _contradict(facts) or _contradict(facts := _eliminate(facts, symbol)):
                return True
    return False


def _eliminate(facts: Mapping[Expr, int], symbol: Symbol) -> dict[Expr, int]:
    """Consequences that are free of the symbol."""
    ends: dict[int, list[Expr]] = {-1: [], 0: [], 1: []}
    for known, sign in facts.items():
        terms = coefficients(known, symbol) or []
        if len(terms) == 2 and terms[1].is_number:
            ends[sign * constant_sign(terms[1])].append(-terms[0] / terms[1])
    gaps = {sympy.expand(high - low): 1 for low in ends[1] for high in ends[-1]}
    return gaps | {known: sign for known, sign in facts.items() if not known.has(symbol)}


def _contradict(facts: Mapping[Expr, int]) -> bool:
    if any(constant_sign(known) != sign for known, sign in facts.items() if known.is_number):
        return True
    for symbol in ordered_symbols(sympy.Tuple(*facts)):
        own = [k for k in facts if k.free_symbols == {symbol} and k.is_polynomial(symbol)]
        roots = {k: found for k in own if (found := real_roots(k, symbol)) is not None}
        if not any(
            all(constant_sign(known.xreplace({symbol: value})) == facts[known] for known in roots)
            for value in _around([root for found in roots.values() for root in found])
        ):
            return True
    return False


def _around(roots: Sequence[Expr]) -> list[Expr]:
    """The roots, and a value in each interval that they leave."""
    if not roots:
        return [S.Zero]
    rising = sorted(dict.fromkeys(roots), key=functools.cmp_to_key(SignCell().compare))
    middles = [(a + b) / 2 for a, b in itertools.pairwise(rising)]
    return [*rising, *middles, rising[0] - 1, rising[-1] + 1]


def points(cell: SignCell, symbols: Sequence[Symbol]) -> Iterator[list[Expr]]:
    """Some points that are proved to lie in the cell."""
    tries = itertools.count()

    def search(cell: SignCell) -> Iterator[list[Expr]]:
        free = [symbol for symbol in symbols if symbol not in cell.solved]
        if not free:
            point = [cell.value(symbol) for symbol in symbols]
            with suppress(UndecidedError):
                # Only a real number has a sign.
                list(map(constant_sign, point))
                yield point
            return
        for value in _values(cell, free):
            if next(tries) > _MAX_TRIES:
                return
            with suppress(UndecidedError):
                for part in cell.with_value(free[0], value):
                    yield from itertools.islice(search(part), 3)

    return search(cell)


def _values(cell: SignCell, free: Sequence[Symbol]) -> Iterator[Expr]:
    """Guesses for the first free symbol: plain numbers, then where the cell's shadow changes."""
    yield from _PLAIN_VALUES
    shadow, roots = list(cell.facts), []
    for symbol in free[:0:-1]:
        shadow = _project(shadow, symbol)
    for known in shadow:
        with suppress(UndecidedError, SignNeededError):
            found = real_roots(known, free[0])
            roots += _guess_roots(known, free[0]) if found is None else found
    with suppress(UndecidedError):
        yield from (value for value in _around(roots) if value not in _PLAIN_VALUES)


def _project(shadow: Sequence[Expr], symbol: Symbol) -> list[Expr]:
    moving = [k for k in shadow if k.has(symbol) and k.is_polynomial(symbol)]
    found = [k for k in shadow if not k.has(symbol)]
    pairs = [*((k, k.diff(symbol)) for k in moving), *itertools.combinations(moving, 2)]
    for a, b in pairs[:_MAX_PROJECTED]:
        found += factors(sympy.resultant(a, b, symbol))
    return list(dict.fromkeys(found))


def _guess_roots(expression: Expr, symbol: Symbol) -> list[Expr]:
    """SymPy's solutions may be wrong or too few, which only loses a witness."""
    guesses = []
    with suppress(NotImplementedError):
        for root in sympy.solve(expression, symbol, check=False, simplify=False):
            with suppress(UndecidedError):
                constant_sign(root)
                guesses += [root, -root, 2 * root, 3 * root]
    return guesses
