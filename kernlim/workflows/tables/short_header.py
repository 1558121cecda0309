"""A line of names with fewer cells than the rows: a header without the index, or a title."""

import itertools
import re

from kernlim.core.errors import count
from kernlim.workflows.tables.cells import WHOLE, Kind, kind_of
from kernlim.workflows.tables.numbered import is_count
from kernlim.workflows.tables.records import Record
from kernlim.workflows.tables.top import Top, is_prose

# What follows each separator inside a number, as in 0,5 and 1 234.
_SECOND_HALVES = {
    ",": re.compile(r"[0-9]+|[0-9]{3}\.[0-9]*"),
    " ": re.compile(r"[0-9]{3}(?:[.,][0-9]*)?"),
}


def leaves_out_index(top: Top, record: Record) -> bool:
    """R and pandas' print have no name above the index. But a title may be as long."""
    if len(record.cells) != top.shape.width - 1:
        return False
    if top.options.header is not None:
        return top.options.header
    # R quotes its names, and pandas indents them.
    is_set_off = record.opening in '" '
    labels = [row.cells[0] for row in top.body]
    counts_from_one = labels[0] == "1" and is_count(labels)
    if not (is_set_off or (counts_from_one and top.is_spaced)):
        check_split_numbers(top, record)
    if top.shape.starts_with_text:
        return not is_prose(record)
    if not all(map(str.isdecimal, labels)):
        return False
    if is_prose(record) or not (is_set_off or counts_from_one):
        raise top.error(
            record,
            "could be a title, or a header that leaves out a first column of row numbers. Start a "
            "title with #, or give {header}.",
        )
    return True


def check_split_numbers(top: Top, record: Record) -> None:
    """Refuse names above rows that are longer because the separator may have split numbers."""
    cells, width = record.cells, top.shape.width
    is_names = all(kind_of(cell) is Kind.NAME for cell in cells)
    is_plausible = 2 * len(cells) >= width and (len(cells) > 1 or top.holds_expected(record))
    if top.is_short(record) and is_names and is_plausible and _may_split_numbers(top):
        raise top.error(
            record,
            "could be a title, or a header above numbers that the separator splits into "
            f"{count(width, 'cell')}. Start a title with #, or quote the numbers; if the first "
            "column is an index, give {header}.",
        )


def _may_split_numbers(top: Top) -> bool:
    half = _SECOND_HALVES.get(top.shape.grid.separator or "")
    return half is not None and any(
        all(WHOLE.fullmatch(row.cell(left)) and half.fullmatch(row.cell(right)) for row in top.body)
        for left, right in itertools.pairwise(range(top.shape.width))
    )
