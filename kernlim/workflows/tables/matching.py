"""Find a dataset's coordinates in a second file: by name wherever both files have names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kernlim.core.data import Points
from kernlim.core.errors import InputError, count, printable, shorten
from kernlim.workflows.tables.account import Account
from kernlim.workflows.tables.dataset import Dataset, check_assumed, check_counters
from kernlim.workflows.tables.libsvm import feature
from kernlim.workflows.tables.numbers import Body
from kernlim.workflows.tables.opening import open_table
from kernlim.workflows.tables.table import Column, Table, TableOptions, folded
from kernlim.workflows.tables.units import is_unit, split_unit


@dataclass(frozen=True)
class PointSet:
    points: Points
    account: Account


def read_points_like(path: Path, data: Dataset, options: TableOptions) -> PointSet:
    """More points with the coordinates of `data`.

    Parameters
    ----------
    path
        The file, or "-" for standard input.
    data
        The training points.
    options
        This file's own. Its `columns` give the coordinates, in the order of the data's.
    """
    table = open_table(path, options, data.names or ())
    by_position = False
    if options.columns:
        columns = table.chosen()
    elif table.format == "LIBSVM":
        columns = _features(table, data)
    elif table.has_names and data.names:
        columns = _by_name(table, data)
    else:
        columns, by_position = table.columns, True
    if len(columns) != len(data.columns):
        subject = f"{options.flag('columns')} gives" if options.columns else f"{table.file} has"
        raise InputError(
            f"{subject} {count(len(columns), 'column')}, "
            f"but the training points have {count(len(data.columns), 'coordinate')}."
        )
    if by_position:
        check_assumed(table, columns)
        _check_order(table, data)
    body = Body(table, columns, data.mark)
    coordinates = body.columns(columns)
    if by_position:
        check_counters(body, dict(zip(columns, coordinates, strict=True)), columns)
    points = tuple(zip(*coordinates, strict=True))
    return PointSet(points, Account.of(body, columns, by_position=by_position))


def count_points(path: Path, options: TableOptions) -> int:
    """About the rows of a file; 1 if it is faulty, or a pipe, which can be read only once."""
    try:
        return max(1, open_table(path, options).size) if path.is_file() else 1
    except (InputError, OSError):
        return 1


def _features(table: Table, data: Dataset) -> list[Column]:
    """LIBSVM leaves zeros out, so a file need not reach the data's last feature."""
    present = [int(column.name) for column in table.columns[1:]]
    if data.table.format == "LIBSVM":
        wanted = [column.position - 1 for column in data.columns]
        known = {column.position - 1 for column in data.table.columns}
    else:
        first = min([1, *present])
        if first == 1 and max(present) < len(data.columns):
            raise InputError(
                f"{table.file} does not show whether its features count from 0 or from 1. Give a "
                f"row its first or last one, as 0:0 or {len(data.columns)}:0."
            )
        wanted = list(range(first, first + len(data.columns)))
        known = set(wanted)
    if beyond := [index for index in present if index not in known]:
        raise InputError(
            f"{table.file} has the feature {beyond[-1]}, which the training points lack. Give it "
            f"to a row of {data.table.file}, as {beyond[-1]}:0, or choose the features with "
            f"{table.options.flag('columns')}."
        )
    return list(map(feature, wanted))


class _Match(NamedTuple):
    """The data's coordinates and their namesakes. `is_echo` says that both files have one line."""

    wanted: list[Column]
    found: list[Column]
    is_echo: bool


def _by_name(table: Table, data: Dataset) -> list[Column]:
    """Any line that could be the header may make the match, and all that do must agree."""
    matches = list(_matches(table, data))
    if not matches:
        return _namesakes(table, data.columns)  # This says which name is missing.
    # A line that both files have may be a title, which says nothing of their order.
    matches = [match for match in matches if not match.is_echo] or matches
    orders = {tuple(column.position for column in match.found) for match in matches}
    if len(orders) > 1:
        raise InputError(
            f"{table.file} or {data.table.file} has several lines that could be its header, and "
            f"they put the coordinates in different orders. {_remedy(table)}"
        )
    _check_units(table, matches[0])
    columns = {column.position: column for column in table.columns}
    return [columns[position] for position in orders.pop()]


def _matches(table: Table, data: Dataset) -> Iterator[_Match]:
    """Those of the two headers come first."""
    # Units that are alike do not make two columns the same.
    others = [line for line in table.namings if not all(map(is_unit, _names(line)))]
    for ours in (data.table.columns, *data.table.namings):
        by_position = {column.position: column for column in ours}
        wanted = [by_position[column.position] for column in data.columns]
        for theirs in (table.columns, *others):
            try:
                found = _namesakes(replace(table, columns=theirs), wanted)
            except InputError:
                continue
            yield _Match(wanted, found, _names(ours) == _names(theirs))


def _names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def _namesakes(table: Table, wanted: list[Column]) -> list[Column]:
    if _names(table.columns) == _names(wanted):
        return table.columns
    found = [_namesake(table, column) for column in wanted]
    if len(set(found)) < len(found):
        raise InputError(
            f"{table.file} has one column for two coordinates of like name. {_remedy(table)}"
        )
    return found


def _check_units(table: Table, match: _Match) -> None:
    for ours, theirs in zip(match.wanted, match.found, strict=True):
        if _unit(ours) and _unit(theirs) and _unit(ours) != _unit(theirs):
            raise InputError(
                f"{table.file}, column {theirs.position + 1} ({shorten(theirs.name)}) is in "
                f"{shorten(_unit(theirs))}, but the training points are in {shorten(_unit(ours))}. "
                "Convert it."
            )


def _unit(column: Column) -> str:
    return column.unit or split_unit(column.name)[1]


def _bare(column: Column) -> str:
    return folded(split_unit(column.name)[0])


def _namesake(table: Table, wanted: Column) -> Column:
    """The column of this name, with or without a unit after it."""
    matches = table.named(wanted.name) or [c for c in table.columns if _bare(c) == _bare(wanted)]
    if len(matches) == 1 and wanted.name:
        return matches[0]
    if len(matches) > 1:
        cause = f"{len(matches)} columns named {shorten(wanted.name)}"
    else:
        present = printable(", ".join(column.title for column in table.columns[:12]))
        cause = f"no column {shorten(wanted.title)}, a coordinate of the data; it has {present}"
    raise InputError(f"{table.file} has {cause}. {_remedy(table)}")


def _remedy(table: Table) -> str:
    return (
        "Rename the columns, or list them in the order of the coordinates with "
        f"{table.options.flag('columns')}."
    )


def _check_order(table: Table, data: Dataset) -> None:
    """One file's names may stand in the other's remarks, where they were not taken as a header."""
    for columns, other in ((table.columns, data.table), (data.columns, table)):
        text = folded(other.preamble)
        names = [_bare(column) for column in columns]
        if not (text and all(names)):
            continue
        found = [re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names]
        places = [match.start() for match in found if match]
        if len(places) == len(names) and places != sorted(places):
            raise InputError(
                f"{other.file} has no header, and the text above its data names the coordinates "
                f"in another order than the other file does. {_remedy(table)}"
            )
