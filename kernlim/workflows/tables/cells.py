"""What kind of thing a cell's text is. Nothing here converts a number."""

import re
from enum import Enum, auto

from kernlim.core.errors import shorten

# Loose on purpose: this only tells numbers from the text around them.
NUMERIC = re.compile(r"[-+−]?[.,]?[0-9][0-9.,'\u00a0\u202f/]*(?:[eEdD][-+−]?[0-9]+)?")
WHOLE = re.compile(r"[-+−]?[0-9]+")
# A spreadsheet's error in any language, such as #N/D or #ÜBERLAUF!, or a column too narrow.
ERROR_VALUE = re.compile(r"#(?:[^\s#]+[!?]|[^\W\d]/[^\W\d](?: .*)?|NV|##+)")

_MISSING = re.compile(
    r"[-+]?(?:nan|inf|infinity)|<?na>?|n\.?/?[ad]\.?|null|none|missing|err(?:or|:\d+)", re.I
)
_STARTS_AS_NUMBER = re.compile(r"[-+−.,<>=~≈≤≥($€£\s]*\d")
_LETTER = re.compile(r"[^\W\d_]")
# Two elements, such as 1/T and 2theta, and what R calls a column without a name.
_ODD_NAME = re.compile(r"Na|Nd|\.\.\.[0-9]+|\[,[0-9]+\]|1/[^\W\d].*|[0-9][- ]?(?i:theta|θ).*")


class StoredNumber(str):
    """A workbook's number, as its shortest decimal. No decimal mark or grouping applies to it."""


class Unreadable(str):
    """A workbook's cell that is neither number nor text. This says what it is instead."""


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    MISSING = auto()  # NaN, n/a, #REF!
    DAMAGED = auto()  # <0.1, 2020-01-31
    DOUBTFUL = auto()  # 2D is a name, and 2kg a damaged number.
    SYMBOLS = auto()  # ---, ?
    NAME = auto()


# The kinds of cell that stand where a number was meant.
VALUES = frozenset({Kind.NUMBER, Kind.MISSING, Kind.DAMAGED, Kind.DOUBTFUL})


def quoted(cell: str) -> str:
    """The cell, for a message."""
    return cell if isinstance(cell, Unreadable) else shorten(cell)


def kind_of(cell: str) -> Kind:
    """
    >>> [kind_of(cell).name for cell in ("1,5", "#N/D", "<0.1", "2kg", "2theta")]
    ['NUMBER', 'MISSING', 'DAMAGED', 'DOUBTFUL', 'NAME']
    """
    if not cell:
        return Kind.EMPTY
    if NUMERIC.fullmatch(cell):
        return Kind.NUMBER
    if _ODD_NAME.fullmatch(cell):
        return Kind.NAME
    if isinstance(cell, Unreadable) or _MISSING.fullmatch(cell) or ERROR_VALUE.fullmatch(cell):
        return Kind.MISSING
    has_letter = _LETTER.search(cell)
    if _STARTS_AS_NUMBER.match(cell):
        return Kind.DOUBTFUL if has_letter else Kind.DAMAGED
    return Kind.NAME if has_letter else Kind.SYMBOLS
