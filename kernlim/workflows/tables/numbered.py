"""A first row of whole numbers, which may be data or may name the columns."""

from collections.abc import Sequence

from flint import fmpq

from kernlim.core.exact import is_number_text, read_number
from kernlim.workflows.tables.cells import WHOLE, Kind, kind_of
from kernlim.workflows.tables.records import Record
from kernlim.workflows.tables.shape import Shape

_TARGET_NAMES = {"y", "target", "label", "class"}


def _counting(length: int, start: int = 0) -> list[str]:
    return [str(number) for number in range(start, start + length)]


def is_count(cells: list[str]) -> bool:
    return cells in (_counting(len(cells)), _counting(len(cells), 1))


def is_numbered_header(shape: Shape, first: Record, below: Sequence[Record]) -> bool:
    """pandas names columns 0, 1, 2, …, which is plain above an index or beside a named target."""
    cells = [first.cell(position) for position in shape.used]
    if not cells[0]:
        numbers = [cell for cell in cells if cell]
        if len(numbers) > 1 and numbers in (_counting(len(numbers)), _joined(len(numbers))):
            return True
    numbers = [cell for cell in cells if WHOLE.fullmatch(cell)]
    names = [j for j in shape.used if kind_of(first.cell(j)) is Kind.NAME]
    if not (numbers and names) or numbers != _counting(len(numbers)):
        return False
    if len(numbers) + len(names) < len(cells) - (not cells[0]):
        return False
    if first.cell(shape.used[-1]) not in numbers and len(numbers) > 1 and names[0] in shape.numeric:
        return names[0] > first.cells.index(numbers[-1])
    # Here the text could as well be a label, or a number gone wrong.
    return all(
        first.cell(j).lower() in _TARGET_NAMES
        and all(row.cell(j) != first.cell(j) and row.cell(j).lower() != "n" for row in below)
        for j in names
    )


def _joined(length: int) -> list[str]:
    """The names of a frame of coordinates, and of a target joined to it."""
    return [*_counting(length - 1), "0"]


def may_be_column_numbers(shape: Shape, first: Record, below: Sequence[Record]) -> bool:
    """Whether the first row counts, and the rows below are not written as it is."""
    cells = [first.cell(position) for position in shape.used]
    if len(cells) < 2 or not below or not all(c.isdecimal() and len(c) < 9 for c in cells):
        return False
    whole = [j for j in shape.used if any(WHOLE.fullmatch(row.cell(j)) for row in below)]
    # Data often start with 0,0 or 0,1, and seldom with a longer count.
    if cells == ["0", "0"]:
        return shape.used[0] not in whole and not _steps_from_zero(shape.used[0], below)
    if cells == ["0", "1"]:
        return not whole
    if cells in (_counting(len(cells)), _joined(len(cells))):
        return len(whole) < len(cells)
    return not whole and len(cells) > 2 and cells == _counting(len(cells), int(cells[0]))


def _steps_from_zero(position: int, below: Sequence[Record]) -> bool:
    """Whether the column is a grid that starts at the 0 above it. pandas would write 1 as 1.0."""
    cells = [row.cell(position).replace(",", ".") for row in below[:2]]
    if len(cells) < 2 or not all(map(is_number_text, cells)):
        return False
    if any(cell.endswith((".0", ",0")) for row in below for cell in row.cells):
        return False
    step, next_point = map(read_number, cells)
    return bool(abs(next_point - 2 * step) < abs(step) * fmpq(1, 100))
