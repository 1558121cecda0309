"""The top of a table, and what each record above its first complete row can be."""

import itertools
import re
from collections.abc import Sequence

from kernlim.core.errors import InputError
from kernlim.workflows.tables.cells import VALUES, WHOLE, Kind, kind_of
from kernlim.workflows.tables.numbered import is_numbered_header
from kernlim.workflows.tables.records import Record
from kernlim.workflows.tables.shape import Shape
from kernlim.workflows.tables.table import TableOptions, folded
from kernlim.workflows.tables.units import is_unit

_PROSE = re.compile(r"[A-ZÀ-Þ][a-zß-ÿ]{2,}(?: [a-zß-ÿ]{2,})+")
# Words that name no column. "From", "to" and "in" do.
_LINKING_WORDS = {"and", "are", "by", "for", "is", "of", "the", "was", "were", "with"}
_SENTENCE = re.compile(r"[A-Z][a-z]{2,}(?: \S+)* [a-z]{2,}(?: \S+)*")


class Top:
    """The first records: `remarks`, the others `above` the first complete row, and the `body`.

    `expected` are names that the header is likely to hold, from the options or another file.
    """

    def __init__(
        self, shape: Shape, sample: list[Record], options: TableOptions, expected: Sequence[str]
    ) -> None:
        self.shape, self.options = shape, options
        self._expected = set(map(folded, expected))
        self.remarks: list[Record] = []
        content: list[Record] = []
        for record in sample:
            (self.remarks if shape.is_remark(record) else content).append(record)
        complete = (i for i, record in enumerate(content) if shape.is_complete(record))
        partial = (i for i, record in enumerate(content) if Kind.NUMBER in shape.kinds(record))
        first = next(complete, next(partial, None))
        if first is None:
            raise InputError(f"{shape.grid.file} has no rows of numbers but its remarks.")
        self.above, self.body = content[:first], content[first:]

    @property
    def is_spaced(self) -> bool:
        return self.shape.grid.separator == " "

    def error(self, record: Record, cause: str) -> InputError:
        """{header} and {no_header} in the cause stand for this file's options."""
        flags = {"header": self.options.flag("header")}
        flags["no_header"] = self.options.flag("header", negated=True)
        return InputError(f"{self.shape.grid.file}, line {record.line} {cause.format(**flags)}")

    def names_in(self, cells: list[str]) -> list[str]:
        """Between spaces, a unit in brackets belongs to the name before it."""
        names: list[str] = []
        for cell in cells:
            is_spare = self.is_spaced and len(cells) > self.shape.width
            if is_spare and names and cell.startswith(("(", "[")):
                names[-1] += f" {cell}"
            else:
                names.append(cell)
        while names and not names[-1]:
            names.pop()
        return names

    def holds_expected(self, record: Record) -> bool:
        names = set(map(folded, self.names_in(record.cells)))
        return bool(self._expected) and self._expected <= names

    def is_phrase(self, record: Record) -> bool:
        """Between spaces, a phrase may have one word for each column by chance."""
        # bx, by and bz are a field's components.
        is_linked = any(
            word in _LINKING_WORDS and not word.startswith(before[:1]) and len(before) > 1
            for before, word in itertools.pairwise(record.cells[:-1])
        )
        return self.is_spaced and record.opening != '"' and is_linked

    def is_short(self, record: Record) -> bool:
        return len(record.cells) < self.shape.width and self.shape.grid.separator is not None

    def may_name_columns(self, record: Record) -> bool:
        """Whether the record has about a name for each column, and cannot be a damaged row."""
        if self.holds_expected(record) and not any(map(WHOLE.fullmatch, self._expected)):
            return True
        if self.is_phrase(record):
            return False
        shape, cells = self.shape, self.names_in(record.cells)
        named = {j for j, cell in enumerate(cells) if cell}
        unnamed = [j for j in shape.used if j > record.filled[0] and j not in named]
        is_lone_word = len(named) == 1 and (len(shape.used) > 2 or bool(unnamed))
        if len(unnamed) > 1 or is_lone_word or self._has_a_label(record):
            return False
        if is_numbered_header(shape, record, self.body):
            return True
        # A header that leaves out the index is shifted, so all of its cells count.
        if not self.is_short(record):
            cells = [cells[j] for j in shape.numeric if j < len(cells)]
        names = {cell for cell in cells if kind_of(cell) is Kind.NAME}
        numbers = [cell for cell in cells if kind_of(cell) is Kind.NUMBER]
        if Kind.DAMAGED in map(kind_of, record.cells if self.is_spaced else cells):
            return False
        if numbers:  # Such as lon,lat,2019,2020, and not "Run 3 of 12".
            least_digits = 3 if self.is_spaced else 1
            are_codes = all(cell.isdecimal() and len(cell) >= least_digits for cell in numbers)
            return len(names) > 1 and cells[0] in names and are_codes
        return bool(names)

    def _has_a_label(self, record: Record) -> bool:
        """A row that has lost its numbers still ends in a label like those below."""
        last = record.cells[record.extent - 1]
        is_word = kind_of(last) is Kind.NAME and last not in ("y", "Y")  # y may be both.
        is_label = is_word and self.shape.used[-1] not in self.shape.numeric
        return is_label and any(last == row.cell(self.shape.used[-1]) for row in self.body)

    def holds_units(self, record: Record) -> bool:
        """A row of dashes counts too, as units with none to give."""
        if not all(map(is_unit, record.cells)):
            return False
        letters = sum(kind_of(cell) is Kind.NAME for cell in record.cells)
        # A label such as A, in a row that has lost its numbers, is no ampere.
        if letters and Kind.NAME not in self.shape.kinds(record) and not self.is_short(record):
            return not any(cell.isalpha() for cell in record.cells)
        return "1" not in record.cells or letters > 1

    def is_title(self, record: Record) -> bool:
        """Whether a record cannot be a row, though no header stands between it and the rows."""
        shape, lead = self.shape, record.lead
        if kind_of(lead) is Kind.SYMBOLS:
            return len(record.filled) == 1 < len(shape.used) and len(lead) > 2
        is_words = kind_of(lead) is Kind.NAME or (kind_of(lead) is Kind.DOUBTFUL and " " in lead)
        if not is_words or self._has_a_label(record):
            return False
        has_values = any(kind_of(cell) in VALUES for cell in record.cells if cell != lead)
        if record.filled[0] in shape.used and record.filled[0] not in shape.numeric:
            starts_sheet = shape.grid.separator is None and record.filled == shape.used[:1]
            return starts_sheet or not (has_values or shape.spans(record))
        if len(shape.used) == 1:
            return " " in lead
        is_sentence = self.is_spaced and _SENTENCE.fullmatch(" ".join(record.cells)) is not None
        return is_sentence or not (has_values and shape.spans(record))

    def is_subtitle(self, record: Record) -> bool:
        """Below the header, only one phrase that starts in a first column of numbers is a title."""
        is_words = self.is_short(record) or self.is_phrase(record) or is_prose(record)
        is_one_phrase = len(record.filled) == 1 or (self.is_spaced and is_words)
        is_in_place = record.filled[0] <= self.shape.used[0] and not (
            self.shape.starts_with_text and self.shape.spans(record)
        )
        return is_one_phrase and is_in_place and self.is_title(record)


def is_prose(record: Record) -> bool:
    """Whether the record reads as a capitalised phrase, such as "Measured values"."""
    return record.opening != '"' and _PROSE.fullmatch(" ".join(record.cells)) is not None
