"""`from_svc` and the two `from_model`s: what each takes, and what it inherits from the original."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils import column_or_1d

from kernlim.core.errors import InputError, count, shorten, suggest
from kernlim.core.exact import to_float
from kernlim.model.libraries.fitted_function import FittedFunction
from kernlim.numerics.estimators.compression.imitation import Imitation, Labelled
from kernlim.numerics.estimators.compression.lessons import Boundary, Classes, Lesson, Values
from kernlim.numerics.estimators.compression.original import Original
from kernlim.numerics.estimators.floats.points import Indices, Points, as_points, dense, stacked
from kernlim.numerics.estimators.floats.rows import Targets, merge_rows
from kernlim.numerics.estimators.floats.validation import as_input_errors
from kernlim.numerics.estimators.machine import SparseKernelMachine

Machine = TypeVar("Machine", bound=SparseKernelMachine)
Options = Mapping[str, Any]

_KERNEL_OPTIONS = {"kernel", "gamma", "sigma"}


def compress_classifier(kind: type[Machine], svc: Any, X: Any, y: Any, options: Options) -> Machine:
    original = Original(svc, [SVC, NuSVC], "from_svc")
    svc = original.model
    inherited = {"C": svc.C or 1.0, "class_weight": copy.copy(svc.class_weight)}
    machine = _unfitted(kind, original, inherited, options)
    machine.classes_ = svc.classes_.copy()
    points, labelled = original.read_rows(X, y), None
    if y is not None:
        codes = _class_codes(y, svc.classes_)
        weights = svc.class_weight_[codes]
        if "class_weight" in options:
            weights = machine._weighted(codes, np.ones(len(codes)))
        labelled = Labelled(points, np.eye(len(svc.classes_))[codes], weights)
    exact = _exact_function(machine, original, options)
    # The original itself has an output for each pair of classes.
    machine._pairwise = exact is not None and len(svc.classes_) > 2
    machine._ties_to_first = machine._pairwise and not svc.break_ties
    return _fitted(machine, Classes(original), exact, points, labelled)


def compress_regressor(
    kind: type[Machine], model: Any, X: Any, y: Any, options: Options
) -> Machine:
    original = Original(model, [SVR, NuSVR, KernelRidge, GaussianProcessRegressor], "from_model")
    machine = _unfitted(kind, original, {}, options)
    points, labelled = original.read_rows(X, y), None
    answer = original.predict((original.points if points is None else points)[:1])
    if y is not None:
        with as_input_errors():
            targets = machine._encode(y)
        if targets.shape[1] != answer.size:
            raise InputError(
                f"y has {count(targets.shape[1], 'column')}, but the {original.name} predicts "
                f"{answer.size}."
            )
        labelled = Labelled(points, targets, np.ones(len(targets)))
    machine._flat_targets = answer.ndim == 1
    exact = _exact_function(machine, original, options)
    if exact and exact.intercept.any() and not machine.fit_intercept:
        exact = None
    return _fitted(machine, Values(original, bool(machine.fit_intercept)), exact, points, labelled)


def compress_one_class(kind: type[Machine], model: Any, X: Any, options: Options) -> Machine:
    original = Original(model, [OneClassSVM], "from_model")
    machine = _unfitted(kind, original, {"nu": original.model.nu}, options)
    exact = _exact_function(machine, original, options)
    return _fitted(machine, Boundary(original), exact, original.read_rows(X, None), None)


def _unfitted(
    kind: type[Machine], original: Original, inherited: Options, options: Options
) -> Machine:
    names = list(kind().get_params())
    if unknown := sorted(options.keys() - names):
        hint = suggest(unknown[0], names)
        raise InputError(f"{kind.__name__} has no parameter {shorten(unknown[0])}. {hint}")
    machine = kind(**{**inherited, **_kernel_settings(original, options), **options})
    machine._check_flags()
    if machine._learns_widths():
        raise InputError(
            'gamma="learn" does not serve compression. Leave gamma out, or fit a sparse machine '
            "to the data."
        )
    machine.n_features_in_ = original.dim
    if hasattr(original.model, "feature_names_in_"):
        machine.feature_names_in_ = original.model.feature_names_in_.copy()
    return machine


def _kernel_settings(original: Original, options: Options) -> Options:
    """The original's kernel and width, where they can serve and the user has given no others."""
    function = original.function
    if function is None or "kernel" in options:
        return {}
    settings: dict[str, Any] = {"kernel": function.kernel.name}
    if options.keys() & _KERNEL_OPTIONS:
        return settings
    if function.width.axes:
        return settings | {"sigma": np.array([to_float(each) for each in function.width.axes])}
    if function.kernel.name == "gaussian":
        return settings | {"gamma": to_float(1 / (2 * function.width.squared))}
    return settings | {"sigma": math.sqrt(to_float(function.width.squared))}


def _class_codes(y: Any, classes: Targets) -> Indices:
    codes = {label: code for code, label in enumerate(classes.tolist())}
    with as_input_errors():
        labels = column_or_1d(y).tolist()
        if strangers := [label for label in labels if label not in codes]:
            raise InputError(
                f"y holds {shorten(strangers[0])}, which is not among the classes of the SVC."
            )
    return np.array([codes[label] for label in labels])


def _exact_function(
    machine: SparseKernelMachine, original: Original, options: Options
) -> FittedFunction | None:
    """The original's own, with repeated points merged, if the machine can simply be that."""
    function = original.function
    if function is None or options.keys() & _KERNEL_OPTIONS or machine._given_vectors() is not None:
        return None
    ones = np.ones(function.points.shape[0])
    rows = merge_rows(as_points(function.points), function.coefficients, ones)
    if len(rows.firsts) > machine._wanted_vectors():
        return None
    coefficients = np.add.reduceat(rows.weights[:, None] * rows.targets, rows.firsts)
    return replace(function, points=dense(rows.points[rows.firsts]), coefficients=coefficients)


def _fitted(
    machine: Machine,
    lesson: Lesson,
    exact: FittedFunction | None,
    points: Points | None,
    labelled: Labelled | None,
) -> Machine:
    original = lesson.original
    known = stacked([part for part in (original.points, points) if part is not None])
    imitation = Imitation(machine, lesson, merge_rows(known, None, np.ones(known.shape[0])))
    if exact:
        imitation.copy_exactly(exact)
    else:
        imitation.fit(labelled)
    machine.fidelity_ = imitation.fidelity(points)
    return machine
