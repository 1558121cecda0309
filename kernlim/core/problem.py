"""A learning problem at one width, with every number exact."""

from dataclasses import dataclass

from flint import fmpq

from kernlim.core.conventions import Ridge
from kernlim.core.data import Points
from kernlim.core.labels import Classes


@dataclass(frozen=True)
class Problem:
    """Minimise nλ‖f‖² + Σ v(f(xᵢ), yᵢ) over the space of `amplitude`·κ(x/σ, x′/σ).

    `kernel` is a name or a formula, which `theory.kernels.read_kernel` turns into the kernel.
    `loss` is a key of `theory.losses.LOSSES`. A classifier's `targets` are ±1, for its `classes`.
    """

    points: Points
    targets: tuple[fmpq, ...]
    kernel: str
    width_squared: fmpq
    ridge: Ridge
    amplitude: fmpq
    bias: bool
    loss: str = "square"
    loss_parameter: fmpq | None = None
    classes: Classes | None = None

    @property
    def n(self) -> int:
        return len(self.points)

    @property
    def dim(self) -> int:
        return len(self.points[0])
