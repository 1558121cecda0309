"""Text as records, by one CSV reader over all of it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from kernlim.core.errors import InputError
from kernlim.workflows.tables.cells import NUMERIC
from kernlim.workflows.tables.records import Grid, Record, sample_of
from kernlim.workflows.tables.source import count_unmarked_lines, last_filled_line, lines_of

# In order of preference, where two fit equally well.
_SEPARATORS = "\t;,| "
_FIT_OF_A_TITLE = 2
_HEAD_LINES = 2000
_HEAD_CHARACTERS = 200_000
# A cell that the right separator would have split.
_JOINED = re.compile(r'[0-9"][\t;| ]+[-+.0-9"]|[0-9],$|",|,"')
# Between tabs, a space may be part of a name, or of a number such as 1 234,5.
_SPACE_IN_CELL = re.compile(r"[^\W\d] +\S|(?<![^\t])[-+−]?[1-9][0-9]{0,2} [0-9]{3}\b")
# White space other than a space, unless it stands between thousands.
_OTHER_SPACE = re.compile(r"[\t\v\f\u2000-\u200a\u3000]|[\u00a0\u202f](?![0-9]{3}(?![0-9]))")
_OPEN_QUOTE = re.compile(r'[\t;,| ]"(?:[^"]|"")*$')
_PLAIN_COMMENT = re.compile(r"[ \t]*(?:#+|%+|//+)\s")


def text_grid(file: str, text: str, decimal: str | None) -> Grid:
    head = _head(text)
    fits = {separator: _fit(file, head, separator) for separator in _SEPARATORS}
    if decimal == "comma" and head and not any('",' in line or ',"' in line for line in head):
        # Unquoted, a comma cannot be both the decimal mark and the separator.
        has_others = any(
            fit > _FIT_OF_A_TITLE for separator, fit in fits.items() if separator != ","
        )
        is_one_column = NUMERIC.fullmatch(head[-1].strip()) and head[-1].count(",") <= 1
        if has_others or is_one_column:
            del fits[","]
    separator = max(fits, key=fits.__getitem__)
    records = partial(_records, file, text, separator)
    size = count_unmarked_lines(text)
    if any(line.count('"') % 2 for line in head if not _PLAIN_COMMENT.match(line)):
        size = sum(not record.is_marked for record in records())
    return Grid(file, separator, records, size, last_filled_line(text))


def _head(text: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    head: list[str] = []
    length = 0
    for line in lines_of(text):
        if not line.isspace() and not _PLAIN_COMMENT.match(line):
            head.append(line)
            length += len(line)
        if len(head) >= _HEAD_LINES or (len(head) >= 10 and length > _HEAD_CHARACTERS):
            break
    return head


def _fit(file: str, head: list[str], separator: str) -> int:
    """How many cells are numbers under this separator, less those that it splits badly.

    Only records of one length count, so the numbers in free text do not.
    """
    if separator == " " and any("\t" in line.strip() for line in head):
        head = [line for line in head if not _SPACE_IN_CELL.search(line)]
    text = "".join(head)
    if separator != " " and separator not in text:
        return 0
    scores: Counter[int] = Counter()
    records = sample_of(_records(file, text, separator, careful=False))
    worded: set[int] = set()
    lengths = Counter(len(record.cells) for record in records)
    for record in records:
        numbers = sum(1 for cell in record.cells if NUMERIC.fullmatch(cell))
        if separator == " " and lengths[len(record.cells)] == 1 and record.lead.istitle():
            scores[len(record.cells)] += bool(numbers)  # A title, unless there is nothing else.
        elif numbers and len(record.cells) > 1:
            joined = sum(1 for cell in record.cells if _JOINED.search(cell))
            scores[len(record.cells)] += 2 * (2 * numbers - joined)
        elif not numbers:
            worded.add(len(record.cells))
    # A header of the same length settles a tie.
    return max((score + (length in worded) for length, score in scores.items()), default=0)


def _records(file: str, text: str, separator: str, careful: bool = True) -> Iterator[Record]:
    """The records that are not blank. Unless `careful`, faults in their quotes are let pass."""
    pending: list[str] = []

    def lines() -> Iterator[str]:
        # With a line after the last, a quote that is never closed always spans several.
        for line in itertools.chain(lines_of(text), ["\n"]):
            if separator == " ":
                line = _OTHER_SPACE.sub(" ", line).rstrip() + "\n"
            if '"' in line and not pending and _PLAIN_COMMENT.match(line):
                line = line.replace('"', "") if _OPEN_QUOTE.search(line) else line
            pending.append(line)
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            last_line = reader.line_num
            if len(pending) > 1 and careful:
                # A stray quote would otherwise swallow the rows below it.
                next(csv.reader(pending, reader.dialect, strict=True))
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Record(last_line - len(pending) + 1, last_line, cells, pending[0][0])
            pending.clear()
    except csv.Error:
        if careful:
            raise _quote_error(
                file, reader.line_num - len(pending) + 1, pending, separator
            ) from None


def _quote_error(file: str, line: int, lines: list[str], separator: str) -> InputError:
    if len(lines) == 1:
        return InputError(f"{file}, line {line} has a cell too long to be a table's.")
    column = len(next(csv.reader(lines[:1], delimiter=separator, skipinitialspace=True)))
    return InputError(
        f"{file}, line {line}, column {column} opens a quote that no cell's end closes. "
        "Close it, or remove it."
    )
