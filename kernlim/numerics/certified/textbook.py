"""Each quantity of square loss in plain mpmath, by the textbook's formulas.

This shares no arithmetic with the Arb routes, which is its purpose.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import mpmath
import numpy as np
import sympy
from flint import fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.exact import log2
from kernlim.model.kernel_tree import KernelTree, Leaf, fold, leaves
from kernlim.model.problem import Problem
from kernlim.model.spellings import Width
from kernlim.model.tree_formula import leaf_problem
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.definiteness import NotDefiniteError
from kernlim.numerics.certified.elimination import Elimination, MpNumbers
from kernlim.theory.algebra import from_sympy, revealed, to_sympy
from kernlim.theory.kernels.formula import coordinates, dot, r
from kernlim.theory.kernels.parameters import own_parameters
from kernlim.theory.monomials import monomials
from kernlim.theory.operators import Operator, order_of, value_operator

_OF_MATRIX = ("inverse", "det", "logdet", "logdet_sign", "condition", "cholesky")


class Textbook:
    """One problem with one target at one precision, in an mpmath context of its own."""

    def __init__(self, problem: Problem, bits: int) -> None:
        self.problem, self.n = problem, problem.n
        self.stretches: list[fmpq] = []
        self.mp = mpmath.mp.clone()
        self.mp.prec = bits
        self.sigma = self.mp.sqrt(self.number(problem.width_squared))
        ridge = problem.ridge
        self.alpha = self.number(ridge.alpha) * self.sigma ** (-2 * self.number(ridge.p))
        self.y = self.mp.matrix([self.number(target) for target in problem.targets])
        self._constant = functools.cache(self._compile)
        # What a difference in α adds to each row's ridge.
        self.more_alpha = self.mp.zero

    def number(self, rational: fmpq | int) -> MpNumbers:
        return self.mp.mpf(int(rational.numerator)) / int(rational.denominator)

    def _compile(self, expression: sympy.Expr) -> Callable[[list[MpNumbers]], MpNumbers]:
        symbols = [r, dot, *coordinates("x", self.problem.dim), *coordinates("z", self.problem.dim)]
        # Python's source cannot hold very long integers, so those numbers become arguments.
        numbers = {atom: revealed(atom) for atom in expression.atoms()}
        long = {
            atom: sympy.Dummy()
            for atom, q in numbers.items()
            if q.is_Rational and from_sympy(q).height_bits() > 2000
        }
        formula = sympy.lambdify(
            [list(long.values()), symbols], expression.xreplace(long), self.modules
        )
        return functools.partial(formula, [self.number(numbers[atom]) for atom in long])

    @cached_property
    def modules(self) -> list[MpNumbers]:
        """Makes `lambdify` compute in this context."""
        names = {name: getattr(self.mp, name) for name in dir(mpmath) if hasattr(self.mp, name)}
        return [names, "mpmath"]

    @cached_property
    def _formula(self) -> MpNumbers:
        return self._compile(self.problem.kernel.expression)

    def kernel(self, x: Point, z: Point) -> MpNumbers:
        if self.stretches:
            x, z = Width(fmpq(1), tuple(self.stretches)).scaled((x, z))
        distance = self.mp.sqrt(self.number(sum((a - b) ** 2 for a, b in zip(x, z, strict=True))))
        inner = self.number(sum(a * b for a, b in zip(x, z, strict=True)))
        values = [distance / self.sigma, inner / self.sigma**2]
        is_radial = self.problem.kernel.radial
        values += [0 if is_radial else self.number(a) / self.sigma for a in (*x, *z)]
        try:
            value = self._formula(values)
        except ZeroDivisionError:
            value = self.mp.nan
        if not self.mp.isfinite(value) and 0 in values[:2]:
            # The value at a removable singularity is derived once, for both engines.
            pair = Gram(self.problem.kernel, self.problem.width_squared, [x], [z])
            value = self._constant(pair.exact_entry(0, 0))(values)
        if not self.mp.isfinite(value):
            raise NeedsPrecisionError
        return self.number(self.problem.amplitude) * value

    def observed(
        self, x: Point, left: Operator | None, z: Point, right: Operator | None
    ) -> MpNumbers:
        """LMκ(x, z), by central differences whose error is below the precision."""
        if not (left or right):
            return self.kernel(x, z)
        step = fmpq(1, 2**self.mp.prec) * fmpq(2) ** math.floor(
            log2(self.problem.width_squared) / 2
        )
        finer = self._finer(sum(order_of(operator) for operator in (left, right) if operator))
        finer.stretches = self.stretches
        pairs = itertools.product(_differences(x, left, step), _differences(z, right, step))
        total = sum(finer.number(a * b) * finer.kernel(u, v) for (u, a), (v, b) in pairs)
        return self.mp.mpf(total)

    @cached_property
    def _finer(self) -> Callable[[int], "Textbook"]:
        """The precision that a difference of this order needs."""
        return functools.cache(lambda order: Textbook(self.problem, (order + 2) * self.mp.prec))

    @cached_property
    def _rows(self) -> list[tuple[Point, Operator | None]]:
        return list(itertools.zip_longest(self.problem.points, self.problem.row_operators or ()))

    def gram(self, rows: Sequence[Point], operator: Operator | None = None) -> MpNumbers:
        return self.mp.matrix([[self.observed(x, operator, *z) for z in self._rows] for x in rows])

    def monomials(self, x: Point, operator: Operator | None) -> list[MpNumbers]:
        """The tail's, in the user's coordinates."""
        problem, axes = self.problem, coordinates("x", self.problem.dim)
        given = [
            axis * to_sympy(w)
            for axis, w in zip(axes, problem.axis_widths or [fmpq(1)] * len(x), strict=True)
        ]
        place, values = dict(zip(axes, map(to_sympy, x), strict=True)), []
        for exponents in monomials(problem.dim, problem.degree):
            power = sympy.Mul(*map(pow, given, exponents))
            terms = [
                to_sympy(w) * power.diff(*zip(axes, m, strict=True)) for m, w in operator or ()
            ]
            values.append(self.number((sympy.Add(*terms) if operator else power).xreplace(place)))
        return values

    @cached_property
    def K(self) -> MpNumbers:
        rows, matrix = self._rows, self.mp.zeros(self.n)
        for i, j in itertools.combinations_with_replacement(range(self.n), 2):
            matrix[i, j] = matrix[j, i] = self.observed(*rows[i], *rows[j])
        return matrix

    @cached_property
    def P(self) -> list[list[MpNumbers]]:
        return [self.monomials(*row) for row in self._rows]

    @cached_property
    def _weights(self) -> list[MpNumbers]:
        return list(map(self.number, self.problem.sample_weights or [1] * self.n))

    @cached_property
    def A(self) -> MpNumbers:
        shares = map(self.number, self.problem.ridge.shares or [1] * self.n)
        pairs = zip(shares, self._weights, strict=True)
        return self.K + self.mp.diag([(self.alpha * s + self.more_alpha) / w for s, w in pairs])

    @cached_property
    def _bordered(self) -> MpNumbers:
        """[A, P; Pᵀ, 0]."""
        top = [[*row, *tail] for row, tail in zip(self.A.tolist(), self.P, strict=True)]
        bottom = [[*each, *[0] * self.problem.tail_size] for each in zip(*self.P, strict=True)]
        return self.mp.matrix(top + bottom)

    @cached_property
    def _factors(self) -> Elimination:
        return Elimination(self.A)

    @cached_property
    def _bordered_factors(self) -> Elimination:
        return Elimination(self._bordered) if self.problem.tail_size else self._factors

    @cached_property
    def _solution(self) -> MpNumbers:
        return self._bordered_factors.solve([*self.y, *[0] * self.problem.tail_size])

    @cached_property
    def _bordered_inverse(self) -> MpNumbers:
        return self._bordered_factors.inverse()

    def require_precision(self, name: str) -> None:
        """Below the condition number, two precisions can lose the same term and agree."""
        matrix = self.A if name in _OF_MATRIX else self._bordered
        factors = self._factors if name in _OF_MATRIX else self._bordered_factors
        probe = factors.solve([self.mp.sin(k * k + 1) for k in range(matrix.rows)])
        if not self.mp.mnorm(matrix) * self.mp.norm(probe) < self.mp.ldexp(1, self.mp.prec - 32):
            raise NeedsPrecisionError

    def coefficients(self) -> MpNumbers:
        return self._solution[: self.n]

    def solvable(self) -> MpNumbers:
        """`require_precision` has found that it is."""
        return self.mp.one

    def bias(self) -> MpNumbers:
        return self._solution[self.n] if self.problem.bias else self.mp.zero

    def tail(self) -> MpNumbers:
        return [self._solution[self.n + j] for j in range(self.problem.tail_size)]

    def _sides(self, at: Sequence[Point], operator: Operator | None) -> MpNumbers:
        """A row [k(x), p(x)] for each test point."""
        rows = zip(self.gram(at, operator).tolist(), at, strict=True)
        return self.mp.matrix([[*k, *self.monomials(x, operator)] for k, x in rows])

    def predict(self, at: Sequence[Point], operator: Operator | None = None) -> MpNumbers:
        return self._sides(at, operator) * self._solution[: self.n + self.problem.tail_size]

    def fitted(self) -> MpNumbers:
        tail = [self.mp.fdot(row, self.tail()) for row in self.P]
        return self.K * self.coefficients() + self.mp.matrix(tail)

    def weights(self, at: Sequence[Point], operator: Operator | None = None) -> MpNumbers:
        return (self._sides(at, operator) * self._bordered_inverse)[:, : self.n]

    def covariance(self, at: Sequence[Point], operator: Operator | None = None) -> MpNumbers:
        sides = self._sides(at, operator)
        prior = self.mp.matrix([[self.observed(x, operator, z, operator) for z in at] for x in at])
        return prior - sides * self._bordered_inverse * sides.T

    def variance(self, at: Sequence[Point], operator: Operator | None = None) -> MpNumbers:
        return [self.covariance([x], operator)[0, 0] for x in at]

    def norm(self) -> MpNumbers:
        return (self.coefficients().T * self.K * self.coefficients())[0]

    def objective(self) -> MpNumbers:
        squares = [error**2 for error in self.fitted() - self.y]
        return self.alpha * self.norm() + self.mp.fdot(self._weights, squares)

    def leave_one_out(self) -> MpNumbers:
        """A row that cannot be left out has no value, but it may be known in another way."""
        inverse = self._bordered_inverse
        return [
            self.y[i] - self._solution[i] / (inverse[i, i] or self.mp.nan) for i in range(self.n)
        ]

    def log_likelihood(self) -> MpNumbers:
        """With a tail, that of Zᵀy, for orthonormal Z with PᵀZ = 0."""
        if size := self.problem.tail_size:
            Z = self.mp.qr(self.mp.matrix(self.P))[0][:, size:]
            det = Elimination(Z.T * self.A * Z).det() if size < self.n else self.mp.one
        else:
            det = self.det()
        fit, logdet = (self.y.T * self.coefficients())[0], self.mp.log(det)
        return -(fit + logdet + (self.n - size) * self.mp.log(2 * self.mp.pi)) / 2

    def log_likelihood_gradient(self) -> MpNumbers:
        """By central differences, whose error falls as the precision rises."""
        problem, step = self.problem, fmpq(1, 2 ** (self.mp.prec // 2))
        if problem.kernel_tree:
            return self._gradient_in_theta(problem.kernel_tree, step)
        widths = [self.number(w) for w in problem.axis_widths or []] or [self.sigma]
        units = [*widths, self.number(problem.amplitude), self.number(problem.amplitude)]
        own = dict(enumerate(own_parameters(problem.kernel), len(units)))
        units += [self._constant(each.value)([0] * (2 + 2 * problem.dim)) for each in own.values()]

        def moved(parameter: int, change: fmpq) -> MpNumbers:
            amplitude = problem.amplitude * (1 + change * (parameter == len(widths)))
            kernel = own[parameter].times(1 + change) if parameter in own else problem.kernel
            changed = replace(problem, amplitude=amplitude, kernel=kernel)
            other = Textbook(changed, 3 * self.mp.prec // 2)
            if parameter < len(widths):
                axes = [parameter] if problem.axis_widths else range(problem.dim)
                other.stretches = [1 + change * (axis in axes) for axis in range(problem.dim)]
            elif parameter == len(widths) + 1:
                other.more_alpha = other.number(change * problem.amplitude)
            return other.log_likelihood()

        return [
            (moved(parameter, step) - moved(parameter, -step)) / (2 * self.number(step) * unit)
            for parameter, unit in enumerate(units)
        ]

    def _gradient_in_theta(self, tree: KernelTree, step: fmpq) -> MpNumbers:
        fine = Textbook(self.problem, 3 * self.mp.prec // 2)

        @functools.cache
        def of_leaf(leaf: Leaf) -> MpNumbers:
            if leaf.kernel is None:
                return np.eye(self.n, dtype=object) * fine.number(leaf.amplitude)
            return np.array(Textbook(leaf_problem(leaf, self.problem), fine.mp.prec).K.tolist())

        def matrix(old: Leaf | None = None, new: Leaf | None = None) -> MpNumbers:
            def power(base: MpNumbers, exponent: fmpq) -> MpNumbers:
                return base ** fine.number(exponent)

            whole = fold(tree, lambda leaf: of_leaf(new if leaf is old else leaf), power)
            return fine.mp.matrix(whole.tolist())

        # What is left is the ridge, without the white noise.
        ridge = fine.A - matrix()

        def moved(leaf: Leaf, parameter: int, change: fmpq) -> MpNumbers:
            other = Textbook(self.problem, fine.mp.prec)
            changed = ridge + matrix(leaf, leaf.moved(parameter, 1 + change))
            other.A = other.mp.matrix(changed.tolist())
            return other.log_likelihood()

        return [
            (moved(leaf, index, step) - moved(leaf, index, -step)) * self.number(power / step / 2)
            for leaf in leaves(tree)
            for _, index, power in leaf.theta
        ]

    def inverse(self) -> MpNumbers:
        return self._factors.inverse()

    def cholesky(self) -> MpNumbers:
        try:
            return self.mp.cholesky(self.A, tol=0)
        except ValueError:
            raise NotDefiniteError from None

    def det(self) -> MpNumbers:
        return self._factors.det()

    def logdet(self) -> MpNumbers:
        return self.mp.log(abs(self.det()))

    def logdet_sign(self) -> MpNumbers:
        return self.mp.sign(self.det())

    def eigenvalues(self) -> MpNumbers:
        return sorted(self.mp.eigsy(self.A, eigvals_only=True), reverse=True)

    def condition(self) -> MpNumbers:
        sizes = [abs(value) for value in self.eigenvalues()]
        return max(sizes) / min(sizes)


def _differences(x: Point, operator: Operator | None, step: fmpq) -> list[tuple[Point, fmpq]]:
    """The points and weights of the central difference that stands for the operator."""
    found = []
    for derivative, weight in operator or value_operator(len(x)):
        for places in itertools.product(*(range(k + 1) for k in derivative)):
            moves = list(zip(x, derivative, places, strict=True))
            count = math.prod((-1) ** j * math.comb(k, j) for _, k, j in moves)
            point = tuple(a + step * fmpq(k - 2 * j, 2) for a, k, j in moves)
            found.append((point, weight * count / step ** sum(derivative)))
    return found
