"""What was read from a file, for a result to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self

from kernlim.core.errors import count, printable
from kernlim.workflows.tables.numbers import Body
from kernlim.workflows.tables.table import Column

_MOST_LISTED = 12


@dataclass(frozen=True)
class Account:
    """Every line up to the last filled one is a row's, the header's, or in `skipped_lines`.

    `by_position` says that the coordinates were matched to another file's by their order.
    `target` is a list if there are several. `row_columns` has the columns of each keyword that
    takes a value for each row.
    """

    file: str
    format: str
    sheet: str | None
    rows: int
    coordinates: list[str]
    target: str | list[str] | None
    unused_columns: list[str]
    header_lines: list[int]
    skipped_lines: list[int]
    by_position: bool = False
    row_columns: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        body: Body,
        coordinates: Sequence[Column],
        targets: Sequence[Column] = (),
        roles: Mapping[Column, str] | None = None,
        by_position: bool = False,
    ) -> Self:
        table, used = body.table, {*coordinates, *targets, *(roles or ())}
        titles = [column.title for column in targets]
        row_columns: dict[str, list[str]] = {}
        for column, keyword in (roles or {}).items():
            row_columns.setdefault(keyword, []).append(column.title)
        between: list[int] = []
        reached = 0
        for row in body.rows:
            between += range(reached + 1, row.line)
            reached = row.last_line
        between += range(reached + 1, table.last_line + 1)
        header_lines = set(table.header_lines)
        return cls(
            PurePath(table.file).name,
            table.format,
            table.sheet,
            len(body.rows),
            [column.title for column in coordinates],
            titles[0] if len(titles) == 1 else titles or None,
            [column.title for column in table.columns if column not in used],
            sorted(header_lines),
            [line for line in between if line not in header_lines],
            by_position,
            row_columns,
        )

    def __str__(self) -> str:
        """One line that is safe on a terminal. Long lists are cut."""
        source = self.file if self.sheet is None else f"{self.file}, sheet {self.sheet}"
        noun = "coordinate" if len(self.coordinates) == 1 else "coordinates"
        parts = [f"{source}: {count(self.rows, 'row')}", f"{noun} {_listed(self.coordinates)}"]
        if self.by_position:
            parts[-1] += " (by position)"
        if isinstance(self.target, list):
            parts.append(f"targets {_listed(self.target)}")
        elif self.target is not None:
            parts.append(f"target {self.target}")
        for keyword, titles in self.row_columns.items():
            parts.append(f"{keyword.replace('_', ' ')} from {_listed(titles)}")
        if self.unused_columns:
            parts.append(f"not used: {_listed(self.unused_columns)}")
        if self.skipped_lines:
            noun = "line" if len(self.skipped_lines) == 1 else "lines"
            parts.append(f"skipped {noun} {_listed(_runs(self.skipped_lines))}")
        else:
            parts.append("no line skipped")
        return printable("; ".join(parts))


def _listed(items: Sequence[str]) -> str:
    if len(items) <= _MOST_LISTED:
        return ", ".join(items)
    return f"{', '.join(items[: _MOST_LISTED - 1])}, …, {items[-1]} ({len(items):,} in all)"


def _runs(lines: Sequence[int]) -> list[str]:
    """
    >>> _runs([1, 2, 3, 7])
    ['1-3', '7']
    """
    runs: list[list[int]] = []
    for line in lines:
        if runs and runs[-1][1] == line - 1:
            runs[-1][1] = line
        else:
            runs.append([line, line])
    return [str(first) if first == last else f"{first}-{last}" for first, last in runs]
