"""Distinct points that are one point to a kernel, as 0 and 1 are to one of period 1."""

import contextlib

import numpy as np

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.theory.constants import sign


def equal_rows(gram: Gram, bits: int) -> list[list[int]]:
    """Groups of the points whose rows in this square matrix are proved to be equal.

    Balls of so many bits name the candidates, and exact values decide.
    """
    groups = {row: [row] for row in range(len(gram.rows))}
    with working_precision(bits), contextlib.suppress(NeedsPrecisionError):
        matrix = gram.balls()
        for row in range(1, len(matrix)):
            alike = np.flatnonzero([k.overlaps(matrix[row, row]) for k in matrix[row, :row]])
            for other in (other for other in map(int, alike) if other in groups):
                if all(a.overlaps(b) for a, b in zip(matrix[row], matrix[other], strict=True)):
                    if all(are_equal(gram, i, row, other) for i in range(len(matrix))):
                        groups[other] += groups.pop(row)
                    break
    return list(groups.values())


def are_equal(gram: Gram, row: int, first: int, second: int) -> bool | None:
    """Whether two entries of one row are equal. None where neither is proved."""
    difference = sign(gram.exact_entry(row, first) - gram.exact_entry(row, second))
    return None if difference is None else difference == 0
