"""The names of a DataFrame's columns."""

from collections.abc import Sequence
from typing import Any

from kernlim.core.errors import InputError, shorten


def column_names(values: object) -> list[object] | None:
    """A DataFrame's column names."""
    return list(values.columns) if hasattr(values, "columns") and hasattr(values, "iloc") else None


def matched_columns(values: Any, names: Sequence[object] | None, name: str) -> Any:
    """A DataFrame that shares column names with the training points, in their order."""
    present = column_names(values)
    if present is None and hasattr(values, "iloc"):  # One row of a DataFrame.
        present = [label for label in values.index if isinstance(label, str)]
    if not (names and present and set(names) & set(present)) or list(names) == present:
        return values
    if missing := [column for column in names if column not in present]:
        raise InputError(f"The column {shorten(missing[0])} is missing from {name}.")
    return values[list(names)]
