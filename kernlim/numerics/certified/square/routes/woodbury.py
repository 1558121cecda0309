"""Solve with a few features and a ridge, in time linear in n, and bound what the features omit.

A = A₀ ± RRᵀ, where A₀ = ΨWΨᵀ + D and W is diagonal. With α the least entry of D and Ω = αD⁻¹,
Woodbury's identity solves with A₀ through the small matrix G = ΨᵀΩΨ + αW⁻¹. It also gives

    A⁻¹ = A₀⁻¹ ∓ A₀⁻¹R·N·RᵀA₀⁻¹,   N = (I ± RᵀA₀⁻¹R)⁻¹.

So uᵀA⁻¹v is within the product of two **sizes** of uᵀA₀⁻¹v, where u has the size
√‖N‖·‖RᵀA₀⁻¹u‖. If δ ≥ ‖N‖·tr RᵀD⁻¹R, then that is at most √(δ·cᵀDc), for c = A₀⁻¹u.
"""

import math
from collections.abc import Iterator

import numpy as np
from flint import arb, arb_mat

from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    column_norms,
    each,
    entries,
    identity,
    plus_minus,
    product,
    widen,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.square.routes.base import ALL_NEEDS, Route, RoutePlan
from kernlim.numerics.certified.system import System


class Woodbury(Route):
    """All that concerns the rows alone. A subclass supplies Ψ, and serves the test points.

    It calls `_factor`, and sets `_delta`. `_gain` bounds ‖D^½·A₀⁻¹·D^½‖, so it is 1 if W > 0.
    """

    differentiates = True
    serves = ALL_NEEDS - {"inverse", "spectrum", "cholesky"}
    _delta: arb

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        if system.least_share == 0:
            raise NeedsPrecisionError
        self._alpha, self._gain = system.alpha() * system.least_share, arb(1)
        self._omega = each(arb, system.least_share / system.shares) if system.ridge.shares else None
        self._sides = each(arb, system.sides)

    def _factor(self, weights: Entries, gram: Entries, moments: Entries) -> None:
        """From W's diagonal, ΨᵀΩΨ and ΨᵀΩ[Y, P]."""
        self._weights, self._moments, penalties = weights, moments, self._alpha / weights
        # A unit diagonal keeps the pivoting, and so the radii, tame.
        sizes = np.abs(gram.diagonal()) + np.abs(penalties)
        self._scales = np.array([x.mid().rsqrt().mid() for x in sizes])[:, None]
        gram[np.diag_indices(len(gram))] += penalties
        self._scaled = ball_matrix(gram * self._scales * self._scales.T)

    def _chunks(self) -> Iterator[tuple[slice, Entries]]:
        """Ψᵀ, for a few rows at a time."""
        raise NotImplementedError

    def _on_rows(self, small: Entries) -> Entries:
        """Ψ·small."""
        return np.vstack([product(psi.T, small) for _, psi in self._chunks()])

    def _weighted(self, cells: Entries, rows: slice = slice(None)) -> Entries:
        """Ω times these rows."""
        return cells if self._omega is None else cells * self._omega[rows, None]

    def _solve(self, sides: Entries) -> Entries:
        """G⁻¹·sides."""
        with stage("Eliminating"):
            solved = self._scaled.solve(ball_matrix(sides * self._scales), algorithm="lu")
        return np.asarray(entries(solved) * self._scales)

    @cached_property
    def _beta(self) -> Entries:
        return self._solve(self._moments)

    @cached_property
    def _gram_inverse(self) -> arb_mat:
        return ball_matrix(self._solve(identity(len(self._weights))))

    @cached_property
    def _unit_size(self) -> arb:
        """That of any vector of length 1."""
        return self._gain * (self._delta / self._alpha).abs_upper().sqrt()

    @cached_property
    def _side_sizes(self) -> Entries:
        return np.asarray(column_norms(self._sides) * self._unit_size)

    @cached_property
    def _known_products(self) -> Entries:
        """[Y, P]ᵀA₀⁻¹[Y, P]."""
        whole = product(self._sides.T, self._weighted(self._sides))
        return np.asarray((whole - product(self._moments.T, self._beta)) / self._alpha)

    def products(self) -> Entries:
        return widen(self._known_products, np.outer(self._side_sizes, self._side_sizes))

    def _solved(self, sides: Entries, beta: Entries, sizes: Entries) -> Entries:
        """A⁻¹·sides, given G⁻¹ΨᵀΩ·sides."""
        known = self._weighted(sides - self._on_rows(beta)) / self._alpha
        return widen(known, sizes * self._unit_size)

    @cached_property
    def _solution(self) -> Entries:
        return self._solved(self._sides, self._beta, self._side_sizes)

    def _leverage(self, psi: Entries) -> Entries:
        """ψᵀG⁻¹ψ for each column."""
        return np.asarray((psi * entries(self._gram_inverse * ball_matrix(psi))).sum(axis=0))

    @cached_property
    def _inverse_diagonal(self) -> Entries:
        leverage = [self._leverage(psi) for _, psi in self._chunks()]
        known = self._weighted(1 - self._weighted(np.concatenate(leverage)[:, None]))[:, 0]
        return widen(known / self._alpha, self._unit_size * self._unit_size)

    def inverse_diagonal(self) -> Entries:
        return self._inverse_diagonal

    def logdet(self) -> tuple[arb, int]:
        """det A₀ = α^(n−m)·det W·det G/det Ω, and det A = det A₀/det N."""
        determinant = self._scaled.det() * math.prod(self._weights / self._scales[:, 0] ** 2)
        determinant /= 1 if self._omega is None else self._omega.prod()
        if not (determinant > 0 or determinant < 0):
            raise NeedsPrecisionError
        known = abs(determinant).log() + (self.system.n - len(self._weights)) * self._alpha.log()
        return known + plus_minus(self._gain * self._delta), 1 if determinant > 0 else -1
