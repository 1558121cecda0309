"""Pass each test point along the routes until one of them has the digits asked for."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import name_rows, repeated_rows
from kernlim.core.errors import CertificationError, LimitError, OutsideMethodError, count
from kernlim.core.exact import log2, read_positive, to_float
from kernlim.model.spellings import read_ridge, read_width
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Value
from kernlim.numerics.estimators.stable.base import (
    DeclinedError,
    Estimate,
    FloatRoute,
    RidgeSystem,
    width_rest,
)
from kernlim.numerics.estimators.stable.planner import Plan, plan_routes, too_large
from kernlim.theory.kernels import read_kernel

_DIGITS = 17

# `fit` tries a route on this many training points, and on as many points between them.
_TRIAL_POINTS = 24
# Products underflow below this, in units of the largest target.
_UNDERFLOW = 1e-290


class Certified:
    """`settings` are `Tikhonov`'s keywords."""

    name = "certified"

    def __init__(self, points: Floats, targets: Floats, settings: Mapping[str, Any]) -> None:
        self._fits = [Tikhonov(points, column, **settings) for column in targets.T]

    def mean(self, at: Floats) -> Floats:
        values = np.column_stack([fit.predict(at, _DIGITS).to_numpy() for fit in self._fits])
        if np.isinf(values).any():
            raise OutsideMethodError(
                "A prediction is too large for float64. kernlim.Tikhonov gives its digits."
            )
        return values

    def deviation(self, at: Floats) -> Floats:
        return np.array([[_root(variance)] for variance in self._fits[0].variance(at, _DIGITS)])


def _root(variance: Value) -> float:
    """Taken in balls, since a variance may underflow where its root does not."""
    with working_precision(128):
        root = variance.ball().nonnegative_part().sqrt()
        # A root with all its digits may still straddle two floats, and either of them will do.
        return float(Value.of(root.mid() if variance.decided else root, _DIGITS))


class Training(TypedDict):
    """All that defines a fit, as plain data. `settings` are `Tikhonov`'s keywords."""

    points: Floats
    targets: Floats
    settings: Mapping[str, Any]
    digits: int
    fallback: bool


