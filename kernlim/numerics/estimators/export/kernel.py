"""κ(z_u, x) as a graph in float64, made from the kernel's definition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy
from flint import fmpq

from kernlim.core.errors import OutsideMethodError, shorten
from kernlim.numerics.estimators.export.graph import Graph, Operand, Output, Tensor
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.distances import FAR, NEARLY_ZERO
from kernlim.numerics.estimators.floats.kernel import FLOAT64, FloatKernel, float_kernel
from kernlim.numerics.estimators.floats.points import Floats, squared_norms
from kernlim.theory.algebra import Numbers, evaluate
from kernlim.theory.kernels import r2
from kernlim.theory.kernels.formula import dot
from kernlim.theory.matern import Matern

# The operators that onnxruntime has in float64.
_OPERATORS = {
    sympy.exp: "Exp",
    sympy.log: "Log",
    sympy.sin: "Sin",
    sympy.cos: "Cos",
    sympy.tanh: "Tanh",
    sympy.Abs: "Abs",
    sympy.Max: "Max",
    sympy.Min: "Min",
    sympy.Pow: "Pow",
}


def _cosh(x: Tensor) -> Tensor:
    return (x.then("Exp") + x.then("Neg").then("Exp")) / 2.0


def _sinc(x: Tensor) -> Tensor:
    apart = x.then("Abs").then("Max", NEARLY_ZERO)
    return apart.then("Sin") / apart


# Functions that those give without cancellation.
_COMPOSED: dict[sympy.FunctionClass, Callable[[Tensor], Tensor]] = {
    sympy.tan: lambda x: x.then("Sin") / x.then("Cos"),
    sympy.cot: lambda x: x.then("Cos") / x.then("Sin"),
    sympy.sinc: _sinc,
    sympy.cosh: _cosh,
    sympy.sinh: lambda x: x.then("Tanh") * _cosh(x),
    sympy.sech: lambda x: _cosh(x).then("Reciprocal"),
    sympy.coth: lambda x: x.then("Tanh").then("Reciprocal"),
}


@dataclass(frozen=True)
class _Nodes:
    """The algebra of tensors. What does not depend on x is computed now, in NumPy."""

    graph: Graph
    kernel_name: str

    def constant(self, number: sympy.Expr) -> float:
        return FLOAT64.constant(number)

    def power(self, base: Numbers, exponent: fmpq) -> Numbers:
        if isinstance(base, Tensor) and exponent == fmpq(1, 2):
            return base.then("Sqrt")
        return self.call(sympy.Pow, base, float(exponent))

    def call(self, function: sympy.FunctionClass, *arguments: Numbers) -> Numbers:
        if not any(isinstance(argument, Tensor) for argument in arguments):
            return FLOAT64.call(function, *arguments)
        if function in _OPERATORS:
            return self.graph.node(_OPERATORS[function], *arguments)
        if function in _COMPOSED:
            return _COMPOSED[function](*arguments)
        name = "besselk" if function is Matern else function.__name__
        raise OutsideMethodError(
            f"The kernel {shorten(self.kernel_name)} needs the function {name}, which ONNX cannot "
            "compute in float64. Fit with another kernel, such as matern52."
        )


def kernel_values(expansion: KernelSum, points: Tensor) -> Tensor:
    """κ at each row of `points`, with a column for each vector."""
    kernel = float_kernel(expansion.kernel.name, expansion.vectors.shape[1])
    frame = ScaledCoordinates.around(expansion.vectors, kernel, expansion.sigma)
    scaled = (points - frame.origin) / np.asarray(frame.sigma, np.float64)
    vectors = frame.enter(expansion.vectors)
    arguments = {
        symbol: _argument(symbol, kernel, scaled, vectors)
        for symbol in sorted(kernel.kernel.arguments, key=str)
    }
    values: Tensor = evaluate(kernel.kernel.in_r2, arguments, _Nodes(points.graph, kernel.name))
    return values


def _argument(
    symbol: sympy.Symbol, kernel: FloatKernel, points: Tensor, vectors: Floats
) -> Operand:
    """A variable of the kernel, in a shape that broadcasts to a row for each point."""
    if symbol == r2:
        # As in `float_distances`, the product serves unless it would cancel.
        cancels = kernel.has_cusp or squared_norms(vectors).max() > FAR
        distances = (_by_differences if cancels else _by_product)(points, vectors)
        return distances.then("Max", NEARLY_ZERO)
    if symbol == dot:
        return points.times(vectors.T)
    axis = int(symbol.name[1:]) - 1
    return points.then("Gather", [axis], axis=1) if symbol.name[0] == "x" else vectors[:, axis]


def _by_product(points: Tensor, vectors: Floats) -> Tensor:
    norms = points.then("ReduceSumSquare", axes=[1])
    return points.times(-2 * vectors.T, squared_norms(vectors)) + norms


def _by_differences(points: Tensor, vectors: Floats) -> Tensor:
    """A row at a time, since all the differences at once would take rows × vectors × features."""
    body = Graph(points.graph.fresh_name())
    point = body.input(body.fresh_name(), np.float64, vectors.shape[1:])
    distances = (point - vectors).then("ReduceSumSquare", axes=[1], keepdims=0)
    outputs = {body.fresh_name(): Output(distances, np.float64, vectors.shape[:1])}
    return points.then("Scan", body=body.finished(outputs), num_scan_inputs=1)
