"""GSLIB's format (Geo-EAS): a title, the number of variables, a line for each name, the rows."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial

from flint import fmpq

from kernlim.core.errors import InputError, count
from kernlim.workflows.tables.cells import NUMERIC
from kernlim.workflows.tables.records import COMMENT_MARKS
from kernlim.workflows.tables.source import count_unmarked_lines, last_filled_line, lines_of
from kernlim.workflows.tables.table import Column, Row, Table, TableOptions, folded

# After the count there may be a grid's sizes, or a remark.
_COUNT = re.compile(r"\s*([1-9][0-9]{0,4})(?:\s.*)?\s*")
_WORD = re.compile(r"[^\s,]+")
_HUGE = fmpq(10**21)
_CODES = [
    *(fmpq(-code) for code in (99, 999, 9999, 99999, 999999, 9966699)),
    *(fmpq(-hundredths, 100) for hundredths in (99925, 99990, 99999, 999999)),
]


def is_missing_code(number: fmpq) -> bool:
    """The format has no empty cells. Its programs write these, or pass their limit of ±1e21."""
    return bool(number >= _HUGE or (number <= -99 and (number <= -_HUGE or number in _CODES)))


def variable_names(text: str, expected: Sequence[str]) -> list[str] | None:
    """The names, if the text starts as such a file does, and not as a plain table."""
    lines = lines_of(text)
    title, second = next(lines, "").split(), next(lines, "")
    declared = _COUNT.fullmatch(second)
    if not declared or (len(title) > 1 and all(map(NUMERIC.fullmatch, title))):
        return None
    names = [" ".join(line.split()) for line in itertools.islice(lines, int(declared[1]))]
    first_row = next((line for line in lines if not line.isspace()), "")
    if not all(names) or any(map(_starts_as_row, names)) or not _starts_as_row(first_row):
        return None
    # A plain table's first row may pass for the count, and remarks or faulty rows for the names.
    width = len(_WORD.findall(first_row))
    if len(second.split()) == width > 1:
        is_gslib = width == len(names) and not any(n.startswith(COMMENT_MARKS) for n in names)
    else:
        is_gslib = width > 1 or len(title) > 1 or folded(names[0]) in map(folded, expected)
    return names if is_gslib else None


def _starts_as_row(line: str) -> bool:
    words = _WORD.findall(line)
    return bool(words) and all(map(NUMERIC.fullmatch, words[:2]))


def read_gslib(file: str, text: str, names: list[str], options: TableOptions) -> Table:
    start = len(names) + 3
    return Table(
        file,
        "GSLIB",
        options,
        [Column(position, name) for position, name in enumerate(names)],
        size=count_unmarked_lines(text) - (start - 1),
        rows=partial(_rows, file, text, start, len(names)),
        last_line=last_filled_line(text),
        header_lines=range(2, start),
    )


def _rows(file: str, text: str, start: int, width: int) -> Iterator[Row]:
    for number, line in itertools.islice(enumerate(lines_of(text), 1), start - 1, None):
        # Fortran's free format also takes commas, between which a value may be left out.
        cells = re.split(r"\s*,\s*|\s+", line.strip()) if "," in line else line.split()
        if not cells or cells[0] == "#":
            continue
        if len(cells) != width:
            raise InputError(
                f"{file}, line {number} has {count(len(cells), 'cell')}, but line 2 declares "
                f"{count(width, 'variable')}. Mend the row at column {min(len(cells), width) + 1}."
            )
        yield Row(number, number, cells)
