"""Columns and rows that hold numbers, and still are not data: counters, dates and totals."""

import math
import re
from collections.abc import Sequence

from flint import fmpq

from kernlim.core.exact import to_float

TOTAL = re.compile(r"(?:grand |sub)?totals?\b|sum(?:me)?\b|gesamt|mean\b|average\b|all$", re.I)

_MIN_ROWS_FOR_TOTALS = 6
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|[#№°]")
_ROW_NUMBER_NAME = re.compile(
    r"index|idx|id|row|level_0|n[or]\.?|rownames|#|unnamed: 0(?:\.\d+)?(?:_level_\d+)?", re.I
)
_IDENTIFIER = re.compile("(?:u|f|o|object|row|obs|sample|subject|patient|record|site|well)?id")
_COUNTER = re.compile(
    rf"{_IDENTIFIER.pattern}|obs|observations?|index|idx|rows?|rownum|rownames?|no|nr|lfd|#|№"
)
# A lone coordinate may well have one of these names.
_POSSIBLE_COUNTER = re.compile(
    rf"{_COUNTER.pattern}|i|n|°|num|number|nummer|n[uú]mero|serial|seq|sequence|sno?|count|counter"
    "|key|pk|rec|record|entry|item|line|case|sample|specimen|subject|participant|patient|person"
    "|respondent|run|trial|experiment|measurement|point|pt|station|site|well|probe|unnamed|zeile"
)
# What R calls its own row names when it reads them back.
_R_ROW_NAMES = re.compile(r"X(?:\.[0-9]+)?|\.\.\.[0-9]+")
_MONTH, _YEAR = r"(?:0?[1-9]|1[0-2])", r"(?:19[0-9]{2}|20[0-3][0-9])"
_DATE = re.compile(rf"{_MONTH}/{_YEAR}|{_YEAR}/(?:[0-9]{{1,2}}|{_YEAR})")
# One search of a whole column for this spares most columns a look at each cell.
_DATE_SIGN = re.compile(r"\n(?:0[0-9]|[0-9]+/)")
_NEW_YEAR = re.compile(r"\n12/([0-9]{2})\n1/([0-9]{2})\n")
_PADDED_DATE = re.compile(rf"0[0-9]/[0-9]+|[0-9]+/0[0-9]|0[1-9]\.{_YEAR}")


def is_named_as_row_number(name: str) -> bool:
    return _ROW_NUMBER_NAME.fullmatch(name) is not None


def counts_rows(name: str, values: Sequence[fmpq], others: Sequence[str]) -> bool:
    """Whether a column's name and values both say that it numbers the rows.

    `others` are the names of the coordinates, unless it is the only one. The values alone never
    decide, since 0, 1, 2, … is also the commonest grid.
    """
    words = [word.lower() for word in _WORDS.findall(name)] or [""]
    is_identifier = any(map(_IDENTIFIER.fullmatch, (words[0], words[-1])))
    is_identifier |= words == ["obs"] and name in others  # As a target, it is what was observed.
    is_possible = all(map(_POSSIBLE_COUNTER.fullmatch, words)) or _is_r_row_name(name, others)
    if not (is_identifier or _COUNTER.fullmatch(words[-1]) or (others and is_possible)):
        return False
    if len(values) < 2 or any(value.q != 1 for value in values):
        return False
    distinct = {int(value.p) for value in values}
    if len(distinct) < len(values):
        return False
    if is_identifier:
        return True
    if name == "X" and min(distinct) != 1:
        return False
    return max(distinct) - min(distinct) == len(values) - 1


def _is_r_row_name(name: str, others: Sequence[str]) -> bool:
    return _R_ROW_NAMES.fullmatch(name) is not None and not (name == "X" and "Y" in others)


def first_date(cells: Sequence[str]) -> int | None:
    """The index of a cell that shows a column to hold dates, which would pass for fractions.

    >>> first_date(["10/2020", "11/2020"]), first_date(["1/3", "1/2000"])
    (0, None)
    """
    if all(map(_DATE.fullmatch, cells)) and not all(cell.endswith("/2000") for cell in cells):
        return 0
    text = "\n".join(["", *cells, ""])
    if not _DATE_SIGN.search(text):
        return None
    if any(int(new) == int(old) + 1 for old, new in _NEW_YEAR.findall(text)):
        return 0
    return next((i for i, cell in enumerate(cells) if _PADDED_DATE.fullmatch(cell)), None)


def ends_in_totals(columns: Sequence[Sequence[fmpq]]) -> bool:
    return len(columns[0]) >= _MIN_ROWS_FOR_TOTALS and all(map(_ends_in_its_sum, columns))


def _ends_in_its_sum(column: Sequence[fmpq]) -> bool:
    *rest, last = map(to_float, column)
    return 0 < abs(last) < math.inf and math.isclose(sum(rest), last, rel_tol=1e-9)
