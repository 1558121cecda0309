"""Open a kept reference file, compute it again, and list every difference."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flint import arb, fmpq

from kernlim.core.bounds import check_digits
from kernlim.core.context import working_precision
from kernlim.core.conventions import Ridge, read_positive
from kernlim.core.data import read_points, read_targets
from kernlim.core.errors import InputError, KernlimError, shorten
from kernlim.core.exact import is_number_text, read_stored
from kernlim.core.problem import Problem, in_axis_units
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import bits_for
from kernlim.theory.kernels import read_kernel
from kernlim.theory.losses import read_loss
from kernlim.workflows.files import explained
from kernlim.workflows.reference import FORMAT_VERSION, SECTIONS, Reference


@dataclass(frozen=True)
class Difference:
    """`place` is a path into the JSON, such as `results.predict[3]`."""

    place: str
    stored: object
    computed: object


@dataclass(frozen=True)
class Recheck:
    """True if the file's `values` all agree with a fresh computation."""

    path: Path
    values: int
    differences: list[Difference]

    def __bool__(self) -> bool:
        return not self.differences


def recheck(path: str | Path, *, cross_check: bool = False, unlimited: bool = False) -> Recheck:
    """Recompute a reference file from its own `problem`, and compare every stored number."""
    path = Path(path)
    with explained("read", path):
        data = path.read_bytes()
    try:
        stored = json.loads(data)
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"Its format version is {shorten(stored['format_version'])}, and this release "
                f"reads version {FORMAT_VERSION}. Upgrade kernlim."
            )
        settings, names = stored["problem"], list(stored["results"].keys())
        problem, digits = _problem(settings), check_digits(settings["digits"])
        at = settings["at"] or None
        sections = {key: dict(stored[key]) for key in SECTIONS if key in stored or key != "ranges"}
    except KernlimError as error:
        raise type(error)(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a reference file: {cause}.") from None
    if not names:
        raise InputError(f"{path} has no results.")
    fit = Tikhonov.from_problem(problem, cross_check=cross_check, unlimited=unlimited)
    results = {name: fit.compute(name, at, digits) for name in names}
    fresh = Reference(fit, (), digits, results).to_json()
    shapes = {name: getattr(result, "shape", ()) for name, result in results.items()}
    differences = [
        d for name in names for d in _compare(name, shapes[name], sections, fresh, digits)
    ]
    return Recheck(path, sum(int(np.prod(shape)) for shape in shapes.values()), differences)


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


_ABSENT = "absent"


def _cell(section: Any, name: str, index: tuple[int, ...], shape: tuple[int, ...]) -> Any:
    cell = section.get(name, _ABSENT)
    for position, size in zip(index, shape, strict=True):
        if not isinstance(cell, list) or len(cell) != size:
            return _ABSENT
        cell = cell[position]
    return cell


def _compare(
    name: str, shape: tuple[int, ...], stored: dict[str, Any], fresh: dict[str, Any], digits: int
) -> Iterator[Difference]:
    for index in np.ndindex(shape):
        for key in SECTIONS:
            old, new = (
                _cell(document[key], name, index, shape) if key in document else None
                for document in (stored, fresh)
            )
            # A stored null claims nothing, unless it says that the value is unique.
            if old == new or (old is None and key != "ranges"):
                continue
            if key != "enclosures" or not _overlap(old, new, digits):
                yield Difference(f"{key}.{name}{''.join(f'[{i}]' for i in index)}", old, new)


def _overlap(old: Any, new: Any, digits: int) -> bool:
    """Two true enclosures need not be equal, but they must share a point."""
    if not isinstance(old, list) or len(old) != 2 or not all(map(_is_bound, old)):
        return False
    with working_precision(2 * bits_for(digits) + 128):
        (low, high), (new_low, new_high) = (map(arb, pair) for pair in (old, new))
        return not (low > high or low > new_high or high < new_low)


def _is_bound(text: object) -> bool:
    if not isinstance(text, str) or set(text) - set("0123456789.+-einf"):
        return False
    return text in ("inf", "-inf") or is_number_text(text)
