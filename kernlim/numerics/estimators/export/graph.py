"""An ONNX graph that is written as arithmetic."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OPSET = 17

# Each length is a number, or a name if it may vary.
Shape = Sequence[int | str]
ROWS = "rows"


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Arithmetic on it adds nodes."""

    graph: Graph
    name: str

    # NumPy is to leave `array + tensor` to this class.
    __array_ufunc__ = None

    def then(self, operator: str, *others: Operand, **attributes: Any) -> Tensor:
        return self.graph.node(operator, self, *others, **attributes)

    def cast(self, dtype: DTypeLike) -> Tensor:
        return self.then("Cast", to=element_type(dtype))

    def times(self, matrix: ArrayLike, *shift: Operand) -> Tensor:
        """self @ matrix + shift. onnxruntime would fold a factor into a MatMul as a float32."""
        return self.then("Gemm", matrix, *shift)

    def __add__(self, other: Operand) -> Tensor:
        return self.then("Add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.then("Sub", other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.then("Mul", other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.then("Div", other)

    __radd__, __rmul__ = __add__, __mul__


Operand = Tensor | ArrayLike


@dataclass(frozen=True)
class Output:
    tensor: Tensor
    dtype: DTypeLike
    shape: Shape


class Graph:
    """Nodes in the order in which they run. The names that it makes start with `name`."""

    def __init__(self, name: str) -> None:
        self._proto = helper.make_graph([], name, [], [])
        self._names = (f"{name}/{number}" for number in itertools.count())
        self._opsets = {"": OPSET}
        self._functions: list[onnx.FunctionProto] = []

    def fresh_name(self) -> str:
        return next(self._names)

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        self._proto.input.append(helper.make_tensor_value_info(name, element_type(dtype), shape))
        return Tensor(self, name)

    def node(self, operator: str, *inputs: Operand, **attributes: Any) -> Tensor:
        names, result = [self._name_of(each) for each in inputs], self.fresh_name()
        self._proto.node.append(helper.make_node(operator, names, [result], **attributes))
        return Tensor(self, result)

    def _name_of(self, operand: Operand) -> str:
        if isinstance(operand, Tensor):
            return operand.name
        constant = numpy_helper.from_array(np.asarray(operand), self.fresh_name())
        self._proto.initializer.append(constant)
        return constant.name

    def include(self, model: onnx.ModelProto, inputs: Sequence[Tensor]) -> Tensor:
        """The only output of another model, for these inputs."""
        model = onnx.compose.add_prefix(model, f"{self.fresh_name()}/")
        for tensor, wanted in zip(inputs, model.graph.input, strict=True):
            self._rename(tensor, wanted.name)
        self._proto.node.extend(model.graph.node)
        self._proto.initializer.extend(model.graph.initializer)
        self._functions.extend(model.functions)
        self._opsets |= {each.domain: each.version for each in model.opset_import if each.domain}
        (output,) = model.graph.output
        return Tensor(self, output.name)

    def _rename(self, tensor: Tensor, name: str) -> None:
        self._proto.node.append(helper.make_node("Identity", [tensor.name], [name]))

    def finished(self, outputs: Mapping[str, Output]) -> onnx.GraphProto:
        for name, output in outputs.items():
            self._rename(output.tensor, name)
            kind = element_type(output.dtype)
            self._proto.output.append(helper.make_tensor_value_info(name, kind, output.shape))
        return self._proto

    def model(self, outputs: Mapping[str, Output]) -> onnx.ModelProto:
        return helper.make_model_gen_version(
            self.finished(outputs),
            opset_imports=[helper.make_opsetid(*each) for each in self._opsets.items()],
            functions=self._functions,
            producer_name="kernlim",
        )


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
