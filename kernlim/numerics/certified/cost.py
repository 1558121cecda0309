"""What arithmetic in balls costs. The constants are empirical, and good to a factor of about 2."""

import math

from kernlim.core.bounds import Work


def _product_seconds(bits: float) -> float:
    limbs = bits / 64
    return 1.2e-8 + 2e-9 * math.pow(min(limbs, 1000), 1.45) * max(1, limbs / 1000)


def matrix_work(terms: float, bits: float, size: float = 0) -> Work:
    """Multiply-adds inside Arb's matrix routines, which are faster on large matrices."""
    return Work(terms * _product_seconds(bits) / max(1, size / 100) ** 0.5)


def scalar_work(operations: float, bits: float) -> Work:
    """Single operations, called from Python."""
    return Work(operations * (2e-7 + _product_seconds(bits)))


def storage(entries: float, bits: float) -> Work:
    return Work(0, entries * (80 + bits / 8))


def kernel_work(entries: float, bits: float) -> Work:
    """Kernel values, with their exact arguments."""
    return Work(entries * (1e-6 + 22 * _product_seconds(bits)), entries * 250)
