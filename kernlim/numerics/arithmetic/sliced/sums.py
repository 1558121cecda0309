"""Sums of products of slices, in float64 and int64, where nothing is ever rounded."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.arithmetic.sliced.sizes import EXACT_TERMS, HALF, WIDTH

# Entrywise work goes by bands of about so many entries, which stay in the cache.
_BAND_ENTRIES = 2**13
# With so few columns, a product is bound by reading the left factor.
_THIN = 8

Slices = NDArray[np.int32]
# Sums for each place, the lowest first, before any carry.
Sums = NDArray[np.int64]
# A slice of the left factor, the first slice of the right one that it meets, and their place.
Pairs = list[tuple[int, int, int]]
Window = tuple[slice, slice]
# The parts of a product that may be other than 0.
Parts = Iterator[tuple[Window, Sums]]


def bands(length: int, most: int) -> list[slice]:
    """As few ranges of at most `most` indices as cover the `length`, all about equally long."""
    count = -(-length // max(1, most))
    return [slice(k * length // count, (k + 1) * length // count) for k in range(count)]


def carried(sums: Sums) -> Sums:
    """The same numbers with no entry above HALF, in place. They must fit into these places."""
    sums += HALF
    for place in range(1, len(sums)):
        sums[place] += sums[place - 1] >> WIDTH
    assert not (sums[-1] >> WIDTH).any()
    sums &= 2 * HALF - 1
    sums -= HALF
    return sums


def row_bands(shape: tuple[int, ...]) -> list[slice]:
    return bands(shape[-2], min(_BAND_ENTRIES // shape[-1], EXACT_TERMS))


def entrywise_sums(left: Slices, right: Slices, pairs: Pairs, places: int) -> Parts:
    for rows in row_bands(left.shape):
        a, b = (side[:, rows].astype(np.int64) for side in (left, right))
        sums = np.zeros((places, *a.shape[1:]), np.int64)
        for own, first, place in pairs:
            sums[place : place + len(b) - first] += a[own] * b[first:]
        yield (rows, slice(None)), sums


def column_sums(left: Slices, right: Slices, pairs: Pairs, places: int) -> Parts:
    """Of the diagonal of leftᵀ·right, as a row."""
    sums = np.zeros((places, 1, left.shape[2]), np.int64)
    for rows in row_bands(left.shape):
        a, b = (side[:, rows].astype(float) for side in (left, right))
        for own, first, place in pairs:
            dots = np.einsum("ij,kij->kj", a[own], b[first:])
            sums[place : place + len(dots), 0] += dots.astype(np.int64)
    yield (slice(None), slice(None)), sums


def matrix_sums(left: Slices, right: Slices, pairs: Pairs, places: int, lower: bool) -> Parts:
    """Of left·right or, if `lower`, of parts that cover its lower triangle."""
    (_, height, inner), width = left.shape, right.shape[2]
    side, right = min(max(128, inner // 8), 512), right.transpose(0, 2, 1)
    # The zeros of a triangular factor are skipped, where there is enough work to save.
    is_large = min(height, inner, width) > side
    is_short = len(left) * inner <= EXACT_TERMS and width > _THIN
    add_up = _short_sums if is_short else _exact_sums

    def span(slices: Slices) -> tuple[int, int]:
        used = np.flatnonzero(slices.any(axis=(0, 1))) if is_large else np.array([0, inner - 1])
        return (used[0], used[-1] + 1) if len(used) else (0, 0)

    spans = [(rows, span(left[:, rows])) for rows in bands(height, side)]
    for columns in bands(width, side):
        start, stop = span(right[:, columns])
        factor = right[:, columns].astype(float, order="C")
        for rows, (first, last) in spans:
            used = range(max(start, first), min(stop, last))
            if used and not (lower and rows.stop <= columns.start):
                sums = add_up(left[:, rows], factor, used, pairs, places)
                yield (rows, columns), sums.transpose(0, 2, 1)


def _exact_sums(left: Slices, right: Floats, used: range, pairs: Pairs, places: int) -> Sums:
    """For each place, Σ right[j]·left[i]ᵀ over its pairs, on the `used` columns of both."""
    sums = np.zeros((places, right.shape[1], left.shape[1]), np.int64)
    for start in used[::EXACT_TERMS]:
        inner = slice(start, min(start + EXACT_TERMS, used.stop))
        for own, first, place in pairs:
            stacked = right[first:].reshape(-1, right.shape[2])[:, inner]
            products = stacked @ left[own, :, inner].astype(float).T
            target = sums[place : place + len(right) - first]
            target += products.astype(np.int64).reshape(target.shape)
    return sums


def _short_sums(left: Slices, right: Floats, used: range, pairs: Pairs, places: int) -> Sums:
    """The same with one product for each place, where all its terms together are few enough.

    Pairs between those that are asked for come in too, which only leaves less out.
    """
    inner, count = slice(used.start, used.stop), len(right)
    rising = left[:, :, inner].transpose(1, 0, 2).astype(float, order="C")
    falling = np.ascontiguousarray(right[::-1, :, inner].transpose(1, 0, 2))
    lowest = pairs[0][0] + pairs[0][1] - pairs[0][2]
    sums = np.zeros((places, len(falling), len(rising)), np.int64)
    for place, target in enumerate(sums):
        owns = [own for own, first, start in pairs if start <= place < start + count - first]
        if owns:
            start = owns[0] + count - 1 - place - lowest
            a, b = (
                rising[:, owns[0] : owns[-1] + 1],
                falling[:, start:][:, : owns[-1] + 1 - owns[0]],
            )
            target[:] = b.reshape(len(b), -1) @ a.reshape(len(a), -1).T
    return sums
