"""An estimator's methods as the outputs of a graph, each with that method's name and shape."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.estimators.baselines import pairs_of_each_class
from kernlim.numerics.estimators.classifiers import SparseClassifier
from kernlim.numerics.estimators.export.graph import ROWS, Output, Tensor
from kernlim.numerics.estimators.export.kernel import kernel_values
from kernlim.numerics.estimators.machine import SparseKernelMachine
from kernlim.numerics.estimators.regression import SparseKernelRidge
from kernlim.numerics.estimators.unsupervised import SparseKernelPCA, SparseOneClassSVM

CANCELS = (
    "The sum for f cancels too much for float64, and ONNX has nothing longer. Regularize more, "
    "or take a narrower kernel or fewer vectors."
)


# What the outputs are made of, besides the methods of their names.
_UNDERLYING = ("outputs", "_scores", "_logits")


def is_foreign(definition: Any) -> bool:
    """Whether a class or a method comes from outside kernlim."""
    return not str(getattr(definition, "__module__", "")).startswith("kernlim.")


def method_outputs(
    machine: SparseKernelMachine, points: Tensor, dtype: DTypeLike
) -> dict[str, Output]:
    """`points` are float64, and so is everything up to the results, which are cast to `dtype`."""
    outputs = _outputs(machine, points, dtype)
    for name in (*outputs, *_UNDERLYING):
        if hasattr(machine, name) and is_foreign(getattr(machine, name)):
            raise OutsideMethodError(
                f"{type(machine).__name__} computes {name} in a way of its own, which a graph "
                "cannot follow. Export the estimator that it is built on."
            )
    return outputs


def _outputs(machine: SparseKernelMachine, points: Tensor, dtype: DTypeLike) -> dict[str, Output]:
    expansion = machine._expansion()
    if len(expansion.terms) > 1:
        raise OutsideMethodError(CANCELS)
    values, width = kernel_values(expansion, points), len(expansion.intercept)
    f = values.times(expansion.coefficients.T, expansion.intercept)

    def numbers(tensor: Tensor, *columns: int) -> Output:
        return Output(tensor.cast(dtype), dtype, [ROWS, *columns])

    if isinstance(machine, SparseOneClassSVM):
        f = _flat(f)
        return {
            "predict": _labels(np.array([-1, 1]), f.then("GreaterOrEqual", 0.0), f),
            "decision_function": numbers(f),
            "score_samples": numbers(f + machine.offset_),
        }
    if isinstance(machine, SparseKernelRidge):
        return {"predict": numbers(_flat(f)) if machine._flat_targets else numbers(f, width)}
    if not isinstance(machine, SparseClassifier):
        name = "transform" if isinstance(machine, SparseKernelPCA) else "outputs"
        return {name: numbers(f, width)}

    classes = len(machine.classes_)
    scores = _votes(f, classes) if getattr(machine, "_pairwise", False) else f
    if width == 1:
        witness = _flat(scores)
        codes, decisions = witness.then("Greater", 0.0), numbers(witness)
    else:
        witness = scores.then("Gather", 0, axis=1)
        ranked = scores.then("Round") if getattr(machine, "_ties_to_first", False) else scores
        codes, decisions = ranked.then("ArgMax", axis=1, keepdims=0), numbers(scores, classes)
    outputs = {"predict": _labels(machine.classes_, codes, witness)}
    if hasattr(machine, "predict_proba"):
        logits = f * np.array([0.0, 1.0]) if width == 1 else f
        outputs["predict_proba"] = numbers(logits.then("Softmax", axis=1), classes)
    outputs["decision_function"] = decisions
    # Fisher's directions are a second sum, which may cancel where f does not.
    if hasattr(machine, "direction_coef_") and not len(machine.direction_remainders_):
        directions = values.times(machine.direction_coef_.T, machine.direction_intercept_)
        outputs["transform"] = numbers(directions, len(machine.direction_coef_))
    return outputs


def _flat(column: Tensor) -> Tensor:
    return column.then("Squeeze", [1])


def _votes(f: Tensor, classes: int) -> Tensor:
    """The scores of one class against another, as `ReducedSetClassifier` counts them."""
    columns, is_first = pairs_of_each_class(classes)
    signs = np.zeros((columns.max() + 1, classes))
    signs[columns, np.arange(classes)[:, None]] = np.where(is_first, 1, -1)
    # A class starts with the votes of the pairs where it is second, and loses those with f ≥ 0.
    votes = f.then("GreaterOrEqual", 0.0).cast(np.float64).times(signs, (signs < 0).sum(0) * 1.0)
    confidence = f.times(signs)
    return votes + confidence / ((confidence.then("Abs") + 1.0) * 3.0)


def _labels(classes: NDArray[Any], codes: Tensor, score: Tensor) -> Output:
    """A score of NaN gives an index past the classes, so that the run fails as `predict` does."""
    table = np.array(classes.tolist()) if classes.dtype == object else classes
    if table.dtype.kind not in "biufU":
        raise OutsideMethodError(
            f"The classes are of type {table.dtype}, but ONNX holds only numbers and text. "
            "Fit with such labels."
        )
    table = table.astype({"U": object, "i": np.int64}.get(table.dtype.kind, table.dtype))
    index = score.then("IsNaN").then("Where", len(table), codes.cast(np.int64))
    return Output(score.graph.node("Gather", table, index), table.dtype, [ROWS])
