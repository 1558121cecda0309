"""The public face of flat limits."""

import functools
import itertools
from typing import Any

import sympy

from kernlim.core.bounds import DEFAULT_DIGITS, Work, check_count, check_digits, check_flag
from kernlim.core.conventions import read_positive, read_ridge
from kernlim.core.data import Points, column_names, name_rows, read_points
from kernlim.core.errors import CertificationError, InputError, LimitError, SingularError
from kernlim.core.exact import check_reading
from kernlim.numerics.certified.values import Value
from kernlim.numerics.limits import spectrum
from kernlim.numerics.limits.ambiguity import Rounding
from kernlim.numerics.limits.deciding import Decider
from kernlim.numerics.limits.depths import Depths, TooSlowError
from kernlim.numerics.limits.frame import FlatProblem
from kernlim.numerics.limits.hypotheses import Hypothesis, hypotheses
from kernlim.numerics.limits.results import Coefficient, Limit, as_sympy, sigma
from kernlim.numerics.limits.rounding import FLOAT64, mantissa_of, read_axes, rounding_unit
from kernlim.numerics.limits.solution import top_scale
from kernlim.theory.algebra import from_sympy, to_sympy
from kernlim.theory.expansion import monomial_expression
from kernlim.theory.formula import coordinates, dot, r
from kernlim.theory.kernels import read_kernel
from kernlim.theory.losses import SQUARE, read_loss
from kernlim.theory.plain_symbols import with_plain_symbols
from kernlim.theory.series import kernel_series
from kernlim.theory.taylor import exponent

MAX_P = 10**9
MAX_TERMS = 100


def flat_limit(
    X: object,
    y: object = None,
    kernel: object = "gaussian",
    *,
    p: object = None,
    lam: object = None,
    alpha: object = None,
    C: object = None,
    amplitude: object = 1,
    loss: str = "square",
    tube: object = None,
    delta: object = None,
    bias: bool = False,
    digits: int | None = None,
    reading: str | None = None,
    unlimited: bool = False,
) -> "FlatLimit":
    """The limit as σ → ∞ of the minimiser of nλ̃σ^(−2p)‖f‖² + Σ v(f(xᵢ), yᵢ), on any points.

    The arguments are those of `Tikhonov`, without the width. With no ridge, f interpolates.
    Results are SymPy rationals where they can be. With `digits`, for float data and where they
    are irrational, they are certified `Value`s. A loss other than the square gives a
    `ConvexLimit`, which has ranges where the limiting minimiser is not unique.

    Points within rounding of a more degenerate layout are refused, unless `reading` says
    what they mean: `exact` or `float64` for the very numbers, `simplest` for nearby fractions.

    >>> limit = flat_limit([0, 1, 2], [1, 0, 4], "inverse_quadratic")
    >>> limit.polynomial
    5*x1**2/2 - 7*x1/2 + 1
    >>> limit.predict([3])
    [13 - 102·σ^-2 + o(σ^-2)]
    """
    how = check_reading("exact" if reading is None else reading)
    unlimited = check_flag(unlimited, "unlimited")
    definition, points = read_kernel(kernel), read_points(X, "X", how)
    definition.check_dim(len(points[0]))
    v = read_loss(loss, how, tube=tube, delta=delta)
    targets, classes = v.read_targets([0] * len(points) if y is None else y, len(points), how)
    problem = FlatProblem(
        points,
        targets,
        definition,
        read_ridge(len(points), lam=lam, alpha=alpha, C=C, p=p, reading=how),
        read_positive(amplitude, "amplitude", how),
        check_flag(bias, "bias"),
    )
    if problem.ridge.p > MAX_P:
        raise LimitError(f"p is past the limit of {MAX_P:,}.")
    mantissa, simplest = mantissa_of(X), how == "simplest"
    if digits is None and any(
        rounding_unit(number, mantissa, simplest)
        for number in itertools.chain(problem.targets, *points)
    ):
        digits = DEFAULT_DIGITS
    settings = problem, None if digits is None else check_digits(digits), how, unlimited
    if v == SQUARE:
        limit = FlatLimit(*settings)
    else:
        from kernlim.numerics.limits.convex.limit import ConvexLimit  # It extends FlatLimit.

        limit = ConvexLimit(*settings, v, classes)
    limit.has_targets, limit._columns = y is not None, column_names(X)
    if reading is None or simplest:
        limit.refuse_ambiguous(mantissa)
    return limit


