"""The dual of a piecewise quadratic loss, as a quadratic program. Limits use it too."""

from collections.abc import Sequence

from kernlim.numerics.arithmetic.arrays import Entries, objects
from kernlim.numerics.optimize.qp import Hessian, Program
from kernlim.theory.losses import RowLoss


def dual_program(
    terms: Sequence[RowLoss], left: Entries, right: Entries | None, free: Entries
) -> Program:
    """Minimise ½uᵀQu + Σ (½·curvature·u² − yu + tube·|u|) in the box, with `free`·u = 0.

    Q = left·right is K/(2nλ), and `free` holds the values of each unpenalised function. The
    fitted values are Qu + freeᵀλ, and the primal's least value is minus this program's.
    """
    targets, lower, upper, curvatures, tubes = zip(*terms, strict=True)
    hessian = Hessian(left, right, objects(curvatures))
    return Program(hessian, -objects(targets), lower, upper, free, kinks=tubes)
