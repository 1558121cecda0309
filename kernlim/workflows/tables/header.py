"""Account for the records above the data: titles, the header, its units. The rest is data."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kernlim.core.errors import InputError, shorten
from kernlim.workflows.tables.cells import Kind, kind_of
from kernlim.workflows.tables.commented_header import commented_names
from kernlim.workflows.tables.numbered import is_count, is_numbered_header, may_be_column_numbers
from kernlim.workflows.tables.records import Record
from kernlim.workflows.tables.short_header import check_split_numbers, leaves_out_index
from kernlim.workflows.tables.top import Top, is_prose
from kernlim.workflows.tables.units import bare_unit


@dataclass(frozen=True)
class Header:
    """The data start on the line `start`. `names` and `units` go by position, and may be empty."""

    start: int
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    lines: Sequence[int] = ()


def find_header(top: Top) -> Header:
    candidates = [record for record in top.above if top.may_name_columns(record)]
    if top.is_spaced and any(map(is_prose, candidates)):
        plain = [record for record in candidates if not is_prose(record)]
        has_other_names = any(not _is_surely_units(top, record) for record in plain)
        if has_other_names or commented_names(top, top.body[0].line):
            candidates = plain
    header = _among(top, candidates) if candidates else None
    if header is None:
        return _without_plain_names(top)
    if top.options.header is False:
        raise top.error(
            candidates[-1],
            "holds names and cannot be data. Drop {no_header} or, if it is a title, start it "
            "with #.",
        )
    return header


def _among(top: Top, candidates: list[Record]) -> Header | None:
    """The lowest candidate, unless it holds units. None if that is a title after all."""
    record = candidates[-1]
    if holders := list(filter(top.holds_expected, candidates)):
        record = max(reversed(holders), key=lambda each: top.shape.kinds(each).count(Kind.NAME))
    elif len(candidates) > 1 and (top.holds_units(record) or _is_like_failed_row(top, record)):
        record = candidates[-2]
    elif _is_surely_units(top, record) and (commented := commented_names(top, record.line)):
        return _with_lines_below(top, *commented)
    names = _names(top, record)
    if names is None:
        return None
    levels = [each for each in candidates if not (top.is_spaced and is_prose(each))]
    upper = next((each for each in levels if each.last_line == record.line - 1), None)
    first = record
    if upper:
        _check_named_levels(top, upper, record)
    if upper and not top.is_short(record) and _needs_upper_level(names, upper):
        names = [" ".join(pair).strip() for pair in zip(upper.cells, names, strict=False)]
        first = upper
    for title in top.above:
        if title.line < first.line:
            _check_title(top, title, first)
    header = _with_lines_below(top, record, names, is_stacked=upper is not None)
    return replace(header, lines=[*range(first.line, record.line), *header.lines])


def _is_surely_units(top: Top, record: Record) -> bool:
    """Different single letters, such as t, h and m, may as well be names."""
    letters = {cell for cell in record.cells if len(cell) == 1 and cell.isalpha()}
    return top.holds_units(record) and len(letters) < len(record.cells)


def _is_like_failed_row(top: Top, record: Record) -> bool:
    """Whether it has only one word where several numbers belong, or after a row's name."""
    numeric = top.shape.numeric
    words = {record.cell(j) for j in numeric} - {""}
    is_telling = len(numeric) > 1 or top.shape.starts_with_text
    return is_telling and len(words) == 1 and not top.is_short(record)


def _needs_upper_level(names: list[str], upper: Record) -> bool:
    """The levels of pandas' MultiIndex may name the columns only together."""
    filled = list(filter(None, names))
    has_gaps = any(above and not name for above, name in zip(upper.cells, names, strict=False))
    return upper.extent == len(names) and (has_gaps or len(set(filled)) < len(filled))


