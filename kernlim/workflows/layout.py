"""Find the header and the data among a file's rows. What could be data is never skipped."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from kernlim.core.data import count
from kernlim.core.errors import InputError, shorten
from kernlim.workflows.cells import NUMERIC, Row, check_length

_MISSING = re.compile(r"[-+]?(?:nan|inf|infinity|na|n/a|null|none|#\S+[!?]|#n/a)", re.I)
_MISTYPED = re.compile(r"[-+−.<>~≈]*[0-9](?:\S*|[-+.,0-9\s]*)")
_WORD = re.compile(r"[^\W\d]{2}")
_TOTAL = re.compile(r"(?:grand |sub)?totals?\b|sum(?:me)?\b|gesamt|mean\b|average\b|all$", re.I)


@dataclass(frozen=True)
class Layout:
    """`columns` are the positions of the cells to read, and `names` theirs, if there are any."""

    rows: list[Row]
    columns: list[int]
    names: list[str] | None


def _numbers(row: Row) -> int:
    return sum(1 for cell in row.cells if NUMERIC.fullmatch(cell) or _MISSING.fullmatch(cell))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _extent(row: Row) -> int:
    return max(j for j, cell in enumerate(row.cells) if cell) + 1


def find_layout(path: Path, rows: list[Row], header: bool | None) -> Layout:
    content = [row for row in rows if not row.comment]
    shapes = Counter((_extent(r), _filled(r), _numbers(r)) for r in content[:1000] if _numbers(r))
    if not shapes:
        raise InputError(f"{path} has no rows of numbers.")
    # Of equally common shapes the one with most numbers is the data's, and a title's is not.
    width, filled, numbers = max(shapes, key=lambda shape: (shapes[shape], shape[2]))

    def could_be_data(row: Row) -> bool:
        if not _numbers(row):
            return any(map(_MISTYPED.fullmatch, row.cells))
        if not any(_WORD.search(c) and not _MISSING.fullmatch(c) for c in row.cells):
            return True
        least = 1 if NUMERIC.fullmatch(row.cells[0]) else max(1, numbers - 1)
        return _filled(row) == filled and _numbers(row) >= least

    start = next(
        i for i, row in enumerate(content) if could_be_data(row) or _numbers(row) >= numbers
    )
    above, body = content[:start], content[start:]
    only_titles = all(_filled(row) == 1 < filled for row in above)
    if header is None and only_titles and len(body) > 1:
        header = _has_numbered_header(path, body) or None
    if header and only_titles:
        above, body = body[:1], body[1:]
    if not body:
        raise InputError(f"{path} has no rows of numbers below its header.")
    check_length(path, len(body))
    head = _find_header(path, above, [r for r in rows[:1000] if r.line < body[0].line], filled)
    width = max(width, _extent(head)) if head else width
    for row in body:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                f"{path}, line {row.line} has {count(_extent(row), 'cell')}, but the table has "
                f"{count(width, 'column')}. Mend the row, or start a remark with #."
            )
    names = None
    if head is not None and _extent(head) < width and not head.set_off:
        if all(row.cells[0].isdigit() for row in body):
            raise InputError(
                f"{path}, line {head.line} could be a title, or a header that leaves out a first "
                "column of row numbers. Start a title with #, or begin the header with id."
            )
    elif head is not None:
        # R and pandas' plain text leave the index column out of the header.
        names = [""] * (width - _extent(head)) + head.cells[: _extent(head)]
    if names is None and above and 1 < _filled(above[-1]) < filled and not _numbers(above[-1]):
        _refuse_split_numbers(path, above[-1], body, width)
    columns = [j for j in range(width) if (names and names[j]) or any(r.cells[j] for r in body)]
    if names and names[columns[0]].lower() in ("", "unnamed: 0"):
        _check_index(path, body, columns.pop(0))
    return Layout(body, columns, names and [names[j] for j in columns])


def _refuse_split_numbers(path: Path, title: Row, body: list[Row], width: int) -> None:
    """A decimal comma or a space between thousands leaves a column of bare digits."""
    if any(all(row.cells[j].lstrip("-").isdigit() for row in body) for j in range(width)):
        raise InputError(
            f"{path}, line {title.line} could be a title, or a header above numbers that the "
            f"separator splits into {width} cells. Start a title with #, or quote the numbers."
        )


def _has_numbered_header(path: Path, body: list[Row]) -> bool:
    """pandas names columns 0, 1, 2, … when they have no names."""
    first = body[0].cells
    indexed = first[0] == ""
    if first[indexed:] != [str(j) for j in range(len(first) - indexed)] or len(first) < 2:
        return False
    whole = {j for row in body[1:] for j, c in enumerate(row.cells) if c.lstrip("-").isdigit()}
    # A first row 0,1 is common in data, and a longer one is not.
    if indexed or len(whole) >= (1 if len(first) == 2 else len(first)):
        return indexed
    raise InputError(
        f"{path}, line {body[0].line} could be data, or the numbers of the columns as pandas "
        "writes them. Give --no-header or --header."
    )


def _find_header(path: Path, above: list[Row], all_above: list[Row], filled: int) -> Row | None:
    """The first of the full-width text rows just above the data; a row of units may follow it."""
    named = [row for row in above if _filled(row) >= max(filled - 1, min(filled, 2))]
    if named and _filled(named[-1]) > filled and _extent(named[-1]) > filled + 1:
        return None  # A title, or names with spaces in them.
    if named:
        units = all(re.fullmatch(r"[(\[].*[)\]]|-?", cell) for cell in named[-1].cells)
        return named[-2] if units and len(named) > 1 else named[-1]
    # NumPy writes the header as a comment, and people name a column of row numbers #.
    last = all_above[-1] if all_above else None
    if last and last.comment and not _numbers(last):
        return last if filled in (_filled(last), _extent(last)) else None
    return None


def _check_index(path: Path, body: list[Row], column: int) -> None:
    seen = set()
    for row in body:
        label = row.cells[column]
        where = f"{path}, line {row.line}, column {column + 1} is {shorten(label)}"
        if _TOTAL.match(label):
            raise InputError(f"{where}, which looks like a row of totals. Remove that row.")
        if not label or label in seen or (NUMERIC.fullmatch(label) and not label.isdigit()):
            raise InputError(
                f"{where}, so the column without a name is not an index. Give it a name."
            )
        seen.add(label)
