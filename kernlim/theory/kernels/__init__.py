"""What a kernel is, how its formula is read, and what follows from the formula."""

from kernlim.theory.kernels.definition import KERNELS, Kernel, r2, read_kernel
from kernlim.theory.kernels.formula import r

__all__ = ["KERNELS", "Kernel", "r", "r2", "read_kernel"]