def _check_named_levels(top: Top, upper: Record, lower: Record) -> None:
    """Text above a column that counts may name it, or be a title or the name of a level."""
    groups = upper.cells[1 : upper.extent]
    is_grouped = all(groups) and len(set(groups)) < len(groups)
    has_corner = upper.cells[0] and upper.cells[0] not in groups and upper.extent == lower.extent
    labels = [row.cells[0] for row in top.body]
    # A MultiIndex leaves the lower level of a plain column empty, and fills it above its index.
    is_doubtful = has_corner and is_grouped == bool(lower.cells[0])
    if is_doubtful and is_count(labels) and not top.options.columns:
        raise InputError(
            f"{top.shape.grid.place(upper, 0)} is {shorten(upper.lead)}, above what looks like row "
            f"numbers. Name the columns to use with {top.options.choosing_flags}."
        )


def _names(top: Top, record: Record) -> list[str] | None:
    """A name for each position, or None if the record is a title."""
    names, width = top.names_in(record.cells), top.shape.width
    if top.is_short(record):
        return ["", *names] if leaves_out_index(top, record) else None
    is_text = top.shape.grid.separator is not None
    if is_text and len(names) > max(width, *(len(row.cells) for row in top.body)):
        # Otherwise it is a header whose last columns the rows lack, which is their fault.
        has_phrases = top.is_spaced or any(" " in name for name in names)
        if (top.is_spaced and is_prose(record)) or (has_phrases and len(names) > width + 1):
            return None
    return names + [""] * (width - len(names))


def _check_title(top: Top, title: Record, header: Record) -> None:
    shape = top.shape
    kinds = shape.kinds(title)
    starts_as_row = kinds[0] is Kind.NUMBER and not top.is_spaced
    if Kind.NUMBER not in kinds or not shape.spans(title):
        return
    if Kind.NAME in kinds and not starts_as_row:
        return
    if not (shape.starts_with_text and kind_of(title.lead) is Kind.NAME):
        position = shape.numeric[kinds.index(Kind.NUMBER)]
        raise InputError(
            f"{shape.grid.place(title, position)} is {shorten(title.cell(position))}, like data, "
            f"but line {header.line} below it is like a header. Mend one of them, or start a "
            "remark with # and a space."
        )


def _with_lines_below(
    top: Top, record: Record, names: list[str], is_stacked: bool = False
) -> Header:
    """Units and a subtitle may follow the names. Whatever else does is the first row."""
    units: list[str] = []
    lines = list(range(record.line, record.last_line + 1))
    for below in (each for each in top.above if each.line > record.line):
        # pandas gives the index's name a line of its own, below several levels or in print.
        is_under_no_name = not any(names[: below.extent]) and kind_of(below.lead) is Kind.NAME
        if is_under_no_name and (is_stacked or top.is_spaced):
            lines.append(below.line)
        elif top.holds_units(below):
            shift = len(names) - len(below.cells) if top.is_spaced else 0
            units = units or [""] * shift + list(map(bare_unit, below.cells))
            lines.append(below.line)
        elif not top.is_subtitle(below):
            return Header(below.line, names, units, lines)
    return Header(top.body[0].line, names, units, lines)


def _without_plain_names(top: Top) -> Header:
    """The first row may still be a header of numbers, or a comment above it hold the names."""
    titles = list(itertools.takewhile(top.is_title, top.above))
    first, *below = [*top.above[len(titles) :], *top.body]
    is_asked = top.options.header
    if is_asked is False:
        return Header(first.line)
    if titles and not is_asked:
        check_split_numbers(top, titles[-1])
    is_doubtful = may_be_column_numbers(top.shape, first, below) or (
        top.options.is_of_points and top.holds_expected(first)
    )
    if (commented := commented_names(top, first.line)) and not (is_asked and is_doubtful):
        if is_asked:
            raise top.error(
                commented[0],
                f"has a name for each column, and {{header}} would take line {first.line} as names "
                "too. Drop the option, or the remark.",
            )
        return _with_lines_below(top, *commented)
    if is_asked or is_numbered_header(top.shape, first, below):
        if not below:
            raise top.error(first, "is the header, and no rows of numbers follow it.")
        index = [""] * (below[0].extent - len(first.cells)) if top.shape.grid.separator else []
        return Header(below[0].line, top.names_in([*index, *first.cells]), lines=[first.line])
    if is_doubtful:
        raise top.error(
            first,
            "could be data, or numbers that name the columns, as pandas writes them. Give "
            "{no_header} or {header}.",
        )
    return Header(first.line)
