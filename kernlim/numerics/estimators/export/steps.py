"""The inputs of a graph, and a pipeline's steps before its estimator, which skl2onnx converts."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from kernlim.core.caching import cached_property
from kernlim.core.columns import column_names
from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.estimators.export.converters import check_supported, own_converters
from kernlim.numerics.estimators.export.graph import OPSET, ROWS, Graph, Output, Tensor
from kernlim.numerics.estimators.export.methods import CANCELS, is_foreign, method_outputs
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
        rows = rows.copy()  # A step with copy=False writes to its input.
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
                inputs = [graph.include(_converted(steps, shapes, dtype), inputs).cast(np.float64)]
        return inputs[0]


def _is_machine(step: object) -> bool:
    return isinstance(step, SparseKernelMachine)


def _transform(machine: SparseKernelMachine, points: Tensor) -> Output:
    outputs = method_outputs(machine, points, np.float64)
    if "transform" not in outputs:
        own = is_foreign(type(machine))
        raise OutsideMethodError("Its transform is its own." if own else CANCELS)
    return outputs["transform"]


def _converted(
    steps: list[tuple[str, Any]], shapes: Mapping[str, tuple[DTypeLike, int]], dtype: DTypeLike
) -> onnx.ModelProto:
    """In float64, since a mean that is rounded to float32 ruins data with an offset."""
    pipeline = Pipeline(steps)
    check_supported(pipeline)
    types = [
        (
            name,
            (StringTensorType if np.dtype(kind).kind == "O" else DoubleTensorType)([None, width]),
        )
        for name, (kind, width) in shapes.items()
    ]
    converted: onnx.ModelProto = convert_sklearn(
        pipeline, "steps", types, target_opset=OPSET, **own_converters(dtype)
    )
    return converted


def _numbers_or_text(rows: Any) -> NDArray[Any]:
    cells = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
    is_text = cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells.flat)
    return cells.astype(str).astype(object) if is_text else cells.astype(np.float64)
