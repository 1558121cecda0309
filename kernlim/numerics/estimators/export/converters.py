"""The steps that a graph may hold, and converters for those that skl2onnx gets wrong.

A trial sees only ordinary rows. So a step is listed here only if its graph is also known to be
right on a far row, a row of zeros, a missing value and an unknown category.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from skl2onnx.algebra import onnx_ops
from skl2onnx.common.data_types import DoubleTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection

from kernlim.core.errors import OutsideMethodError
from kernlim.numerics.estimators.export.graph import OPSET, element_type

# Each kind of step, with the options that its graph would ignore.
_STEPS: dict[type, tuple[str, ...]] = {
    FunctionTransformer: ("func",),
    GaussianRandomProjection: (),
    IncrementalPCA: (),
    MaxAbsScaler: ("clip",),
    MinMaxScaler: (),
    Normalizer: (),
    OneHotEncoder: ("min_frequency", "max_categories"),
    OrdinalEncoder: ("min_frequency", "max_categories"),
    PCA: (),
    RobustScaler: (),
    SimpleImputer: ("add_indicator",),
    StandardScaler: (),
    TruncatedSVD: (),
}
_ML_OPSET = 2
# `Normalizer` leaves a row as it is if its norm is below this.
_LEAST_NORM = 10 * np.finfo(float).eps


def check_supported(step: Any) -> None:
    """Refuse a step, or one inside it, that is not listed."""
    kind = type(step)
    if (parts := _parts(step)) is not None:
        for _, part, *_ in parts:
            if not (part is None or isinstance(part, str)):
                check_supported(part)
    elif kind in _STEPS:
        for option in _STEPS[kind]:
            if getattr(step, option, None):
                raise OutsideMethodError(f"A graph cannot follow {kind.__name__}'s {option}.")
    elif not (isinstance(step, SelectorMixin) and kind.__module__.startswith("sklearn.")):
        raise OutsideMethodError(f"No graph is known that is right for {kind.__name__}.")


def _parts(step: Any) -> list[tuple[Any, ...]] | None:
    lists = {
        Pipeline: "steps",
        FeatureUnion: "transformer_list",
        ColumnTransformer: "transformers_",
    }
    return getattr(step, lists[type(step)]) if type(step) in lists else None


def own_converters(dtype: DTypeLike) -> dict[str, dict[type, Callable[..., None]]]:
    """Arguments for `convert_sklearn`, for a graph whose numbers come in as `dtype`."""
    makers = {
        SimpleImputer: _imputed,
        Normalizer: _normalized,
        OneHotEncoder: _one_hot,
        OrdinalEncoder: _ordinal,
    }
    return {
        "custom_conversion_functions": {
            kind: _converter(functools.partial(make, dtype=np.dtype(dtype)))
            for kind, make in makers.items()
        },
        "custom_shape_calculators": dict.fromkeys([OneHotEncoder, OrdinalEncoder], _encoded_shape),
    }


def _converter(make: Callable[[Any, Any], Any]) -> Callable[..., None]:
    def convert(scope: Any, operator: Any, container: Any) -> None:
        result = make(operator.raw_operator, operator.inputs)
        _node("Identity", result, output_names=operator.outputs).add_to(scope, container)

    return convert


def _encoded_shape(operator: Any) -> None:
    width = len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].type = DoubleTensorType([None, width])


def _node(operator: str, *inputs: Any, **attributes: Any) -> Any:
    return getattr(onnx_ops, f"Onnx{operator}")(*inputs, op_version=OPSET, **attributes)


def _cast(values: Any, dtype: DTypeLike) -> Any:
    return _node("Cast", values, to=element_type(dtype))


def _is_text(variable: Any) -> bool:
    return isinstance(variable.type, StringTensorType)


def _text_codes(values: Any, known: Any) -> Any:
    """The index of each text in `known`, or else their count. onnxruntime makes "nan" of NaN."""
    texts = list(map(str, known))
    if len(set(texts)) < len(texts):
        raise OutsideMethodError("Two categories are the same as text.")
    return onnx_ops.OnnxLabelEncoder(
        values,
        keys_strings=texts,
        values_int64s=list(range(len(texts))),
        default_int64=len(texts),
        op_version=_ML_OPSET,
    )


def _equal(values: Any, numbers: Any, dtype: np.dtype[Any]) -> Any:
    """Compared as `dtype`, since that is how they came in. NaN equals NaN."""
    numbers = np.array(numbers, float).astype(dtype)
    both_nan = _node("And", _node("IsNaN", values), np.isnan(numbers))
    return _node("Or", _node("Equal", _cast(values, dtype), numbers), both_nan)


def _imputed(imputer: SimpleImputer, inputs: Any, dtype: np.dtype[Any]) -> Any:
    values, marker = _node("Concat", *inputs, axis=1), [imputer.missing_values]
    if _is_text(inputs[0]):
        missing = _node("Equal", _text_codes(values, marker), np.array([0]))
        return _node("Where", missing, imputer.statistics_.astype(str), values)
    return _node("Where", _equal(values, marker, dtype), imputer.statistics_.astype(float), values)


def _normalized(normalizer: Normalizer, inputs: Any, dtype: np.dtype[Any]) -> Any:
    values = _node("Concat", *inputs, axis=1)
    sizes, columns = _node("Abs", values), np.array([1])
    if normalizer.norm == "max":
        norms = _node("ReduceMax", sizes, axes=[1])
    elif normalizer.norm == "l1":
        norms = _node("ReduceSum", sizes, columns)
    else:
        norms = _node("Sqrt", _node("ReduceSumSquare", sizes, axes=[1]))
    tiny = _node("Less", norms, np.array([_LEAST_NORM]))
    return _node("Div", values, _node("Where", tiny, np.ones(1), norms))


def _one_hot(encoder: OneHotEncoder, inputs: Any, dtype: np.dtype[Any]) -> Any:
    blocks = []
    for column, (codes, categories) in enumerate(_codes(encoder, inputs, dtype)):
        dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[column]
        kept = np.array([code for code in range(len(categories)) if code != dropped], np.int64)
        blocks.append(_cast(_node("Equal", codes, kept), float))
    return _node("Concat", *blocks, axis=1)


def _ordinal(encoder: OrdinalEncoder, inputs: Any, dtype: np.dtype[Any]) -> Any:
    columns = []
    for codes, categories in _codes(encoder, inputs, dtype):
        is_nan = categories != categories
        table = np.where(is_nan, encoder.encoded_missing_value, np.arange(len(categories)))
        columns.append(_node("Gather", np.array([*table, encoder.unknown_value], float), codes))
    return _node("Concat", *columns, axis=1)


def _codes(encoder: Any, inputs: Any, dtype: np.dtype[Any]) -> Iterator[tuple[Any, NDArray[Any]]]:
    """For each column, the index of each row's category, or else their count, and those."""
    columns = [(variable, at) for variable in inputs for at in range(variable.type.shape[1])]
    for (variable, at), categories in zip(columns, encoder.categories_, strict=True):
        values = _node("Gather", variable, np.array([at]), axis=1)
        if _is_text(variable):
            codes = _text_codes(values, categories)
        else:
            codes = _number_codes(values, categories.astype(float), dtype)
        if encoder.handle_unknown == "error":
            # The index of an unknown category is out of bounds, so that the run fails.
            codes = _node("Gather", np.arange(len(categories)), codes)
        yield codes, categories


def _number_codes(values: Any, known: NDArray[Any], dtype: np.dtype[Any]) -> Any:
    count = len(known)
    skips_integers = (np.abs(known) >= 2 / np.finfo(dtype).eps).any()
    if skips_integers or len(np.unique(known.astype(dtype))) < count:
        advice = 'Give dtype="float64"' if dtype == np.float32 else "Make them text"
        raise OutsideMethodError(f"Some categories have too many digits for {dtype}. {advice}.")
    matches = _cast(_equal(values, known, dtype), float)
    steps_back = np.arange(-count, 0.0)[:, None]
    return _cast(_node("Gemm", matches, steps_back, np.array([count], float)), np.int64)
