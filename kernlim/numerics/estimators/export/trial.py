"""Run each part of a graph in onnxruntime, and refuse one that disagrees with Python."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike, NDArray

from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.estimators.export.graph import ROWS, Graph, Output
from kernlim.numerics.estimators.export.methods import CANCELS, method_outputs
from kernlim.numerics.estimators.export.steps import EarlierSteps
from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.machine import SparseKernelMachine

# Beside the largest value. A fit allows itself a rounding error of 1e-6, and so may the graph.
_TOLERANCE = 4e-6
_FATAL_ONLY = 4


def _run(model: onnx.ModelProto, feeds: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return list(session.run(None, feeds))


def graph_features(earlier: EarlierSteps, dtype: DTypeLike) -> Floats:
    """What the graph makes of the rows for the estimator, if their numbers go in as `dtype`."""
    graph = Graph("steps")
    features = Output(earlier.add_to(graph, dtype), np.float64, [ROWS, "features"])
    feeds = {
        name: rows if rows.dtype == object else rows.astype(dtype)
        for name, rows in earlier.feeds.items()
    }
    return _run(graph.model({"steps/features": features}), feeds)[0]


def steps_agree(earlier: EarlierSteps, expected: Floats) -> bool:
    """Whether the graph makes these features of the rows, beside each feature's spread."""
    found = graph_features(earlier, np.float64)
    allowed = _TOLERANCE * np.ptp(expected, axis=0) + 1e-12 * np.abs(expected).max()
    return found.shape == expected.shape and bool((np.abs(found - expected) <= allowed).all())


def check_methods(machine: SparseKernelMachine, points: Floats, dtype: DTypeLike) -> None:
    graph = Graph("machine")
    outputs = method_outputs(machine, graph.input("X", np.float64, [ROWS, points.shape[1]]), float)
    found = dict(zip(outputs, _run(graph.model(outputs), {"X": points}), strict=True))
    expected = {name: np.asarray(getattr(machine, name)(points)) for name in outputs}
    if "decision_function" in expected:
        clear = _clear_rows(expected["decision_function"])
        if not np.array_equal(found.pop("predict")[clear], expected.pop("predict")[clear]):
            raise _disagreement("predict")
    for name, values in expected.items():
        size = np.abs(values).max()
        if found[name].shape != values.shape or not (
            np.abs(found[name] - values).max() <= _TOLERANCE * size
        ):
            raise _disagreement(name)
        # A probability may well be tiny, but one target must not vanish beside another.
        if dtype == np.float32 and name != "predict_proba":
            _check_range(name, np.abs(values).max(axis=0))


def _check_range(name: str, sizes: Floats) -> None:
    limits = np.finfo(np.float32)
    for size in np.ravel(sizes):
        if size and not limits.tiny / limits.eps < size < limits.max / 16:
            raise OutsideMethodError(
                f"{name} gives values of about {size:.0e}, past the range of float32. "
                'Give dtype="float64".'
            )


def _clear_rows(decisions: Floats) -> NDArray[np.bool_]:
    """The rows whose label no error within the tolerance can change."""
    scores = np.column_stack([decisions, -decisions]) if decisions.ndim == 1 else decisions
    second, best = np.sort(scores, axis=1)[:, -2:].T
    clear: NDArray[np.bool_] = best - second > 2 * _TOLERANCE * np.abs(scores).max()
    return clear


def _disagreement(method: str) -> OutsideMethodError:
    return OutsideMethodError(f"The graph would not agree with {method}. {CANCELS}")
