"""What a row of this table looks like, and so which marked lines are remarks."""

import re
from collections import Counter
from dataclasses import dataclass

from kernlim.core.errors import InputError, shorten
from kernlim.workflows.tables.cells import ERROR_VALUE, NUMERIC, VALUES, Kind, kind_of, quoted
from kernlim.workflows.tables.records import Grid, Record

_MARK = re.compile(r"(?:#+|%+|//+)(\s*)")


@dataclass(frozen=True)
class Shape:
    """Most rows fill the positions `used`, and have numbers at the positions `numeric`."""

    grid: Grid
    used: list[int]
    numeric: list[int]

    @property
    def width(self) -> int:
        return self.used[-1] + 1

    @property
    def starts_with_text(self) -> bool:
        return self.used[0] != self.numeric[0]

    def spans(self, record: Record) -> bool:
        """Whether the record has a place for every column, and ends with the table."""
        has_places = self.grid.separator is None or len(record.cells) >= self.width
        return has_places and (self.grid.separator != " " or record.extent == self.width)

    def kinds(self, record: Record) -> list[Kind]:
        """What the record has where the numbers belong."""
        return [kind_of(record.cell(position)) for position in self.numeric]

    def is_complete(self, record: Record) -> bool:
        return self.spans(record) and set(self.kinds(record)) == {Kind.NUMBER}

    def is_remark(self, record: Record) -> bool:
        """Whether the record starts with a comment mark, and cannot be a row."""
        if not record.is_marked or record.filled[0] > self.used[0]:
            return False
        if self.starts_with_text:
            return not self._is_named_row(record)
        return not self._is_damaged_row(record)

    def _is_named_row(self, record: Record) -> bool:
        """In a column of names, a mark may be part of one."""
        if _is_spaced(record.lead):
            if self.is_complete(record) and record.opening != '"':
                raise InputError(
                    f"{self.grid.place(record, record.filled[0])} is {shorten(record.lead)}, which "
                    "could be a name or a row put aside. Delete the row, or the space after the "
                    "mark."
                )
            return self.is_complete(record)
        # A gap, or a name with the separator in it, may have shifted the numbers.
        numbers = sum(1 for cell in record.cells if NUMERIC.fullmatch(cell))
        is_full = self.spans(record) and record.extent >= self.width
        return numbers >= max(1, len(self.numeric) - 1) or is_full or self._has_values(record)

    def _is_damaged_row(self, record: Record) -> bool:
        """In a column of numbers, a mark may start an error value, or other stray text."""
        lead = record.lead
        if not unmarked(lead):  # A rule, or a column too narrow for its number.
            return len(lead) > 2 and lead[0] == "#" and self._has_values(record)
        if ERROR_VALUE.fullmatch(lead):
            return not lead.islower() or len(self.used) == 1 or self._has_values(record)
        # In some languages an error is a bare word, such as #YOK.
        if lead[0] == "#" and lead[1:].isidentifier() and lead.isupper():
            return len(self.used) == 1 or self._has_values(record) or _repeats_lead(record)
        if _is_spaced(lead) or NUMERIC.fullmatch(unmarked(lead)) or self.grid.separator == " ":
            return False
        return self._has_values(record)

    def _has_values(self, record: Record) -> bool:
        kinds = {kind_of(record.cell(j)) for j in self.numeric if j > record.filled[0]}
        return self.spans(record) and bool({Kind.NUMBER, Kind.MISSING} & kinds)


def unmarked(cell: str) -> str:
    """The cell without a comment mark before it."""
    mark = _MARK.match(cell)
    return cell[mark.end() :] if mark else cell


def _is_spaced(lead: str) -> bool:
    """Whether the mark stands apart, as it does before a remark."""
    return not lead.lstrip("#%/")[:1].strip()


def _repeats_lead(record: Record) -> bool:
    return record.cells.count(record.lead) > 1


def _shows_shape(grid: Grid, record: Record) -> bool:
    """Every row's name may start with a mark."""
    if not record.is_marked:
        return True
    is_one_cell = grid.separator != " " or record.opening == '"'
    is_name = not _is_spaced(record.lead) and not NUMERIC.fullmatch(unmarked(record.lead))
    return is_one_cell and is_name and len(record.filled) > 2


def find_shape(grid: Grid, sample: list[Record]) -> Shape:
    """The shape of the records that hold most of the numbers."""
    with_numbers = [record for record in sample if any(map(NUMERIC.fullmatch, record.cells))]
    rows = [record for record in with_numbers if _shows_shape(grid, record)] or [
        record for record in with_numbers if not _is_spaced(record.lead) and len(record.filled) > 2
    ]
    if not rows:
        raise _no_numbers(grid, sample)
    weights: Counter[int] = Counter()
    for record in rows:
        weights[record.extent] += sum(1 for cell in record.cells if NUMERIC.fullmatch(cell))
    width = max(weights, key=lambda extent: (weights[extent], -extent))
    rows = [record for record in rows if record.extent == width]
    used, numeric = [], []
    for position in range(width):
        kinds = Counter(kind_of(record.cells[position]) for record in rows)
        if kinds[Kind.EMPTY] < len(rows):
            used.append(position)
        if kinds[Kind.NUMBER] >= max(1, kinds[Kind.NAME]):
            numeric.append(position)
    return Shape(grid, used, numeric or used)


def _no_numbers(grid: Grid, sample: list[Record]) -> InputError:
    for record in sample:
        for position, cell in enumerate(record.cells):
            if kind_of(cell) in VALUES and not record.is_marked:
                return InputError(
                    f"{grid.place(record, position)} is {quoted(cell)}, and the file has no rows "
                    "of numbers."
                )
    return InputError(f"{grid.file} has no rows of numbers.")
