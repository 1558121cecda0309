"""Read points and targets exactly, from lists, arrays, DataFrames and symbolic matrices."""

from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from typing import Any

from flint import fmpq

from kernlim.core.bounds import MAX_ROWS
from kernlim.core.columns import column_names, matched_columns
from kernlim.core.errors import (
    InputError,
    InputTypeError,
    LimitError,
    SingularError,
    count,
    shorten,
)
from kernlim.core.exact import read_number, read_positive, write_number

Point = tuple[fmpq, ...]
Points = tuple[Point, ...]
# A JSON object, whose keys say what their values are.
Document = dict[str, Any]

# Whether each common type is a row. The general test is slow beside reading a number.
_KNOWN_KINDS = {list: True, tuple: True, float: False, int: False, str: False, fmpq: False}


def read_points(
    values: object,
    name: str = "X",
    reading: str = "exact",
    dim: int | None = None,
    columns: Sequence[object] | None = None,
) -> Points:
    """One point a row. A flat list holds points on a line or, where `dim` > 1, one point.

    A DataFrame is matched by name with `columns`, those of the training points.
    """
    rows = as_rows(matched_columns(values, columns, name), name)
    if not any(map(is_row, rows)):
        rows = [rows] if dim is not None and dim > 1 else [[cell] for cell in rows]
    rows = [_items(row) if is_row(row) else [row] for row in rows]
    width = len(rows[0]) if dim is None else dim
    if width == 0:
        raise InputError(f"{name} has no columns.")
    for index, row in enumerate(rows, 1):
        if len(row) != width:
            other = "row 1 has" if dim is None else "the training points have"
            raise InputError(
                f"Row {index} of {name} has {count(len(row), 'coordinate')}, but {other} {width}."
            )
    try:
        return tuple(tuple([read_number(cell, "", reading) for cell in row]) for row in rows)
    except InputError:
        # Naming every cell in advance would cost more than reading it.
        for i, row in enumerate(rows, 1):
            for j, cell in enumerate(row, 1):
                read_number(cell, f"Row {i}, column {j} of {name}", reading)
        raise


def write_points(points: Iterable[Point]) -> list[list[str]]:
    return [list(map(write_number, point)) for point in points]


def read_column(values: object, rows: int, name: str = "y") -> list[Any]:
    """The cells of a vector or a one-column table, unread, one for each of `rows` points."""
    cells = [_items(row) if is_row(row) else [row] for row in as_rows(values, name)]
    if any(len(row) != 1 for row in cells):
        raise InputError(f"{name} must have one column.")
    if len(cells) != rows:
        raise InputError(f"{name} has {count(len(cells), 'value')} for {count(rows, 'point')}.")
    return [row[0] for row in cells]


def read_targets(values: object, rows: int, reading: str = "exact") -> tuple[fmpq, ...]:
    cells = read_column(values, rows)
    return tuple(read_number(cell, f"Row {i} of y", reading) for i, cell in enumerate(cells, 1))


def read_target_columns(
    values: object, rows: int, reading: str = "exact"
) -> tuple[tuple[fmpq, ...], ...]:
    """The columns of y, which is a vector or has a row for each point."""
    cells = as_rows(values, "y")
    if not any(is_row(row) and len(_items(row)) > 1 for row in cells):
        return (read_targets(cells, rows, reading),)
    if len(cells) != rows:
        raise InputError(f"y has {count(len(cells), 'row')} for {count(rows, 'point')}.")
    return tuple(zip(*read_points(cells, "y", reading), strict=True))


def read_row_numbers(values: object, rows: int, name: str, reading: str) -> tuple[fmpq, ...]:
    """A number for each row, none of them negative."""
    cells = enumerate(read_column(values, rows, name), 1)
    return tuple(read_positive(cell, f"Row {i} of {name}", reading, zero=True) for i, cell in cells)


def as_rows(values: Any, name: str) -> list[Any]:
    """The rows of any table-like object, with no cell converted or rounded."""
    if values is None or isinstance(values, Mapping | Set | bytes):
        raise InputTypeError(f"{name} must be a list or an array, not {shorten(values)}.")
    if hasattr(values, "toarray"):
        raise InputTypeError(f"{name} is a sparse matrix; convert it with .toarray().")
    if hasattr(values, "columns") and column_names(values) is None:
        # Polars and Arrow tables would be read by columns.
        raise InputTypeError(f"{name} is a table of another library; convert it with .to_pandas().")
    if getattr(values, "shape", None) == ():
        values = values[()]
    if is_row(values) and isinstance(values, Sized) and len(values) > MAX_ROWS:
        raise LimitError(f"{name} has more rows than the limit of {MAX_ROWS:,}.")
    if column_names(values) is not None:
        # Column by column, since a DataFrame as one array turns large integers into floats.
        columns = [_items(values.iloc[:, j].to_numpy()) for j in range(values.shape[1])]
        rows = list(zip(*columns, strict=True))
    else:
        rows = _items(values) if is_row(values) else [values]
    if not rows:
        raise InputError(f"There are no rows in {name}.")
    return rows


def is_row(value: object) -> bool:
    if type(value) in _KNOWN_KINDS:
        return _KNOWN_KINDS[type(value)]
    return (
        not isinstance(value, float | str | bytes | Mapping | Set)
        and (isinstance(value, Iterable) or hasattr(value, "tolist"))
        and getattr(value, "shape", None) != ()
    )


def _items(values: Any) -> list[Any]:
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", None) in ("M", "m"):
        raise InputTypeError("Dates and durations have no unit here; convert them to numbers.")
    if dtype in ("float16", "float32") and not hasattr(values, "mask"):
        import numpy as np

        return list(np.asarray(values))  # The cells keep their width, for reading="simplest".
    return list(values.tolist() if hasattr(values, "tolist") else values)


def point_key(point: Point) -> tuple[object, ...]:
    """A dictionary key for a point, which hashes much faster than its fractions do."""
    return tuple([(x.p, x.q) for x in point])


def group_equal(points: Sequence[Point]) -> list[list[int]]:
    """The row indices of each distinct point, in order of first appearance."""
    groups: dict[tuple[object, ...], list[int]] = {}
    for index, point in enumerate(points):
        groups.setdefault(point_key(point), []).append(index)
    return list(groups.values())


def name_rows(indices: Sequence[int]) -> str:
    """Rows as a user counts them, from 1.

    >>> name_rows([0, 2, 8])
    '1, 3 and 9'
    """
    names = [str(index + 1) for index in indices[:10]]
    if len(indices) > 10:
        names.append(f"{len(indices) - 10:,} more")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def repeated_rows(rows: Sequence[int], effect: str, same: str = "the same point") -> SingularError:
    """Why rows at one point cannot be interpolated."""
    return SingularError(
        f"Rows {name_rows(rows)} are {same}{effect}; give a ridge or keep one of them."
    )
