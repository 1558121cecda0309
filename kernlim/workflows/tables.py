"""Read a table into exact points and targets. What is ambiguous is refused, with its place."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flint import fmpq

from kernlim.core.data import Points, count
from kernlim.core.errors import InputError, shorten, suggest
from kernlim.core.exact import read_number, to_float
from kernlim.workflows.cells import NUMERIC, Row, read_rows
from kernlim.workflows.layout import find_layout

_MARKS = {"point": ".", "comma": ","}
_EITHER_WAY = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    mark: re.compile(
        rf"[-+−]?[1-9][0-9]{{0,2}}(?:[{group}'\u00a0\u202f][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    )
    for mark, group in (".,", ",.")
}
_ROW_NUMBER_NAMES = re.compile(r"index|idx|id|row|n[or]\.?|rownames|#|unnamed: 0(?:\.\d+)?", re.I)
_MIN_ROWS_FOR_TOTALS = 6


@dataclass(frozen=True)
class TableOptions:
    """What settles a table that could be read in two ways. Columns go by name or number."""

    target: str | None = None
    columns: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Dataset:
    """`names` are those of the coordinates, if the table has a header."""

    points: Points
    targets: list[Any]
    names: list[str] | None
    target_name: str | None


class Table:
    def __init__(self, path: Path, options: TableOptions) -> None:
        self.path = path
        layout = find_layout(path, read_rows(path, options.sheet), options.header)
        self.rows, self.columns, self.names = layout.rows, layout.columns, layout.names
        if options.decimal not in (None, *_MARKS):
            raise InputError(f"--decimal must be point or comma, not {shorten(options.decimal)}.")
        self._mark_is_given = options.decimal is not None
        self._mark = _MARKS[options.decimal] if options.decimal else self._evident_mark()

    def _evident_mark(self) -> str:
        """The decimal mark of the first number that shows it; the point, if none does."""
        for row in self.rows:
            for cell in (row.cells[j] for j in self.columns):
                marks = [char for char in cell if char in ".,"]
                once = marks and marks.count(marks[-1]) == 1
                if once and NUMERIC.fullmatch(cell) and not _EITHER_WAY.fullmatch(cell):
                    return marks[-1]
        return "."

    def find(self, key: str) -> int:
        """The position of the column with this name or, counting from 1, this number."""
        names = self.names or []
        matches = [j for j, name in enumerate(names) if name == key] or [
            j for j, name in enumerate(names) if name.casefold() == key.strip().casefold()
        ]
        if len(matches) > 1:
            raise InputError(f"{self.path} has {len(matches)} columns named {shorten(key)}.")
        if matches:
            return self.columns[matches[0]]
        if key.isdecimal() and len(key) < 9 and int(key) - 1 in self.columns:
            return int(key) - 1
        hint = suggest(key, names) if names else "It has no header, so give a column's number."
        raise InputError(f"{self.path} has no column {shorten(key)}. {hint}")

    def name(self, column: int) -> str:
        return self.names[self.columns.index(column)] if self.names else ""

    def _place(self, row: Row, column: int) -> str:
        name = f" ({shorten(self.name(column))})" if self.names else ""
        return f"{self.path}, line {row.line}, column {column + 1}{name}"

    def _plain(self, row: Row, column: int) -> str:
        """The cell with a decimal point and no grouping."""
        cell, other = row.cells[column], "," if self._mark == "." else "."
        if _GROUPED[self._mark].fullmatch(cell):
            if self._mark_is_given or not _EITHER_WAY.fullmatch(cell):
                return re.sub(f"[{other}'\u00a0\u202f]", "", cell).replace(",", ".")
            raise InputError(
                f"{self._place(row, column)} is {shorten(cell)}, where the mark could be decimal "
                "or could group thousands. Give --decimal comma or --decimal point."
            )
        if other in cell and NUMERIC.fullmatch(cell):
            raise InputError(
                f"{self._place(row, column)} is {shorten(cell)}, but the table's decimal mark "
                f"is {self._mark!r}. Use one mark throughout."
            )
        return cell.replace(",", ".") if NUMERIC.fullmatch(cell) else cell

    def numbers(self, column: int) -> list[fmpq]:
        if self._mark == ".":
            try:
                return [read_number(row.cells[column]) for row in self.rows]
            except InputError:
                pass  # The slower reading below allows grouping, and names the cell at fault.
        if not any(NUMERIC.fullmatch(row.cells[column]) for row in self.rows):
            first = self.rows[0]
            raise InputError(
                f"{self._place(first, column)} is {shorten(first.cells[column])}, and the column "
                "holds no numbers. Choose the columns to use with --columns and --target."
            )
        return [read_number(self._plain(r, column), self._place(r, column)) for r in self.rows]

    def labels(self, column: int) -> list[Any]:
        """A column of class labels: numbers if any cell is one, and otherwise text."""
        if any(NUMERIC.fullmatch(row.cells[column]) for row in self.rows):
            return self.numbers(column)
        for row in self.rows:
            if not row.cells[column]:
                raise InputError(f"{self._place(row, column)} is empty.")
        return [row.cells[column] for row in self.rows]

    def refuse_row_numbers(self, column: int) -> None:
        if _ROW_NUMBER_NAMES.fullmatch(self.name(column)):
            raise InputError(
                f"{self._place(self.rows[0], column)} looks like a row number. "
                "Name the columns to use with --columns and --target."
            )

    def refuse_totals(self, columns: Sequence[Sequence[fmpq]]) -> None:
        if len(self.rows) >= _MIN_ROWS_FOR_TOTALS and all(map(_ends_in_its_sum, columns)):
            raise InputError(
                f"{self.path}, line {self.rows[-1].line} holds the sum of every column, like a row "
                "of totals. Remove it or, if it is data, move it up."
            )


def _ends_in_its_sum(column: Sequence[fmpq]) -> bool:
    *rest, last = map(to_float, column)
    return 0 < abs(last) < math.inf and math.isclose(sum(rest), last, rel_tol=1e-9)


def read_dataset(path: Path, options: TableOptions, *, labels: bool = False) -> Dataset:
    """One row a point, and by default the last column the target. `labels` lets that be text."""
    table = Table(path, options)
    if len(table.columns) < 2:
        raise InputError(f"{path} has one column; it needs the coordinates and then the target.")
    target = table.columns[-1] if options.target is None else table.find(options.target)
    chosen = [table.find(key) for key in options.columns]
    if target in chosen:
        raise InputError(f"Column {target + 1} of {path} is the target, so it is no coordinate.")
    features = chosen or [column for column in table.columns if column != target]
    for column in [*(() if chosen else features), *([] if options.target else [target])]:
        table.refuse_row_numbers(column)
    coordinates = [table.numbers(column) for column in features]
    targets = table.labels(target) if labels else table.numbers(target)
    if not labels:
        table.refuse_totals([*coordinates, targets])
    names = [table.name(column) for column in features] if table.names else None
    return Dataset(
        tuple(zip(*coordinates, strict=True)), targets, names, table.name(target) or None
    )


def read_points_like(path: Path, data: Dataset, options: TableOptions) -> Points:
    """More points for `data`. Where both tables have a header, columns are matched by name."""
    table = Table(path, TableOptions(decimal=options.decimal, header=options.header))
    columns, dim = table.columns, len(data.points[0])
    if table.names and data.names:
        present = {name.casefold() for name in table.names}
        if present & {name.casefold() for name in data.names}:
            columns = [table.find(name) for name in data.names]
    if len(columns) != dim:
        raise InputError(
            f"{path} has {count(len(columns), 'column')}, "
            f"but the training points have {count(dim, 'coordinate')}."
        )
    return tuple(zip(*map(table.numbers, columns), strict=True))
