"""Each quantity of square loss, written once on what every route supplies.

With G = PᵀA⁻¹P and U = A⁻¹P, the matrix that takes y to c is H = A⁻¹ − UG⁻¹Uᵀ. A quantity of the
targets has a last axis for their columns.
"""

import functools
from collections.abc import Callable

import numpy as np
from flint import arb, fmpq

from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, product, zeros
from kernlim.numerics.arithmetic.matrices import multiply, solve_any
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.square.likelihood import likelihood_gradient
from kernlim.numerics.certified.square.routes.base import Need, Route, paired
from kernlim.numerics.certified.system import Probes
from kernlim.theory.algebra import Numbers


def _solvable(route: Route) -> fmpq:
    """1, once the problem is proved to have just one solution."""
    route.tail()
    if not all(arb(entry).is_finite() for entry in route.products().flat):
        raise ZeroDivisionError
    return fmpq(1)


def _targets(route: Route) -> Entries:
    return route.system.sides[:, : route.system.targets]


def _noise(route: Route) -> Entries:
    """D's diagonal, as a column."""
    return np.asarray(route.system.shares[:, None] * route.alpha())


def _tail_products(route: Route) -> Entries:
    """G."""
    return route.products()[route.system.targets :, route.system.targets :]


def _missed(route: Route, probes: Probes) -> Entries:
    """p(x) − PᵀA⁻¹k(x), one column a test point: what the weights A⁻¹k miss of the tail."""
    return -route.departures(probes)[:, route.system.targets :].T


def _variance(route: Route, probes: Probes, joint: bool = False) -> Entries:
    """Estimating the tail adds to the variance. The shift of A adds to it too, and is taken off."""
    variance, system = route.variance(probes, joint), route.system
    if system.tail_size:
        missed, tail = _missed(route, probes), system.tail_at(probes).T
        variance = variance + paired(missed, solve_any(_tail_products(route), missed), joint)
        variance -= paired(tail, tail, joint) * route.shift
    return variance


def _weights(route: Route, probes: Probes) -> Entries:
    weights, system = route.weights(probes), route.system
    if not system.tail_size:
        return weights
    multipliers = solve_any(_tail_products(route), _missed(route, probes))
    return np.asarray(weights + multiply(route.solution()[:, system.targets :], multipliers).T)


def _data_fit(route: Route) -> Entries:
    """yᵀc."""
    return route.less_tail(route.products()[: route.system.targets], route.tail()).diagonal()


def _norm(route: Route) -> Entries:
    """cᵀKc = yᵀc − cᵀDc, since Kc = y − Pb − Dc and Pᵀc = 0."""
    if not route.system.ridge:
        return _data_fit(route)
    c = route.coefficients()
    return np.asarray(_data_fit(route) - (c * c * _noise(route)).sum(axis=0))


def _objective(route: Route) -> Entries:
    """nλ·yᵀc, with the problem's nλ, before any weights."""
    share = route.system.problem.ridge.alpha / route.system.ridge.alpha
    return np.asarray(_data_fit(route) * route.alpha() * share)


def _tail_leverage(route: Route) -> Entries:
    """The diagonal of UG⁻¹Uᵀ."""
    columns = route.solution()[:, route.system.targets :].T
    return paired(columns, solve_any(_tail_products(route), columns), joint=False)


def influence(route: Route) -> Entries:
    """Hᵢᵢ. It is 0 just if the problem without row i is singular."""
    diagonal = route.inverse_diagonal()
    return diagonal - _tail_leverage(route) if route.system.tail_size else diagonal


def _leave_one_out(route: Route) -> Entries:
    """yᵢ − cᵢ/Hᵢᵢ, which is −Σ Hᵢⱼyⱼ/Hᵢᵢ over j ≠ i. In that form a tiny value need not cancel."""
    others = route.off_diagonal_solution()
    if route.system.tail_size:
        others = others - multiply(route.solution()[:, route.system.targets :], route.tail())
        others += _targets(route) * _tail_leverage(route)[:, None]
    reciprocals = each(lambda h: 1 / h if h > 0 or h < 0 else arb.nan(), influence(route))
    return np.asarray(-others * reciprocals[:, None])


def _log_likelihood(route: Route) -> Entries:
    """For orthonormal Z with PᵀZ = 0, det ZᵀAZ = det A·det G/det PᵀP."""
    system = route.system
    constant = route.logdet()[0] + (system.n - system.tail_size) * (2 * arb.pi()).log()
    if system.tail_size:
        tail = system.sides[:, system.targets :]
        ratio = ball_matrix(_tail_products(route)).det() / ball_matrix(product(tail.T, tail)).det()
        constant += abs(ratio).log()
    return np.asarray(-(_data_fit(route) + constant) / 2)


def _likelihood_gradient(route: Route) -> Entries:
    columns = solved = zeros(0, route.system.n)
    if route.system.tail_size:
        columns = route.solution()[:, route.system.targets :].T
        solved = solve_any(_tail_products(route), columns)
    return likelihood_gradient(route, columns.T, solved.T)


def _condition(route: Route) -> Number:
    sizes: list[Numbers] = [abs(value) for value in route.eigenvalues()]
    if isinstance(sizes[0], fmpq):
        return fmpq(max(sizes) / min(sizes))
    return arb(functools.reduce(arb.max, sizes) / functools.reduce(arb.min, sizes))


# What each quantity needs of a route, and its formula.
FORMULAS: dict[str, tuple[set[Need], Callable[[Route, Probes], Numbers]]] = {
    "predict": ({"mean"}, lambda r, at: r.mean(at)),
    "fitted": ({"fit"}, lambda r, at: _targets(r) - r.coefficients() * _noise(r)),
    "solvable": ({"products"}, lambda r, at: _solvable(r)),
    "variance": ({"variance"}, _variance),
    "covariance": ({"variance"}, functools.partial(_variance, joint=True)),
    "weights": ({"weights"}, _weights),
    "coefficients": ({"fit"}, lambda r, at: r.coefficients()),
    "tail": ({"fit"}, lambda r, at: multiply(r.system.to_given_tail, r.tail())),
    "bias": ({"fit"}, lambda r, at: multiply(r.system.to_given_tail[:1], r.tail())),
    "norm": ({"products", "fit"}, lambda r, at: _norm(r)),
    "objective": ({"products"}, lambda r, at: _objective(r)),
    "leave_one_out": ({"fit", "inverse_diagonal"}, lambda r, at: _leave_one_out(r)),
    "log_likelihood": ({"products", "det"}, lambda r, at: _log_likelihood(r)),
    "log_likelihood_gradient": ({"fit", "inverse"}, lambda r, at: _likelihood_gradient(r)),
    "inverse": ({"inverse"}, lambda r, at: r.inverse()),
    "cholesky": ({"cholesky"}, lambda r, at: r.cholesky()),
    "det": ({"det"}, lambda r, at: r.det()),
    "logdet": ({"det"}, lambda r, at: r.logdet()[0]),
    "logdet_sign": ({"det"}, lambda r, at: fmpq(r.logdet()[1])),
    "eigenvalues": ({"spectrum"}, lambda r, at: r.eigenvalues()),
    "condition": ({"spectrum"}, lambda r, at: _condition(r)),
}
