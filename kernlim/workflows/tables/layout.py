"""Make a table of records. Each below the header is a row, a remark, or a fault with its place."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kernlim.core.errors import InputError, count, shorten
from kernlim.workflows.tables.cells import NUMERIC, quoted
from kernlim.workflows.tables.commented_header import remark_names
from kernlim.workflows.tables.header import Header, find_header
from kernlim.workflows.tables.records import COMMENT_MARKS, Grid, Record, sample_of
from kernlim.workflows.tables.shape import Shape, find_shape
from kernlim.workflows.tables.suspects import TOTAL
from kernlim.workflows.tables.table import Column, Row, Table, TableOptions
from kernlim.workflows.tables.top import Top
from kernlim.workflows.tables.units import bare_unit

# What pandas and R's readr call the index when they read it back as a column.
_INDEX_NAME = re.compile(r"|unnamed: 0|#", re.I)
_MOST_NAMINGS = 8


def lay_out(grid: Grid, options: TableOptions, expected: Sequence[str]) -> Table:
    """The table in `grid`, whose header is likely to hold the `expected` names."""
    sample = sample_of(grid.records())
    shape = find_shape(grid, sample)
    top = Top(shape, sample, options, expected)
    header = find_header(top)
    width = max(shape.width, len(header.names))
    names, units = (each + [""] * (width - len(each)) for each in (header.names, header.units))
    positions = [j for j in range(width) if names[j] or j in shape.used]
    index = _index_positions(positions, names) if header.names else []
    columns = [
        Column(j, names[j], units[j], j in grid.hidden_columns) for j in positions[len(index) :]
    ]
    above = [record for record in sample if record.line < header.start]
    for record in above:
        _check_skipped(shape, record)
    unused = sorted(set(range(width)) - set(positions))
    return Table(
        grid.file,
        grid.format,
        options,
        columns,
        size=grid.size - sum(not record.is_marked for record in above),
        rows=partial(_rows, shape, header, width, unused, index),
        last_line=grid.last_line,
        header_lines=header.lines,
        preamble="\n".join(" ".join(record.cells) for record in above),
        sheet=grid.sheet,
        namings=_namings(top, above, columns, width),
    )


def _namings(
    top: Top, above: list[Record], columns: list[Column], width: int
) -> list[list[Column]]:
    """The columns as each full line above the data names them, with the next line for units."""
    lines = []
    for record in above[-_MOST_NAMINGS:]:
        is_remark = top.shape.is_remark(record)
        names = remark_names(top, record) if is_remark else top.names_in(record.cells)
        if len(names) == width and not top.is_phrase(record):
            lines.append(names)
    return [
        [
            replace(column, name=names[column.position], unit=bare_unit(below[column.position]))
            for column in columns
        ]
        for names, below in itertools.pairwise([*lines, [""] * width])
    ]


def _index_positions(positions: list[int], names: list[str]) -> list[int]:
    """The first columns, as far as they have no name."""
    index = positions[:1] if _INDEX_NAME.fullmatch(names[positions[0]]) else []
    while index and len(index) < len(positions) and not names[positions[len(index)]]:
        index.append(positions[len(index)])
    return index[: len(positions) - 1]


def _rows(
    shape: Shape, header: Header, width: int, unused: list[int], index: list[int]
) -> Iterator[Row]:
    grid = shape.grid
    labels: set[tuple[str, ...]] = set()
    for record in grid.records():
        if record.line < header.start:
            continue
        cells = record.cells
        if (not cells[0] or cells[0].startswith(COMMENT_MARKS)) and shape.is_remark(record):
            _check_skipped(shape, record)
            continue
        if grid.separator is None:
            cells = cells + [""] * (width - len(cells))
            if record.line in grid.hidden_lines:
                raise InputError(
                    f"{grid.file}, line {record.line} is hidden, so it may not be meant as data. "
                    "Show the row, or delete it."
                )
        if len(cells) != width or unused:
            _check_cells(grid, record, cells, width, unused)
        if index:
            _check_index(grid, record, index, labels)
        yield Row(record.line, record.last_line, cells)


def _check_skipped(shape: Shape, record: Record) -> None:
    """A quote in a remark or a header must not swallow rows."""
    for position, cell in enumerate(record.cells if shape.grid.separator else ()):
        for line in cell.split("\n")[1:]:
            cells = [each.strip() for each in line.split(shape.grid.separator)]
            if len(cells) > 1 and shape.is_complete(record._replace(cells=cells)):
                raise InputError(
                    f"{shape.grid.place(record, position)} opens a quote that takes in the row "
                    f"{shorten(line)}. Close it, or remove it."
                )


def _check_cells(
    grid: Grid, record: Record, cells: list[str], width: int, unused: list[int]
) -> None:
    if len(cells) < width:
        raise InputError(
            f"{grid.file}, line {record.line} has {count(len(cells), 'cell')}, but the table has "
            f"{count(width, 'column')}, so column {len(cells) + 1} is missing. Mend the row, or "
            "start a remark with # and a space."
        )
    for position in (*unused, *range(width, len(cells))):
        if cell := cells[position]:
            what = quoted(cell)
            if position < width or grid.separator is None:
                raise InputError(
                    f"{grid.place(record, position)} is {what}, in a column that has no name and "
                    "is mostly empty. Clear the cell, or name the column."
                )
            raise InputError(
                f"{grid.file}, line {record.line} has {count(record.extent, 'cell')}, but the "
                f"table has {count(width, 'column')}; column {position + 1} is {what}. Mend the "
                "row, or start a remark with # and a space."
            )


def _check_index(grid: Grid, record: Record, index: list[int], seen: set[tuple[str, ...]]) -> None:
    """Columns without a name are left out only if they name each row once."""
    labels = tuple(record.cell(position) for position in index)
    # A sheet merges the cells of an outer level, so there only the innermost is always filled.
    is_repeated = labels in seen and all(labels)
    seen.add(labels)
    for position, label in zip(index, labels, strict=True):
        if TOTAL.match(label):
            cause = "which looks like a row of totals. Remove that row."
        elif is_repeated or not labels[-1] or (NUMERIC.fullmatch(label) and not label.isdigit()):
            cause = "so the column without a name is not an index. Give it a name."
        else:
            continue
        raise InputError(f"{grid.place(record, position)} is {shorten(label)}, {cause}")
