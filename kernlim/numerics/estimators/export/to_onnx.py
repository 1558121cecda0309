"""`to_onnx`, which loads the extra `onnx` only when it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.pipeline import Pipeline

from kernlim.core.errors import InputError, InputTypeError, shorten
from kernlim.numerics.estimators.machine import SparseKernelMachine

if TYPE_CHECKING:
    import onnx

_EXTRA = {"onnx", "onnxruntime", "skl2onnx"}


def to_onnx(
    model: SparseKernelMachine | Pipeline,
    X: ArrayLike | None = None,
    *,
    dtype: DTypeLike = "float32",
) -> onnx.ModelProto:
    """A fitted sparse estimator, or a `Pipeline` that ends in one, as an ONNX model.

    The graph computes in float64. It is run in onnxruntime before it is returned, and refused
    if it disagrees with the model. This needs the extra `kernlim[onnx]`.

    Parameters
    ----------
    model : SparseKernelMachine or Pipeline
    X : array or DataFrame, optional
        Rows on which to try the graph too. A pipeline that takes text, or picks its columns by
        name, needs them.
    dtype : "float32" or "float64"
        The type of the numbers that go in and come out.

    Returns
    -------
    onnx.ModelProto
        Its input is "X". Its outputs have the names and shapes of the estimator's methods, with
        `predict` first.
    """
    *steps, (_, machine) = _steps("model", model) or [("model", model)]
    if not isinstance(machine, SparseKernelMachine):
        raise InputTypeError(
            "Only a sparse estimator of kernlim's, or a Pipeline that ends in one, can be "
            f"exported, not {type(machine).__name__}."
        )
    if not machine.__sklearn_is_fitted__():
        raise InputError(f"The {type(machine).__name__} is not fitted; call its fit first.")
    if dtype not in ("float32", "float64", np.float32, np.float64, float):
        raise InputError(f'dtype must be "float32" or "float64", not {shorten(dtype)}.')
    try:
        from kernlim.numerics.estimators.export.conversion import convert
    except ModuleNotFoundError as error:
        if (error.name or "").split(".")[0] not in _EXTRA:
            raise
        raise InputError(
            "to_onnx needs the extra kernlim[onnx]. In a clone: pip install '.[onnx]'."
        ) from None
    return convert(steps, machine, X, np.dtype(dtype))


def _steps(name: str, model: Any) -> list[tuple[str, Any]]:
    """The steps that do something, also those of pipelines inside a pipeline."""
    # A subclass may do more than run its steps.
    if type(model) is Pipeline:
        return [step for named in model.steps for step in _steps(*named)]
    return [] if model is None or isinstance(model, str) else [(name, model)]
