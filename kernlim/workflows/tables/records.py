"""A text file or a sheet as records of cells, before anyone knows which of them are data."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

from kernlim.workflows.tables.cells import NUMERIC, Unreadable
from kernlim.workflows.tables.table import cell_place

COMMENT_MARKS = ("#", "%", "//")

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_LEAST_SAMPLE_ROWS = 10
_MOST_SAMPLE_RECORDS = 20_000


class Record(NamedTuple):
    """At least one cell is filled. `opening` is the first character of its line of text."""

    line: int
    last_line: int
    cells: list[str]
    opening: str = ""

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell]

    @property
    def extent(self) -> int:
        return self.filled[-1] + 1

    @property
    def lead(self) -> str:
        """The first cell that is filled."""
        return next(filter(None, self.cells))

    @property
    def is_marked(self) -> bool:
        return self.lead.startswith(COMMENT_MARKS) and not isinstance(self.lead, Unreadable)

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """`separator` is None for a sheet, whose records leave out the empty cells at their end.

    `size` counts the records with no comment mark. `hidden_columns` holds positions.
    """

    file: str
    separator: str | None
    records: Callable[[], Iterator[Record]]
    size: int
    last_line: int
    sheet: str | None = None
    hidden_columns: Set[int] = frozenset()
    hidden_lines: Set[int] = frozenset()

    @property
    def format(self) -> str:
        return "workbook" if self.separator is None else "text"

    def place(self, record: Record, position: int) -> str:
        return cell_place(self.file, self.format, record.line, position)


def sample_of(records: Iterable[Record]) -> list[Record]:
    """The first records, with enough rows of numbers among them to show the table's shape."""
    sample: list[Record] = []
    rows = cells = 0
    for record in records:
        sample.append(record)
        if not record.is_marked and any(map(NUMERIC.fullmatch, record.cells)):
            rows, cells = rows + 1, cells + len(record.cells)
        is_enough = rows >= _SAMPLE_ROWS or (rows >= _LEAST_SAMPLE_ROWS and cells >= _SAMPLE_CELLS)
        if is_enough or len(sample) >= _MOST_SAMPLE_RECORDS:
            break
    return sample
