"""Compute a stencil, at a width or in the limit."""

from typing import Any

from kernlim.core.bounds import DEFAULT_DIGITS
from kernlim.core.data import name_rows
from kernlim.core.errors import InputError, SingularError, count
from kernlim.model.reader import read_more_points
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.limits.flat import FlatLimit, flat_limit
from kernlim.numerics.limits.series.functionals import Functionals
from kernlim.theory.kernels import read_kernel
from kernlim.theory.operators import read_operator, write_operator
from kernlim.workflows.exactness.find import find_exactness, finite_limits
from kernlim.workflows.stencils.results import Stencil


def stencil(
    nodes: object,
    operator: object,
    kernel: object = "gaussian",
    *,
    at: object = None,
    sigma: object = None,
    gamma: object = None,
    epsilon: object = None,
    degree: int | None = None,
    bias: bool | None = None,
    operators: object = None,
    digits: int | None = None,
    terms: int | None = None,
    reading: str | None = None,
    unlimited: bool = False,
) -> Stencil:
    """The weights w in Lf(at) ≈ Σ wᵢ·Lᵢf(xᵢ), and the degree up to which that is exact.

    Parameters
    ----------
    nodes, operator, at
        The points xᵢ; L, as text such as "laplacian"; and the centre, by default the origin.
    kernel, sigma, gamma, epsilon, degree, bias, operators, unlimited
        As in `Tikhonov`. With no width, the weights are those of the flat limit. A spline has
        the same weights at every width.
    digits, reading
        As in `Tikhonov` or, for the limit, in `flat_limit`.
    terms : int or None
        In the limit, how many nonzero terms in σ each weight has. The default is one.

    Returns
    -------
    Stencil

    Examples
    --------
    >>> found = stencil([-1, 0, 1], "dx1**2")
    >>> found.to_numpy(), found.degree
    (array([ 1., -2.,  1.]), 3)
    """
    width: dict[str, Any] = {"sigma": sigma, "gamma": gamma, "epsilon": epsilon}
    model: dict[str, Any] = {"degree": degree, "bias": bias, "operators": operators}
    model["unlimited"] = unlimited
    fit: Tikhonov | FlatLimit
    if read_kernel(kernel).needs_tail or any(each is not None for each in width.values()):
        if terms is not None:
            raise InputError("terms has an effect only in the flat limit; drop it.")
        fit = Tikhonov(nodes, None, kernel, **width, **model, reading=reading or "exact")
    else:
        fit = flat_limit(nodes, None, kernel, **model, digits=digits, reading=reading)
    problem = fit.problem
    for rows in Functionals.of_rows(problem).groups():
        if rows[1:]:  # The fit would suggest a ridge, which a stencil does not take.
            raise SingularError(
                f"Rows {name_rows(rows)} observe the same thing at the same node, so the weights "
                "are not unique; keep one of them."
            )
    centres = read_more_points(problem, [0] * problem.dim if at is None else at, "the centre")
    if len(centres) > 1:
        raise InputError(f"A stencil has one centre, not {count(len(centres), 'point')}.")
    applied = read_operator(operator, problem.dim)
    if isinstance(fit, Tikhonov):
        weights = fit.weights(
            centres, DEFAULT_DIGITS if digits is None else digits, operator=operator
        )[0]
        values = weights.flat
    else:
        (weights,) = fit.weights(centres, operator=operator, terms=1 if terms is None else terms)
        values = finite_limits(weights, fit.digits or DEFAULT_DIGITS)
    if not values:
        return Stencil(fit, centres[0], write_operator(applied), weights, None)
    found = find_exactness(problem, centres[0], applied, values, fit.unlimited)
    proved = found.degree, found.failing, found.error
    return Stencil(fit, centres[0], write_operator(applied), weights, *proved)
