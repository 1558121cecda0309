"""Read any two class labels, numbers or text, as −1 and +1."""

from flint import fmpq

from kernlim.core.data import read_column
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import is_number_text, read_number, write_number

# The labels that became −1 and +1. A class that does not occur has none.
Classes = tuple[str | None, str | None]

_MISSING = {"", "nan", "na", "n/a", "<na>"}


def read_labels(values: object, rows: int) -> tuple[tuple[fmpq, ...], Classes]:
    """The signs, with +1 for the larger label, and the labels as text.

    Labels are ordered as numbers if all are numbers, and otherwise as text. A label that is
    alone is −1 if it is a number ≤ 0, and otherwise +1.

    >>> read_labels(["spam", "ham", "spam"], 3)
    ((1, -1, 1), ('ham', 'spam'))
    """
    keys: list[fmpq | str] = []
    for row, cell in enumerate(read_column(values, rows), 1):
        if isinstance(cell, str) and not is_number_text(cell):
            if cell.strip().lower() in _MISSING:
                raise InputError(f"Row {row} of y has no label ({shorten(cell)}); drop that row.")
            keys.append(cell.strip())
        else:
            keys.append(read_number(cell, f"Row {row} of y"))
    if any(isinstance(key, str) for key in keys):
        keys = [_text(key) for key in keys]
    distinct = sorted(set(keys))
    if len(distinct) > 2:
        shown = ", ".join(shorten(_text(key), 20) for key in distinct[:4])
        raise InputError(
            f"Classification takes two labels, but y has {len(distinct):,} ({shown}"
            f"{', …' * (len(distinct) > 4)}). Keep two classes, or choose a regression loss."
        )
    first, last = distinct[0], distinct[-1]
    if first != last:
        return tuple(fmpq(1 if key == last else -1) for key in keys), (_text(first), _text(last))
    if isinstance(first, fmpq) and first <= 0:
        return (fmpq(-1),) * rows, (_text(first), None)
    return (fmpq(1),) * rows, (None, _text(first))


def describe_classes(classes: Classes) -> str:
    """One line that says which label is which.

    >>> describe_classes(("ham", "spam"))
    "-1 is 'ham', +1 is 'spam'"
    """
    pairs = zip(("-1", "+1"), classes, strict=True)
    return ", ".join(f"{sign} is {shorten(label)}" for sign, label in pairs if label is not None)


def _text(label: fmpq | str) -> str:
    return label if isinstance(label, str) else write_number(label)
