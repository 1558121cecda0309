"""What arithmetic in balls costs."""

from kernlim.core.cost import kernel_work, matrix_work, scalar_work, storage

__all__ = ["kernel_work", "matrix_work", "scalar_work", "storage"]