class FlatLimit:
    """What square loss or interpolation tends to as σ → ∞. Nothing is computed until asked for.

    `terms` is how many nonzero terms in σ to give. By default that is two, which shows the rate
    of convergence, or one where the second would take long.
    """

    def __init__(
        self, problem: FlatProblem, digits: int | None, reading: str, unlimited: bool
    ) -> None:
        self.problem, self.digits, self.reading = problem, digits, reading
        self.unlimited, self.has_targets = unlimited, True
        self._refuses_ambiguous = False
        self._columns: list[object] | None = None
        kernel_series(problem.kernel, 1)

    @functools.cached_property
    def _decider(self) -> Decider:
        return Decider(Depths(self.problem, self.unlimited), self.digits)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decider"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "leading" in state:  # Version 0.1.0 stored it in real symbols.
            self.leading = self.leading[0], with_plain_symbols(self.leading[1])

    def __repr__(self) -> str:
        problem = self.problem
        ridge = f"p = {problem.p}" if problem.ridge else "interpolation"
        return f"<FlatLimit: {problem.kernel.name}, {ridge}, n = {problem.n}, d = {problem.dim}>"

    def refuse_ambiguous(self, mantissa: int = FLOAT64) -> None:
        """Raise if the points are within rounding of a layout with another limit."""
        problem, depths = self.problem, self._decider.depths
        self._refuses_ambiguous = True
        axes = read_axes(problem.points, mantissa, self.reading == "simplest")
        rounding = Rounding(problem.points, axes, depths.budget)
        basis = depths.basis()
        top = top_scale(problem.kernel, basis.degrees[-1] + 1, problem.p)
        # Past the ridge's order the points' layout no longer matters, and past a spline's order
        # only which of them coincide.
        if top < min(problem.p, basis.degrees[-1] + 1):
            rounding.refuse_coincident()
        rounding.refuse_degenerate(basis, top)

    def _require_solution(self, of_coefficients: bool = False) -> None:
        if not self.has_targets:
            raise InputError("This needs targets; give y.")
        if self.problem.ridge:
            return
        targets = self.problem.targets
        for group in self._decider.depths.basis().groups:
            differ = any(targets[row] != targets[group[0]] for row in group)
            if differ or (of_coefficients and len(group) > 1):
                cause = "with different targets" if differ else "so c is not unique"
                raise SingularError(
                    f"Rows {name_rows(group)} are the same point{' ' if differ else ', '}{cause}; "
                    "give a ridge or keep one."
                )

    def read_at(self, at: object) -> Points:
        """Test points, read as the training points were; by default, those."""
        if at is None:
            return self.problem.points
        return read_points(at, "the test points", self.reading, self.problem.dim, self._columns)

    def predict(self, at: object = None, terms: int | None = None) -> list[Limit]:
        """f at each test point; by default, at the training points."""
        self._require_solution()
        points = self.read_at(at)
        limits = self._predict(points, _count(terms), training=at is None)
        if self._refuses_ambiguous and any(limit.diverges for limit in limits):
            simplest = self.reading == "simplest"
            axes = read_axes(points, mantissa_of(at), simplest, beside=self.problem.points)
            rounding = Rounding(points, axes, Work.require)
            rounding.refuse_doubtful_poles(limits, lambda moved: self._predict(moved, 0))
        return limits

    def _predict(self, points: Points, count: int | None, training: bool = False) -> list[Limit]:
        everyone = range(len(points))

        def values(solution: Any, some: Any) -> Any:
            rows = some or everyone
            return solution.fitted(rows) if training else solution.predictions(points, rows)

        found = self._decider.limits(values, count, poles=not training)
        return [found[index] for index in everyone]

    def coefficients(self, terms: int = 1) -> list[Limit]:
        """c, in f(x) = Σ cᵢ·amplitude·κ(xᵢ, x) + b. As a rule, each diverges."""
        self._require_solution(of_coefficients=True)
        everyone = range(self.problem.n)
        found = self._decider.limits(
            lambda solution, some: solution.coefficients(some or everyone),  # type: ignore[arg-type]
            _count(terms),
        )
        return [found[index] for index in everyone]

    def det(self) -> Limit:
        """The leading term of the determinant of amplitude·K + nλI."""
        return self._decider.limits(spectrum.determinant, 0)[0]

    def eigenvalues(self) -> list[Limit]:
        """The leading term of each eigenvalue of amplitude·K + nλI, descending."""
        found = self._decider.limits(spectrum.eigenvalues, 0)
        rest = found.pop("rest")
        ordered = sorted([*found.values(), rest], key=_size, reverse=True)
        place = next(index for index, limit in enumerate(ordered) if limit is rest)
        return ordered[:place] + [rest] * (self.problem.n - len(found)) + ordered[place + 1 :]

    def function_terms(self, order: object = 0) -> dict[sympy.Expr, dict[sympy.Expr, Coefficient]]:
        """f down to σ^(−order): for each power of σ, the coefficient of each basis function.

        Those are monomials in x1, x2, … and, for a spline, odd powers of distances.
        """
        self._require_solution()
        last = exponent(read_positive(order, "order", zero=True))
        found = self._decider.limits(lambda s, _: s.function(last), 0, poles=True, depth=last)
        series: dict[sympy.Expr, dict[sympy.Expr, Coefficient]] = {}
        labels: Any = found
        for label in sorted(labels, key=lambda label: label[0]):
            for term in found[label].terms:
                series.setdefault(-sympy.Rational(label[0]), {})[self._shape(label)] = (
                    term.coefficient
                )
        return series

    def _shape(self, label: Any) -> sympy.Expr:
        if len(label) == 2:
            return monomial_expression(label[1])
        x, z = (coordinates(letter, self.problem.dim) for letter in "xz")
        node = [to_sympy(each) for each in self.problem.points[label[1]]]
        pairs = list(zip(x, node, strict=True))
        values = {
            r: sympy.sqrt(sum((a - b) ** 2 for a, b in pairs)),
            dot: sum(a * b for a, b in pairs),
        }
        shape = label[2].expression.xreplace(values | dict(zip(z, node, strict=True)))
        return with_plain_symbols(shape)

    def series(self, order: object = 0) -> sympy.Expr:
        """f down to σ^(−order), as a SymPy expression in x1, x2, … and `sigma`."""
        terms = self.function_terms(order).items()
        return sympy.Add(*(sigma**power * _combine(shapes) for power, shapes in terms))

    @functools.cached_property
    def leading(self) -> tuple[sympy.Expr, sympy.Expr]:
        """k and g, where f ≈ σ^k·g. Unless f diverges somewhere, k = 0 and g is the limit."""
        power, shapes = next(iter(self.function_terms().items()), (sympy.S.Zero, {}))
        return power, _combine(shapes)

    @property
    def polynomial(self) -> sympy.Expr | None:
        """The limit in x1, x2, …, which for a Matérn kernel is a spline; None if f diverges."""
        power, function = self.leading
        return None if power else function

    def leading_if_quick(self, seconds: float = 2) -> tuple[sympy.Expr, sympy.Expr] | None:
        """`leading`, or None where it would take long or cannot be decided."""
        try:
            with self._decider.depths.within(seconds):
                return self.leading
        except (TooSlowError, CertificationError):
            return None

    def hypotheses(self, at: object = None) -> dict[str, Hypothesis]:
        """Which hypotheses of Theorems 12 and 14 hold. The results here need none of them."""
        points = () if at is None else self.read_at(at)
        return hypotheses(self.problem, self._decider.depths.basis(), points)


def _count(terms: object) -> int | None:
    count = None if terms is None else check_count(terms, "terms")
    if count and count > MAX_TERMS:
        raise LimitError(f"terms is past the limit of {MAX_TERMS}.")
    return count


def _combine(shapes: dict[sympy.Expr, Coefficient]) -> sympy.Expr:
    return sympy.Add(*(as_sympy(coefficient) * shape for shape, coefficient in shapes.items()))


def _size(limit: Limit) -> tuple[Any, ...]:
    """A key that orders leading terms as their values are ordered at a large σ."""
    if not limit.terms:
        return (0,)
    power, number = limit.terms[0].power, limit.terms[0].coefficient
    value = number.ball().mid() if isinstance(number, Value) else from_sympy(number)
    side = 1 if value > 0 else -1
    return side, side * from_sympy(power), value
