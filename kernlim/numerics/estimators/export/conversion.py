"""Put the graph of a pipeline together, once each part has passed its trial."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.utils import check_array

from kernlim.core.errors import InputError, LimitError, OutsideMethodError, shorten
from kernlim.numerics.estimators.export.graph import Graph
from kernlim.numerics.estimators.export.methods import method_outputs
from kernlim.numerics.estimators.export.steps import EarlierSteps
from kernlim.numerics.estimators.export.trial import check_methods, graph_features, steps_agree
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.points import Floats, squared_norms
from kernlim.numerics.estimators.floats.validation import as_input_errors, rows_to_predict
from kernlim.numerics.estimators.machine import SparseKernelMachine

_TRIAL_ROWS = 200
# A protocol buffer holds less than 2 GiB.
_MAX_BYTES = 2e9
# Float32 is refused if rounding a row to it can move the row by this many σ.
_COARSE = 0.25


def convert(
    steps: list[tuple[str, Any]], machine: SparseKernelMachine, X: Any, dtype: DTypeLike
) -> onnx.ModelProto:
    expansion = machine._expansion()
    if (size := expansion.vectors.nbytes + expansion.terms.nbytes) > _MAX_BYTES:
        raise LimitError(f"The model has {size / 1e9:.1f} GB, past ONNX's 2. Take fewer vectors.")
    probes = _probes(expansion)
    # The trials give arrays to steps that may have been fitted on DataFrames.
    with warnings.catch_warnings(action="ignore"):
        earlier, features = _with_rows(steps, X, probes)
        if steps:
            _check_steps(earlier)
        check_methods(machine, probes, dtype)
        if X is not None:
            check_methods(machine, rows_to_predict(machine, features), dtype)
        if dtype == np.float32:
            _check_resolution(earlier, features, expansion)
    graph = Graph("kernlim")
    outputs = method_outputs(machine, earlier.add_to(graph, dtype), dtype)
    if both := outputs.keys() & earlier.feeds.keys():
        raise InputError(f"The column {shorten(min(both))} has the name of an output; rename it.")
    return graph.model(outputs)


def _probes(expansion: KernelSum) -> Floats:
    """Vectors, points near them, and points between them."""
    random, vectors = np.random.default_rng(0), expansion.vectors
    first, second = vectors[random.integers(len(vectors), size=(2, _TRIAL_ROWS // 8))]
    between = first + random.random((len(first), 1)) * (second - first)
    reach = np.minimum(expansion.sigma / np.sqrt(vectors.shape[1]), vectors.std(axis=0))
    return np.vstack([first, first + reach * random.normal(size=first.shape), between])


def _with_rows(steps: list[tuple[str, Any]], X: Any, probes: Floats) -> tuple[EarlierSteps, Floats]:
    """The steps with rows to try them on, and the features that they make of those."""
    if steps and isinstance(steps[0][1], CountVectorizer | HashingVectorizer):
        raise OutsideMethodError(
            f"The step {shorten(steps[0][0])} reads documents, but a graph takes a table. "
            "You can apply it outside the graph, and export the steps after it."
        )
    if X is not None:
        with as_input_errors():
            earlier = EarlierSteps(steps, _sample(X))
            return earlier, earlier.transform(earlier.rows)
    # Any step may object to rows that are made up, and in any way.
    for make in (_undone, _made_up):
        with suppress(Exception):
            earlier = EarlierSteps(steps, make(steps, probes))
            if np.isfinite(features := earlier.transform(earlier.rows)).all():
                return earlier, features
    raise InputError("This pipeline needs rows to be tried on; give some of its input as X.")


def _sample(X: Any) -> Any:
    """Some of the rows. Floats become float64, or scikit-learn's steps would round to float32."""
    if hasattr(X, "iloc") and X.ndim == 2 and len(X):
        rows = X.iloc[:: len(X) // _TRIAL_ROWS + 1]
        return rows.astype(dict.fromkeys(rows.select_dtypes("floating"), np.float64))
    rows = check_array(X, "csr", dtype=None, ensure_all_finite=False, input_name="X")
    rows = rows[:: rows.shape[0] // _TRIAL_ROWS + 1]
    return rows.astype(np.float64) if rows.dtype.kind == "f" else rows


def _undone(steps: list[tuple[str, Any]], probes: Floats) -> Any:
    rows = probes.copy()  # A step with copy=False writes to its input.
    for _, step in reversed(steps):
        rows = step.inverse_transform(rows)
    return rows


def _made_up(steps: list[tuple[str, Any]], probes: Floats) -> Floats:
    return np.random.default_rng(0).normal(size=(len(probes), steps[0][1].n_features_in_))


def _check_steps(earlier: EarlierSteps) -> None:
    """Name the first step that cannot be converted, or that the graph gets wrong."""
    if not _fault(earlier):
        return
    for count, (name, _) in enumerate(earlier.steps, 1):
        if fault := _fault(EarlierSteps(earlier.steps[:count], earlier.rows)):
            raise OutsideMethodError(
                f"The step {shorten(name)} cannot be exported. {fault} You can apply it outside "
                "the graph, and export the steps after it."
            )


def _fault(earlier: EarlierSteps) -> str | None:
    try:
        agree = steps_agree(earlier, earlier.transform(earlier.rows))
    except OutsideMethodError as error:
        return str(error)
    except Exception as error:  # skl2onnx and onnxruntime raise many kinds, with no common base.
        return f"In float64 it fails with {shorten(' '.join(str(error).split()), 160)}."
    return None if agree else "Its graph gives other values than it does."


def _check_resolution(earlier: EarlierSteps, features: Floats, expansion: KernelSum) -> None:
    moves = squared_norms((graph_features(earlier, np.float32) - features) / expansion.sigma)
    allowed = _COARSE**2
    if not expansion.kernel.radial:
        # Such a kernel may vary over the whole spread of the data, whatever σ is.
        allowed *= max(1, (features / expansion.sigma).var(axis=0).sum())
    if not np.median(moves) <= allowed:
        raise OutsideMethodError(
            "The data lie so far from 0, or so near, that float32 cannot tell their rows apart. "
            'Give dtype="float64".'
        )
