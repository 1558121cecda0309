"""The series of the fit: its values and derivatives, their weights, and its coefficients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from flint import fmpq

from kernlim.model.problem import Problem
from kernlim.model.tail import observed_monomials, polynomial_targets
from kernlim.numerics.arithmetic.arrays import Entries, as_array, column, zeros
from kernlim.numerics.arithmetic.matrices import multiply, solver
from kernlim.numerics.limits.series.fields import InBalls
from kernlim.numerics.limits.series.frame import ridge_order
from kernlim.numerics.limits.series.functionals import Functionals
from kernlim.numerics.limits.series.laurent import Laurent
from kernlim.numerics.limits.series.least_squares import targets_of
from kernlim.numerics.limits.series.summands import log_spline
from kernlim.numerics.limits.square.solution import LabelledSeries, SeriesSolution
from kernlim.theory.kernels.formula import dot
from kernlim.theory.series.kernel_series import Summand


def never_diverges(problem: Problem) -> bool:
    """Whether this is a Gaussian or exp(dot) on plain values, which converge on any points."""
    kernel, shares = problem.kernel, problem.ridge.shares
    if problem.bias or problem.operators or (shares and not all(shares)):
        return False
    if kernel.expression.func is not sympy.exp or not kernel.definite or kernel.radial:
        return kernel.as_gaussian is not None
    return bool(kernel.expression.exp.as_independent(dot, as_Add=False)[1] == dot)


def is_interpolated(problem: Problem, row: int | None) -> bool:
    """Whether this is a row, and one without a ridge."""
    ridge = problem.ridge
    return row is not None and (not ridge or bool(ridge.shares and ridge.shares[row] == 0))


def over_ridge(solution: SeriesSolution, matrix: Entries) -> Laurent:
    """matrix/nλ. With no ridge the matrix is 0, as an interpolant leaves no residual."""
    if not solution.problem.ridge:
        return Laurent.of(matrix.shape, [])
    divided = solver(column([solution.frame.ridge()]))(matrix.reshape(1, -1))
    return Laurent.constant(divided.reshape(matrix.shape), -2 * ridge_order(solution.problem))


def _trimmed(solution: SeriesSolution, series: Laurent) -> Laurent:
    """f or its weights, as far as the cap on the basis leaves them right."""
    series = series.cut(solution.trusted + solution.missed_order - solution.data_order)
    if never_diverges(solution.problem) and isinstance(solution.field, InBalls):
        # Balls cannot show that these poles cancel; the note any-points proves it.
        terms = [(e, term) for e, term in series.terms.items() if e >= 0]
        return Laurent.of(series.shape, terms, series.through)
    return series


def values(solution: SeriesSolution, at: Functionals, rough: bool = True) -> Laurent:
    """f = q + Rĉ. Without `rough`, f loses its terms in odd powers of r."""
    table = solution.frame.table(at)
    fit = Laurent.constant(multiply(table, solution.frame.targets))
    return _trimmed(solution, fit + solution.missed(at, table, rough).T @ solution.scaled)


def predictions(solution: SeriesSolution, at: Functionals) -> LabelledSeries:
    """Each functional of the fit to each target."""
    frame = solution.frame
    places = list(enumerate(frame.nodes.find(at)))
    on = {i: frame.basis.rows[place] for i, place in places if place is not None}
    off = [i for i, place in places if place is None]
    known, indices = fitted(solution, list(on.values())), list(on)
    found: LabelledSeries = {(indices[i], j): series for (i, j), series in known.items()}
    return found | (solution.labelled(values(solution, at.take(off)), off) if off else {})


def fitted(solution: SeriesSolution, rows: Sequence[int]) -> LabelledSeries:
    """What these rows observe of f, which is y − aWc."""
    problem, frame = solution.problem, solution.frame
    solution.scaling  # noqa: B018 - an interpolant exists only if this succeeds
    exact = {i: row for i, row in enumerate(rows) if is_interpolated(problem, row)}
    targets = targets_of(problem, list(exact.values())) if exact else zeros(0, 0)
    found = solution.labelled(Laurent.constant(targets), exact)
    if others := {i: row for i, row in enumerate(rows) if i not in exact}:
        rows = list(others.values())
        solution.spend(len(rows) / frame.size, 3 * len(rows), 1)
        spread, fit, _ = frame.spread(rows)
        if shares := problem.ridge.shares:
            spread = spread * column(shares[row] for row in rows)
        p = ridge_order(problem)
        shrinkage = solution.combine(spread, solution.scaled).times(-frame.ridge(), 2 * p)
        series = (Laurent.constant(fit) + shrinkage).cut(
            solution.trusted + p - max(p, solution.top)
        )
        found |= solution.labelled(series, others)
    return found


def coefficient_series(solution: SeriesSolution, spread: Entries, left: Entries) -> Laurent:
    """c = Tᵀĉ + Qy/a, from some rows of Tᵀ and of Qy."""
    solution.spend(len(spread) / solution.frame.size, 3 * len(spread), 1)
    c = solution.combine(spread, solution.scaled) + over_ridge(solution, left)
    return c.cut(solution.trusted - 2 * solution.data_order)


def coefficients(solution: SeriesSolution, rows: Sequence[int]) -> LabelledSeries:
    """These entries of c."""
    spread, _, left = solution.frame.spread(rows)
    return solution.labelled(
        coefficient_series(solution, spread, left), range(len(rows)), heights=-1
    )


def weights(solution: SeriesSolution, at: Functionals) -> LabelledSeries:
    """w = Tᵀ(v + Â⁻¹Rᵀ) for each functional, where v is its row of V."""
    problem, frame = solution.problem, solution.frame
    solution.scaling  # noqa: B018 - an interpolant exists only if this succeeds
    found: LabelledSeries = {}
    rows = frame.rows.find(at)
    for i, row in enumerate(rows):
        if is_interpolated(problem, row):
            unit = zeros(1, problem.n)
            unit[0, row] = fmpq(1)
            found |= solution.labelled(Laurent.constant(unit), [i])
    for is_row in (True, False):
        some = [
            i
            for i, row in enumerate(rows)
            if (row is not None) == is_row and not is_interpolated(problem, row)
        ]
        if some:
            found |= solution.labelled(_weights(solution, at.take(some), is_row), some)
    return found


def _weights(solution: SeriesSolution, at: Functionals, are_rows: bool) -> Laurent:
    frame, n = solution.frame, solution.problem.n
    solution.spend(n * len(at) / frame.size, 3 * n * (1 + len(at) / frame.size), 1)
    table, spread = frame.table(at), frame.spread(range(n))[0]
    if are_rows:  # The basis misses nothing of the kernel there.
        missed = solution.scaling.apply(solution.ridge_missed(table))
    else:
        missed = solution.missed(at, table)
    correction = solution.combine(spread, solution.solve(missed))
    return _trimmed(solution, Laurent.constant(multiply(spread, table.T)) + correction).T


def _cancels(spline: Summand, problem: Problem) -> bool:
    """Whether Σ cᵢr² is 0 because the tail fits ‖x‖², as on a circle. Balls could not show it."""
    if spline.distance != 2:
        return False
    axes = range(problem.dim)
    squares = [tuple(2 * (axis == other) for other in axes) for axis in axes]
    norms = observed_monomials(as_array(problem.points), squares, problem.operators).sum(axis=1)
    return polynomial_targets(replace(problem, target_columns=(tuple(norms),)))[0] is not None


def tail(solution: SeriesSolution) -> LabelledSeries:
    """The tail's coefficients: what Âĉ leaves of Ty. Then their terms' factors of log σ."""
    frame, size = solution.frame, solution.tail_size
    change = frame.polynomials[:size, :size]

    def product(matrix: Laurent) -> Laurent:
        """The tail's rows of matrix·ĉ, in monomials."""
        block = matrix.map(lambda term: term[solution.free, :size], (frame.size - size, size))
        scaled = solution.scaling.apply(block)
        series = (scaled.cut(solution.depth) if solution.banded else scaled).T @ solution.scaled
        series = series.map(lambda term: multiply(change, term), series.shape)
        return series.cut(solution.trusted - solution.data_order)

    plain = Laurent.constant(multiply(change, frame.targets[:size])) - product(solution.matrix)
    logarithms = Laurent.of(plain.shape, [])
    if (spline := log_spline(solution.problem.kernel)) and not _cancels(spline, solution.problem):
        # The kernel also has the polynomial −log σ·(sr)^k, which the tail must cancel.
        k, term = spline.distance, (Summand(spline.coefficient, spline.distance, ()),)
        projected = multiply(multiply(frame.dual, solution.points.values(k, term)), frame.dual.T)
        projected[np.add.outer(frame.degrees, frame.degrees) > k] = fmpq(0)
        logarithms = product(Laurent.constant(projected, k))
    found = solution.labelled(plain, range(size))
    return found | solution.labelled(logarithms, range(size, 2 * size))
