"""A workbook's sheet as records, whose cells keep their types."""

import datetime
import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kernlim.core.errors import InputError, printable, shorten, suggest
from kernlim.workflows.tables.cells import NUMERIC, StoredNumber, Unreadable
from kernlim.workflows.tables.records import Grid, Record
from kernlim.workflows.tables.table import TableOptions

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

    from kernlim.workflows.tables.markup import Markup

# A zip archive, and the compound file of .xls.
SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")

_UNCOMPUTED = Unreadable("a formula with no stored value (open the workbook and save it)")


def sheet_grid(file: str, data: bytes, options: TableOptions) -> Grid:
    """The sheet that the options name, or else the only one that holds numbers."""
    import zlib
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile

    from python_calamine import CalamineError

    try:
        grids = _grids(file, data, options.sheet)
    except (CalamineError, BadZipFile, ParseError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file} cannot be read as a workbook: {shorten(error, 100)}.") from None
    if len(grids) > 1:
        grids = [grid for grid in grids if any(map(_may_be_row, grid.records()))] or grids[:1]
    if len(grids) > 1:
        titles = printable(", ".join(str(grid.sheet) for grid in grids))
        raise InputError(
            f"{file} has the sheets {titles}; choose one with {options.flag('sheet')}."
        )
    if not grids:
        raise InputError(f"{file} has no rows of numbers.")
    return grids[0]


def _may_be_row(record: Record) -> bool:
    return any(isinstance(cell, Unreadable) or NUMERIC.fullmatch(cell) for cell in record.cells)


def _grids(file: str, data: bytes, wanted: str | None) -> list[Grid]:
    from python_calamine import CalamineWorkbook

    from kernlim.workflows.tables.markup import Archive

    archive = Archive(file, data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    titles = book.sheet_names
    if wanted is not None:
        titles = [title for title in titles if title.casefold() == wanted.casefold()]
        if not titles:
            hint = suggest(wanted, book.sheet_names)
            raise InputError(f"{file} has no sheet {shorten(wanted)}. {hint}")
    grids = []
    for title in titles:
        markup = archive.markup(title)
        holder = book
        if markup.is_vast:
            holder = CalamineWorkbook.from_filelike(io.BytesIO(archive.without_blanks(title)))
        sheet = holder.get_sheet_by_name(title, load_merged_cells=False)
        records = list(_records(sheet, markup))
        grids.append(
            Grid(
                file,
                None,
                partial(iter, records),
                sum(not record.is_marked for record in records),
                records[-1].line if records else 0,
                title,
                markup.hidden_columns,
                markup.hidden_lines,
            )
        )
    return grids


def _records(sheet: "CalamineSheet", markup: "Markup") -> Iterator[Record]:
    top, left = sheet.start or (0, 0)
    rows: dict[int, Sequence[object]] = dict(
        enumerate(sheet.to_python(preserve_errors=True), top + 1)
    )
    for line in sorted(rows.keys() | markup.uncomputed.keys()):
        values = rows.pop(line, [])
        cells = [""] * left + ["" if value == "" else _cell(value) for value in values]
        for position in markup.uncomputed.get(line, ()):
            cells += [""] * (position + 1 - len(cells))
            cells[position] = _UNCOMPUTED
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Record(line, line, cells)


def _cell(value: object) -> str:
    if type(value) in (float, int):
        # The shortest decimal of a float is what was typed into the cell.
        return StoredNumber(repr(value).removesuffix(".0"))
    if isinstance(value, str | bool):
        return str(value).strip()
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return Unreadable(f"the date or time {value}")
    return Unreadable(f"the error {printable(getattr(value, 'value', ''))}")
