"""What an approximate solution and its duality gap prove, whatever the loss."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.progress import counted
from kernlim.numerics.arithmetic.arrays import Entries, each, objects, zeros
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.convex.expansion import FeatureMatrix
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.ranges import Span
from kernlim.numerics.certified.system import Probes
from kernlim.numerics.optimize.qp import Hessian
from kernlim.theory.operators import Operator


def split_operator(operator: Operator | None) -> tuple[Operator, fmpq]:
    """Its derivatives, of which there may be none, and its constant term. None stands for 1."""
    if operator is None:
        return (), fmpq(1)
    monomial, weight = operator[-1]
    return (operator, fmpq(0)) if any(monomial) else (operator[:-1], weight)


class Fit(ABC):
    """`weights` u at the distinct points, with (u − u*)ᵀQ(u − u*) ≤ `gap` for every optimal u*.

    The penalised part of the minimiser is h* = Σ u*ᵢ κ(xᵢ, ·)/(2nλ), which is unique. Every
    method encloses the true quantity, and must be called at a working precision.
    """

    convex: ConvexProblem
    matrix: Hessian
    expansion: FeatureMatrix | None = None
    weights: Entries
    gap: Number

    def _adopt(self, matrix: Entries | FeatureMatrix) -> None:
        if isinstance(matrix, FeatureMatrix):
            self.matrix, self.expansion = matrix.hessian, matrix
        else:
            self.matrix = Hessian.dense(matrix)

    @cached_property
    def diagonal(self) -> Entries:
        if self.expansion is None:
            return self.matrix.main_diagonal()
        return np.asarray(self.convex.system.prior(self.convex.rows.points) * self.convex.rate())

    @property
    @abstractmethod
    def biases(self) -> Span:
        """The least and the greatest optimal bias."""

    @abstractmethod
    def objective(self) -> Number: ...

    @abstractmethod
    def totals(self) -> Entries:
        """The optimal multipliers, summed at each distinct point."""

    @abstractmethod
    def multipliers(self) -> list[Span]:
        """The optimal multipliers of each row."""

    @abstractmethod
    def has_unique_bias(self) -> bool:
        """Whether that is proved."""

    def candidates(self) -> list[int]:
        """The distinct points, without those whose multipliers are proved to be 0."""
        return list(range(self.convex.size))

    def pinned(self, thorough: bool) -> tuple[dict[int, fmpq], ...]:
        """At the least and the greatest bias: the values of the points proved to be on a kink."""
        return {}, {}

    def _widened(self, values: Entries, reaches: Entries) -> Entries:
        if isinstance(self.gap, fmpq):
            return values
        return values + each(lambda r: arb(0, (r * self.gap).abs_upper().sqrt().upper()), reaches)

    @cached_property
    def _used(self) -> tuple[Entries, Entries]:
        """The points whose weight is not 0, and those weights."""
        used = np.flatnonzero([not arb(weight).is_zero() for weight in self.weights])
        weights = self.weights[used]
        return used, weights if self.exact else each(arb, weights)

    @property
    def exact(self) -> bool:
        return self.expansion is None and isinstance(self.matrix.left[0, 0], fmpq)

    @cached_property
    def product(self) -> Entries:
        """Qu."""
        return objects(self.matrix.block_times(slice(None), *self._used))

    @cached_property
    def fitted(self) -> Entries:
        """h* at the distinct points."""
        return self._widened(self.product, self.diagonal)

    def norm(self) -> Number:
        square: Number = (self.product * self.weights).sum()
        if not isinstance(self.gap, fmpq):
            root = arb(square).nonnegative_part().sqrt() + arb(0, self.gap.sqrt().upper())
            square = root * root
        return square * self.convex.rate()

    def coefficients(self) -> list[Span]:
        rate = self.convex.rate()
        return [
            (None if low is None else low * rate, None if high is None else high * rate)
            for low, high in self.multipliers()
        ]

    def observe(self, probes: Probes, thorough: bool) -> list[Span]:
        """Lf. The bias, and so its range, enters only by the operator's constant term."""
        at, (derivative, factor) = probes.points, split_operator(probes.operator)
        if probes.operator is None:
            return self.predict(at, thorough)
        spans = self.predict(at, thorough) if factor != 0 else [(factor, factor)] * len(at)
        slopes = self._derivatives(at, derivative, thorough) if derivative else zeros(len(at))
        observed: list[Span] = []
        for span, slope in zip(spans, slopes, strict=True):
            low, high = (None if end is None else slope + factor * end for end in span)
            observed.append((high, low) if factor < 0 else (low, high))
        return observed

    def _derivatives(self, at: Sequence[Point], operator: Operator, thorough: bool) -> Entries:
        if self.expansion is None:
            return self._by_kernel(at, thorough, operator)
        # One point at a time keeps the memory linear in n.
        points = counted("Differentiating", at)
        return np.concatenate([self._by_kernel([x], thorough, operator) for x in points])

    def predict(self, at: Sequence[Point], thorough: bool) -> list[Span]:
        """`thorough` spends a linear solve on values that are tiny or exactly known."""
        places = [self.convex.find(point) for point in at]
        new = [point for point, place in zip(at, places, strict=True) if place is None]
        elsewhere = iter(self._elsewhere(new, thorough) if new else ())
        pinned = self.pinned(thorough) if len(new) < len(at) else ({}, {})
        spans: list[Span] = []
        for place in places:
            h = next(elsewhere) if place is None else self.fitted[place]
            low, high = (
                known[place] if place in known else None if bias is None else h + bias
                for known, bias in zip(pinned, self.biases, strict=True)
            )
            spans.append((low, high))
        return spans

    def _elsewhere(self, at: Sequence[Point], thorough: bool) -> Entries:
        if self.expansion is None:
            return self._by_kernel(at, thorough)
        convex, values, served = self.convex, zeros(len(at)), self.expansion.near(at)
        if points := list(itertools.compress(at, served)):
            reaches = convex.system.prior(points) * convex.rate()
            values[served] = self._widened(self.expansion.values(points, *self._used), reaches)
        biases = [arb(end) for end in self.biases if end is not None]
        if thorough and convex.strict and any(bias.contains(0) for bias in biases):
            # The features' error is the same for every prediction, however tiny.
            served &= [not arb(value).contains(0) for value in values]
        for i in counted("Predicting far from the data", np.flatnonzero(~served).tolist()):
            (values[i],) = self._by_kernel([at[i]], thorough)
        return values

    def _by_kernel(
        self, at: Sequence[Point], thorough: bool, operator: Operator | None = None
    ) -> Entries:
        convex, rate = self.convex, self.convex.rate()
        gram = convex.system.cross_gram(at, operator)
        cross = gram.rationals() if self.exact else None
        cross = gram.balls() if cross is None else cross
        used, weights = self._used
        values: Entries = objects(cross[:, used] @ weights) * rate
        if isinstance(self.gap, fmpq):
            return values
        values = self._widened(values, convex.reach(Probes(at, operator), cross) * rate)
        # The gap bounds the error in norm, which says nothing far from every training point.
        tiny = [i for i, value in enumerate(values) if value.contains(0)]
        if thorough and tiny and convex.strict and (totals := self.try_totals()) is not None:
            for i, ball in zip(tiny, cross[tiny] @ totals * rate, strict=True):
                values[i] = ball if ball.rad() < values[i].rad() else values[i]
        return values

    def try_totals(self) -> Entries | None:
        try:
            return self.totals()
        except ArithmeticError:
            return None
