"""A learning problem at one width, with every number exact."""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq

from kernlim.core.conventions import Ridge
from kernlim.core.data import Points
from kernlim.core.errors import InputError
from kernlim.core.labels import Classes


@dataclass(frozen=True)
class Problem:
    """Minimise nλ‖f‖² + Σ v(f(xᵢ), yᵢ) over the space of `amplitude`·κ(x/σ, x′/σ).

    `kernel` is a name or a formula, which `theory.kernels.read_kernel` turns into the kernel.
    `loss` is a key of `theory.losses.LOSSES`. A classifier's `targets` are ±1, for its `classes`.
    With a width for each axis, `points` are already divided by `axis_widths`, and σ is 1.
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
    axis_widths: tuple[fmpq, ...] | None = None

    @property
    def n(self) -> int:
        return len(self.points)

    @property
    def dim(self) -> int:
        return len(self.points[0])

    @property
    def width_count(self) -> int:
        return self.dim if self.axis_widths else 1

    @property
    def given_points(self) -> Points:
        """The points as the user gave them."""
        return in_axis_units(self.points, self.axis_widths and [1 / w for w in self.axis_widths])


def in_axis_units(points: Points, widths: Sequence[fmpq] | None) -> Points:
    if not widths:
        return points
    if points and len(points[0]) != len(widths):
        raise InputError(f"There are {len(widths)} widths for dimension {len(points[0])}.")
    return tuple(tuple(x / w for x, w in zip(point, widths, strict=True)) for point in points)
