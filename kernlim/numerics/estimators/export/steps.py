"""The inputs of a graph, and a pipeline's steps before its estimator, which skl2onnx converts."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from skl2onnx import convert_sklearn
from skl2onnx.algebra.onnx_ops import OnnxConcat, OnnxEqual, OnnxIdentity, OnnxIsNaN, OnnxWhere
from skl2onnx.common.data_types import DoubleTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from kernlim.core.caching import cached_property
from kernlim.core.columns import column_names
from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.estimators.export.graph import OPSET, ROWS, Graph, Output, Tensor
from kernlim.numerics.estimators.export.methods import CANCELS, method_outputs
from kernlim.numerics.estimators.floats.points import Floats, dense
from kernlim.numerics.estimators.machine import SparseKernelMachine


@dataclass(frozen=True)
class EarlierSteps:
    """The steps, of which there may be none, and some rows that they take."""

    steps: list[tuple[str, Any]]
    rows: Any

    @cached_property
    def feeds(self) -> dict[str, NDArray[Any]]:
        """The rows, under the names of the graph's inputs, as float64 or as text."""
        names = column_names(self.rows)
        if not (names and self.steps and isinstance(self.steps[0][1], ColumnTransformer)):
            return {"X": _numbers_or_text(self.rows)}
        return {str(name): _numbers_or_text(self.rows[[name]]) for name in names}

    def transform(self, rows: Any) -> Floats:
        for _, step in self.steps:
            rows = step.transform(rows)
        return dense(rows)

    def add_to(self, graph: Graph, dtype: DTypeLike) -> Tensor:
        """Declare the inputs, with numbers as `dtype`, and give what the estimator takes."""
        inputs = [
            graph.input(name, object, [ROWS, rows.shape[1]])
            if rows.dtype == object
            else graph.input(name, dtype, [ROWS, rows.shape[1]]).cast(np.float64)
            for name, rows in self.feeds.items()
        ]
        shapes = {name: (rows.dtype, rows.shape[1]) for name, rows in self.feeds.items()}
        for own, group in itertools.groupby(self.steps, lambda step: _is_machine(step[1])):
            steps = list(group)
            if own:
                for _, machine in steps:
                    features = _transform(machine, inputs[0])
                    inputs, shapes = [features.tensor], {"X": (np.dtype(float), features.shape[1])}
            else:
                inputs = [graph.include(_converted(steps, shapes), inputs).cast(np.float64)]
        return inputs[0]


def _is_machine(step: object) -> bool:
    return isinstance(step, SparseKernelMachine)


def _transform(machine: SparseKernelMachine, points: Tensor) -> Output:
    outputs = method_outputs(machine, points, np.float64)
    if "transform" not in outputs:
        raise OutsideMethodError(CANCELS)
    return outputs["transform"]


def _converted(
    steps: list[tuple[str, Any]], shapes: Mapping[str, tuple[DTypeLike, int]]
) -> onnx.ModelProto:
    """In float64, since a mean that is rounded to float32 ruins data with an offset."""
    types = [
        (
            name,
            (StringTensorType if np.dtype(kind).kind == "O" else DoubleTensorType)([None, width]),
        )
        for name, (kind, width) in shapes.items()
    ]
    converted: onnx.ModelProto = convert_sklearn(
        Pipeline(steps),
        "steps",
        types,
        target_opset=OPSET,
        custom_conversion_functions={SimpleImputer: _impute},
    )
    return converted


def _impute(scope: Any, operator: Any, container: Any) -> None:
    """A converter for `SimpleImputer`. skl2onnx's own uses an operator that has only float32."""
    imputer, (output,) = operator.raw_operator, operator.outputs
    values = OnnxConcat(*operator.inputs, axis=1, op_version=OPSET)
    is_nan = isinstance(imputer.missing_values, float) and math.isnan(imputer.missing_values)
    if isinstance(output.type, StringTensorType):
        if not is_nan:
            raise OutsideMethodError("Text cannot be imputed.")
        operands, last = [values], OnnxIdentity  # A tensor of text cannot hold NaN.
    else:
        missing = (
            OnnxIsNaN(values, op_version=OPSET)
            if is_nan
            else OnnxEqual(values, np.array([imputer.missing_values], float), op_version=OPSET)
        )
        operands, last = [missing, imputer.statistics_.astype(float), values], OnnxWhere
    last(*operands, op_version=OPSET, output_names=[output]).add_to(scope, container)


def _numbers_or_text(rows: Any) -> NDArray[Any]:
    cells = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
    is_text = cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells.flat)
    return cells.astype(str).astype(object) if is_text else cells.astype(np.float64)
