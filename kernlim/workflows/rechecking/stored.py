"""Read a reference file, and the problem that it poses."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from kernlim.core.bounds import check_digits
from kernlim.core.conventions import Ridge, read_positive
from kernlim.core.data import Points, read_points, read_targets
from kernlim.core.errors import InputError, KernlimError, shorten, suggest
from kernlim.core.exact import read_stored
from kernlim.core.problem import Problem, in_axis_units
from kernlim.core.quantities import QUANTITIES
from kernlim.theory.kernels import read_kernel
from kernlim.theory.losses import read_loss
from kernlim.workflows.reference import FORMAT_VERSION, SECTIONS


@dataclass(frozen=True)
class StoredFile:
    """`names` are the quantities that any part of the `document` speaks of."""

    document: dict[str, Any]
    problem: Problem
    at: Points
    digits: int
    names: list[str]

    @property
    def provenance(self) -> dict[str, Any]:
        return dict(self.document.get("provenance", {}))


def read_file(data: bytes) -> StoredFile:
    try:
        return _read(
            json.loads(data, object_pairs_hook=_unique, parse_constant=_finite, parse_float=_finite)
        )
    except KernlimError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"It is not a reference file: {cause}.") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:  # Readers differ on which of the two counts.
            raise ValueError(f"it has the key {shorten(key)} twice")
    return dict(pairs)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{shorten(text)} is not a finite float")
    return number


def _mapping(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"{name} is {shorten(json.dumps(value))}, not an object")
    return value


def _read(content: object) -> StoredFile:
    document = _mapping(content, "its content")
    version = document["format_version"]
    if type(version) is not int:
        raise TypeError(f"its format version is {shorten(json.dumps(version))}")
    if version != FORMAT_VERSION:
        raise InputError(
            f"Its format version is {version}, and this release reads version {FORMAT_VERSION}. "
            "Upgrade kernlim."
        )
    sections = [_mapping(document[k], k) for k in SECTIONS if k in document or k != "ranges"]
    provenance = _mapping(document.get("provenance", {}), "provenance")
    sections.append(_mapping(provenance.get("quantities", {}), "provenance.quantities"))
    names = list(dict.fromkeys(name for section in sections for name in section))
    if not names:
        raise InputError("It has no results.")
    for name in names:
        if name not in QUANTITIES:
            raise InputError(f"Unknown quantity {shorten(name)}. {suggest(name, list(QUANTITIES))}")
    settings = _mapping(document["problem"], "problem")
    problem = _problem(settings)
    at = read_points(settings["at"], "at", dim=problem.dim) if settings["at"] else ()
    return StoredFile(document, problem, at, check_digits(settings["digits"]), names)


def _problem(settings: dict[str, Any]) -> Problem:
    def number(key: str, *, zero: bool = False) -> fmpq:
        value = read_stored(settings[key], key)
        if value < 0 or (value == 0 and not zero):
            raise InputError(f"{key} cannot be {shorten(settings[key])}.")
        return value

    points = read_points(settings["X"])
    kernel = read_kernel(settings["kernel"])
    kernel.check_dim(len(points[0]))
    loss = read_loss(settings["loss"], tube=settings.get("tube"), delta=settings.get("delta"))
    widths = tuple(read_positive(w, "A width") for w in settings.get("axis_widths", ())) or None
    if not isinstance(settings["bias"], bool):
        raise InputError("bias must be true or false.")
    problem = Problem(
        in_axis_units(points, widths),
        read_targets(settings["y"], len(points)),
        kernel.name,
        number("sigma_squared"),
        Ridge(number("alpha", zero=True), number("p", zero=True)),
        number("amplitude"),
        settings["bias"],
        loss.name,
        loss.parameter,
        axis_widths=widths,
    )
    if loss.classifies and not all(abs(target) == 1 for target in problem.targets):
        raise InputError("A classifier's y must be 1 or -1.")
    return problem