class FallbackSolver:
    """One fit. Routes are built when first needed, and `route` names the last one needed."""

    def __init__(self, training: Training, route: str = Certified.name) -> None:
        self.training, self.route = training, route
        self._data, self._settings = (training["points"], training["targets"]), training["settings"]
        self._digits, self._fallback = training["digits"], training["fallback"]
        self._system = self._read_system(*self._data)
        # None marks a route that declined, or is too large.
        self._built: dict[int, FloatRoute | None] = {}
        self._certified: Certified | None = None

    def fit(self) -> None:
        """Choose the first route, and raise now if no route can serve."""
        if self._first_route:
            self.route = self._first_route[0]
        else:
            self._last_resort(Certified.mean, self._trial_points()[-1:], "this fit")

    def _read_system(self, points: Floats, targets: Floats) -> RidgeSystem:
        settings = self._settings
        width = {name: settings.get(name) for name in ("sigma", "gamma", "epsilon")}
        squared = read_width(width, read_kernel("gaussian")).squared
        ridge = read_ridge(settings, len(points))
        amplitude = read_positive(settings["amplitude"], "amplitude")
        with working_precision(128):
            alpha = ridge.ball(squared) / amplitude
            alphas = (float(alpha), float(alpha.log())) if ridge else (0.0, -math.inf)
        self._in_range = max(abs(log2(squared)), abs(log2(amplitude))) < 900 and alphas[1] < 230
        self._prior_deviation = math.sqrt(to_float(amplitude))
        self._nodes = {} if ridge else _distinct_rows(points, targets)
        rows = np.arange(len(points)) if ridge else np.array(list(self._nodes.values()))
        # In sorted rows, partial sums grow steadily and their rounding errors with them.
        rows = np.random.default_rng(0).permutation(rows)
        self._units = np.ldexp(1.0, np.frexp(np.abs(targets).max(axis=0))[1] - 1)
        sigma = math.sqrt(to_float(squared))
        rest = width_rest(sigma, squared) if self._in_range else 0.0
        return RidgeSystem(points[rows], targets[rows] / self._units, sigma, *alphas, rest)

    @cached_property
    def _plans(self) -> list[Plan]:
        return plan_routes(self._system) if self._in_range else []

    def _is_allowed(self, plan: Plan) -> bool:
        """Asked only of the plans that are reached, as finding the memory limit reads files."""
        return bool(self._settings["unlimited"] or plan.work.allowed)

    def _routes(self) -> Iterator[tuple[int, FloatRoute]]:
        for index, plan in enumerate(self._plans):
            if index not in self._built:
                try:
                    self._built[index] = (
                        plan.build(self._system) if self._is_allowed(plan) else None
                    )
                except DeclinedError:
                    self._built[index] = None
            if (route := self._built[index]) is not None:
                yield index, route

    def _trial_points(self) -> Floats:
        sample = self._system.points[:_TRIAL_POINTS]
        return np.vstack([sample, sample / 2 + np.roll(sample, 1, axis=0) / 2])

    @cached_property
    def _first_route(self) -> tuple[str, Floats] | None:
        """The first route with the digits at the trial points, and a size of its fitted values."""
        trial = self._trial_points()
        on_rows = slice(len(trial) // 2)
        with np.errstate(all="ignore"):
            for index, route in self._routes():
                values, errors = route.mean(trial)
                size = _least_maximum(values, errors)
                if (errors <= 10.0**-self._digits * size + _UNDERFLOW).all():
                    return route.name, _least_maximum(values[on_rows], errors[on_rows])
                self._built[index] = None
        return None

    @property
    def _fitted_size(self) -> Floats:
        return self._first_route[1] if self._first_route else np.zeros_like(self._units)

    def _last_resort(
        self, compute: Callable[[Certified, Floats], Floats], at: Floats, subject: str
    ) -> Floats:
        problem = f"Float64 cannot give {count(self._digits, 'digit')} of {subject}"
        remedy = "Ask for fewer digits, or give a larger ridge"
        has_route = any(map(self._is_allowed, self._plans))
        is_too_large = self._in_range and not has_route
        if not self._fallback:
            if is_too_large:
                raise too_large(self._system)
            raise CertificationError(f"{problem}. {remedy}, or allow the certified fallback.")
        if self._certified is None:
            self._certified = Certified(*self._data, self._settings)
        try:
            values = compute(self._certified, at)
        except LimitError as error:
            if is_too_large:
                raise too_large(self._system) from None
            # Fewer digits help only if a float64 route is within the limit.
            advice = f" {remedy}." if has_route else ""
            raise LimitError(f"{problem}, so it must be certified. {error}{advice}") from None
        self.route = Certified.name
        return values

    def mean(self, at: Floats) -> Floats:
        def estimate(route: FloatRoute, points: Floats) -> Estimate:
            values, errors = route.mean(points)
            values *= self._units
            errors -= _UNDERFLOW
            errors *= self._units
            return Estimate(values, errors)

        # Near the data, a prediction that happens to be 0 need not have digits of its own.
        size = self._fitted_size * self._units
        return self._answer(at, self._data[1], estimate, Certified.mean, size, "prediction")

    def deviation(self, at: Floats) -> Floats:
        def estimate(route: FloatRoute, points: Floats) -> Estimate:
            variances, errors = route.variance(points)
            errors += _UNDERFLOW
            roots = np.sqrt(np.maximum(variances, 0))
            errors /= roots + np.sqrt(np.maximum(variances - errors, 0))
            return Estimate(roots * self._prior_deviation, errors * self._prior_deviation)

        at_nodes = np.zeros((len(self._data[0]), 1))
        return self._answer(at, at_nodes, estimate, Certified.deviation, np.zeros(1), "deviation")

    def _answer(
        self,
        at: Floats,
        at_nodes: Floats,
        estimate: Callable[[FloatRoute, Floats], Estimate],
        certify: Callable[[Certified, Floats], Floats],
        fitted_size: Floats,
        noun: str,
    ) -> Floats:
        """Values with small errors next to the largest of them or, near the data, `fitted_size`."""
        answer, size = np.empty((len(at), len(fitted_size))), np.zeros_like(fitted_size)
        left = np.arange(len(at))
        if self._nodes:
            rows = np.array([self._nodes.get(key, -1) for key in _keys(at)])
            answer[rows >= 0], left = at_nodes[rows[rows >= 0]], left[rows < 0]
            size = np.maximum(size, np.abs(answer[rows >= 0]).max(axis=0, initial=0))
        if not len(left):
            return answer
        with np.errstate(all="ignore"):
            for _, route in self._routes() if self._first_route else ():
                values, errors = estimate(route, at if len(left) == len(at) else at[left])
                if len(left) == len(at) and self._serves_all(values, errors):
                    self.route = route.name
                    return values
                size = np.maximum(size, _least_maximum(values, errors))
                served = self._has_digits(values, errors, size)
                if not served.all():
                    size = np.maximum(size, self._system.nearness(at[left]) * fitted_size)
                    served = self._has_digits(values, errors, size)
                good = served.all(axis=1)
                answer[left[good]], left = values[good], left[~good]
                if not len(left):
                    self.route = route.name
                    return answer
        subject = f"the {noun} at {'row' if len(left) == 1 else 'rows'} {name_rows(list(left))}"
        answer[left] = self._last_resort(certify, at[left], subject)
        return answer

    def _serves_all(self, values: Floats, errors: Floats) -> bool:
        """The usual case, which each column's largest value and largest error settle."""
        largest = np.maximum(values.max(axis=0), -values.min(axis=0))[None]
        worst = errors.max(axis=0)[None]
        return bool(self._has_digits(largest, worst, _least_maximum(largest, worst)).all())

    def _has_digits(self, values: Floats, errors: Floats, size: Floats) -> NDArray[np.bool_]:
        return np.isfinite(values) & (errors <= 10.0**-self._digits * size)


def _least_maximum(values: Floats, errors: Floats) -> Floats:
    """For each column, a size that its largest true value is sure to reach."""
    sizes = np.abs(values)
    trusted = np.isfinite(sizes) & (errors < sizes / 100)
    largest: Floats = 0.99 * sizes.max(axis=0, where=trusted, initial=0)
    return largest


def _keys(points: Floats) -> Iterator[bytes]:
    return (point.tobytes() for point in points + 0.0)  # Adding 0 turns −0 into 0.


def _distinct_rows(points: Floats, targets: Floats) -> dict[bytes, int]:
    """The first row of each distinct point, for interpolation."""
    firsts: dict[bytes, int] = {}
    for row, key in enumerate(_keys(points)):
        first = firsts.setdefault(key, row)
        if first != row and (targets[first] != targets[row]).any():
            raise repeated_rows([first, row], " with different targets")
    return firsts
