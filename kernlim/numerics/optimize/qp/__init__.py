"""The one quadratic-programming solver, over rationals or balls."""

from kernlim.numerics.optimize.qp.program import Hessian, InfeasibleError, Program, UnboundedError
from kernlim.numerics.optimize.qp.solution import Solution
from kernlim.numerics.optimize.qp.solve import solve_qp

__all__ = ["Hessian", "InfeasibleError", "Program", "Solution", "UnboundedError", "solve_qp"]
