"""The one quadratic-programming solver, over rationals or balls."""

from kernlim.numerics.certified.qp.program import Hessian, InfeasibleError, Program, UnboundedError
from kernlim.numerics.certified.qp.solution import Solution
from kernlim.numerics.certified.qp.solve import solve_qp

__all__ = ["Hessian", "InfeasibleError", "Program", "Solution", "UnboundedError", "solve_qp"]
