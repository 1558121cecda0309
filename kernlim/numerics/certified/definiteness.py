"""Whether a kernel that no theorem covers is indefinite on the points at hand."""

from dataclasses import replace

from flint import fmpq

from kernlim.core.context import working_precision
from kernlim.core.conventions import Ridge
from kernlim.core.data import group_equal
from kernlim.core.errors import CertificationError
from kernlim.core.problem import Problem
from kernlim.numerics.certified import cost, factor
from kernlim.numerics.certified.precision import NeedsPrecisionError
from kernlim.numerics.certified.system import System
from kernlim.theory.kernels import read_kernel


def is_indefinite(problem: Problem, unlimited: bool) -> bool:
    """True if the kernel is known to be indefinite, or K is proved to have a negative eigenvalue.

    False means that K has none down to 2⁻¹²⁸ of the size predicted for its smallest eigenvalue.
    So a semidefinite kernel, such as `dot`, passes.
    """
    known = read_kernel(problem.kernel).definite
    if known is not None:
        return not known
    points = tuple(problem.points[group[0]] for group in group_equal(problem.points))
    targets = problem.targets[: len(points)]
    system = System(replace(problem, points=points, targets=targets, ridge=Ridge(fmpq(0), fmpq(0))))
    level = system.condition_bits + 128 + 2 * system.n.bit_length() + 16
    # A pivot may be as small as the shift, which costs its bits a second time.
    for bits in (2 * level + 64 << doubling for doubling in range(6)):
        (factor.work(system.n, bits) + cost.kernel_work(system.n**2, bits)).require(unlimited)
        with working_precision(bits):
            try:
                matrix = system.matrix()
                shift = factor.rounding_level(matrix, level)
                shifted = factor.Factor(matrix, shift, bits)
            except (NeedsPrecisionError, ZeroDivisionError):
                continue
            # K + shift·I − E has a negative eigenvalue, and K lies below it.
            if shifted.error < shift:
                return shifted.negatives > 0
    raise CertificationError("Whether the kernel is positive definite here could not be decided.")
