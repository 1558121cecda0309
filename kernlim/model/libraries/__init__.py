"""Pose the problem that another library's object poses, from its floats and public attributes."""

import importlib

from kernlim.core.errors import InputTypeError
from kernlim.model.libraries.gaussian_process import pose_gaussian_process
from kernlim.model.libraries.given import Given
from kernlim.model.libraries.kernel_ridge import pose_kernel_ridge
from kernlim.model.libraries.rbf_interpolator import pose_rbf_interpolator
from kernlim.model.libraries.svm import pose_svm
from kernlim.model.problem import Problem

_CLASSES = {
    "RBFInterpolator": ("scipy.interpolate", pose_rbf_interpolator),
    "GaussianProcessRegressor": ("sklearn.gaussian_process", pose_gaussian_process),
    "KernelRidge": ("sklearn.kernel_ridge", pose_kernel_ridge),
    "SVC": ("sklearn.svm", pose_svm),
    "SVR": ("sklearn.svm", pose_svm),
}


def read_model(
    model: object, X: object = None, y: object = None, sample_weight: object = None
) -> Problem:
    """The arguments are those of `Tikhonov.from_model`."""
    name = type(model).__name__
    if name in _CLASSES:
        module, pose = _CLASSES[name]
        if type(model) is getattr(importlib.import_module(module), name):
            return pose(model, Given(name, X, y, sample_weight))
    *others, last = _CLASSES
    given = describe(model)
    if any(parent.__name__ in _CLASSES for parent in type(model).__mro__):
        given += ", a class derived from one, which may compute something else"
    raise InputTypeError(f"from_model takes an {', '.join(others)} or {last}, not {given}.")


def describe(model: object) -> str:
    """What was given in place of a model, and what to give."""
    name = type(model).__name__
    if isinstance(model, type):
        return f"the class {model.__name__}. Give a fitted object"
    if hasattr(model, "best_estimator_"):
        return f"{name}. Give its best_estimator_"
    if hasattr(model, "refit"):
        return f"{name}, which has no best_estimator_. Fit it, with refit=True"
    if hasattr(model, "named_steps"):
        return f"{name}. Give its last step, model[-1], and points that model[:-1] has transformed"
    return name
