"""NumPy writes the names as a comment, and people name a column of row numbers #."""

from kernlim.workflows.tables.cells import Kind, kind_of
from kernlim.workflows.tables.numbered import is_count
from kernlim.workflows.tables.records import Record
from kernlim.workflows.tables.shape import unmarked
from kernlim.workflows.tables.top import Top
from kernlim.workflows.tables.units import is_unit


def commented_names(top: Top, line: int) -> tuple[Record, list[str]] | None:
    """The remark just above this line that has a name for each column, and those names."""
    titles = [each.line for each in top.above if each.line < line and not top.holds_units(each)]
    remarks = [each for each in top.remarks if max(titles, default=0) < each.line < line]
    worded = [(record, names) for record in remarks if (names := remark_names(top, record))]
    found = None
    for record, names in reversed(worded):
        has_numbers = any(kind_of(name) in (Kind.NUMBER, Kind.DAMAGED) for name in names)
        if len(names) == top.shape.width and not has_numbers:
            found = record, names
            if not all(map(is_unit, names)):
                break
        elif top.is_spaced or top.shape.width == 1:
            break  # A remark further up might have the right number of words by chance.
    if top.is_spaced and not found:
        for record, names in worded:
            _check_index(top, record, names)
    return found


def remark_names(top: Top, record: Record) -> list[str]:
    """The remark's cells, if any is a word, and they are no phrase."""
    cells = [unmarked(cell) if cell == record.lead else cell for cell in record.cells]
    names = top.names_in(list(filter(None, cells)) if top.is_spaced else cells)
    return names if Kind.NAME in map(kind_of, names) and not top.is_phrase(record) else []


def _check_index(top: Top, record: Record, names: list[str]) -> None:
    """Between spaces, the # of "# x y" may name a column of row numbers."""
    is_words = not unmarked(record.lead) and all(len(name) > 1 for name in names)
    is_names = all(kind_of(name) is Kind.NAME for name in names) and not is_words
    lacks_one = len(names) == top.shape.width - 1 > 1 and top.options.header is not False
    if is_names and lacks_one and is_count([row.cells[0] for row in top.body]):
        raise top.error(
            record,
            "could be a remark, or a header that leaves out a first column of row numbers. Begin "
            "the header with id, or give {no_header}.",
        )
