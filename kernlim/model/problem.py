"""The one record of a learning problem, at a finite width or in the limit."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from typing import TypeVar

from flint import fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Points, group_equal
from kernlim.core.display import Shown, Summary, listed
from kernlim.core.errors import OutsideMethodError
from kernlim.core.exact import write_number
from kernlim.core.pickles import PickledState
from kernlim.model.kernel_tree import KernelTree, read_tree, theta_names, write_tree
from kernlim.model.labels import Classes
from kernlim.model.readout import Readout
from kernlim.model.spellings import NO_RIDGE, Ridge, Width, row_ridges
from kernlim.model.structure import Structure
from kernlim.theory.kernels import Kernel
from kernlim.theory.kernels.definition import read_kernel
from kernlim.theory.kernels.parameters import parameter_names
from kernlim.theory.losses import LOSSES, SQUARE, Loss
from kernlim.theory.monomials import count_monomials
from kernlim.theory.operators import Operator, in_units

_Item = TypeVar("_Item")


@dataclass(frozen=True, repr=False)
class Problem(Shown):
    """Minimise nλ‖f‖² + Σ wᵢ·v(Lᵢf(xᵢ), yᵢ) over the space of `amplitude`·κ(x/σ, x′/σ).

    Every fit and every limit holds one as its `problem`. All its numbers are exact.

    Attributes
    ----------
    kernel : Kernel
    points, target_columns : tuples of tuples of fmpq
        With a width for each axis, the points are already divided by those widths.
    classes, has_targets
        A classifier's targets are ±1, for its two classes. Where none were given they are 0.
    width : Width or None
        None stands for the limit as σ → ∞.
    ridge, amplitude, loss
        The ridge is nλ = alpha·σ^(−2p), and is false for interpolation.
    degree : int
        That of the polynomials which are added unpenalised: −1 for none, and 0 for a bias.
    sample_weights, operators : tuples or None
        wᵢ, and Lᵢ in the user's coordinates. None means that all are 1.
    neighbors : int or None
        Each test point is fitted from so many of the nearest rows. None means all.
    reading, columns
        How the numbers were read, and a DataFrame's column names. Test points are read alike.
    readout, kernel_tree
        Only from `Tikhonov.from_model`: how that library reports the fit, and a Gaussian process's
        kernel by its parts, in whose hyperparameters the likelihood's gradient is then taken.
    """

    kernel: Kernel
    points: Points
    target_columns: tuple[tuple[fmpq, ...], ...]
    width: Width | None = None
    ridge: Ridge = NO_RIDGE
    amplitude: fmpq = field(default_factory=lambda: fmpq(1))
    degree: int = -1
    loss: Loss = SQUARE
    classes: Classes | None = None
    has_targets: bool = True
    reading: str = "exact"
    columns: Sequence[object] | None = field(default=None, compare=False)
    sample_weights: tuple[fmpq, ...] | None = None
    operators: tuple[Operator, ...] | None = None
    neighbors: int | None = None
    readout: Readout | None = None
    kernel_tree: KernelTree | None = None

    @property
    def targets(self) -> tuple[fmpq, ...]:
        """Those of a problem that has one column of them."""
        (column,) = self.target_columns
        return column

    @property
    def n(self) -> int:
        return len(self.points)

    @property
    def dim(self) -> int:
        return len(self.points[0])

    @property
    def bias(self) -> bool:
        return self.degree >= 0

    @property
    def tail_size(self) -> int:
        return count_monomials(self.dim, min(self.degree, self.n))

    @property
    def exact_rows(self) -> Sequence[int]:
        """Those that have no ridge, and so are interpolated."""
        if self.ridge.shares:
            return [i for i, share in enumerate(self.ridge.shares) if share == 0]
        return () if self.ridge else range(self.n)

    def in_own_units(self, operator: Operator | None) -> Operator | None:
        """A user's operator in the coordinates of `points`."""
        return operator and in_units(operator, self.axis_widths or [fmpq(1)] * self.dim)

    @cached_property
    def row_operators(self) -> tuple[Operator, ...] | None:
        """`operators` in the coordinates of `points`."""
        if not (self.operators and self.axis_widths):
            return self.operators
        return tuple(in_units(operator, self.axis_widths) for operator in self.operators)

    @property
    def width_squared(self) -> fmpq:
        assert self.width is not None
        return self.width.squared

    @property
    def axis_widths(self) -> tuple[fmpq, ...] | None:
        return self.width.axes if self.width else None

    @property
    def given_points(self) -> Points:
        return self.width.scaled(self.points, 1) if self.width else self.points

    def gradient_names(self, axes: Sequence[str] = ()) -> list[str]:
        """What each entry of the likelihood's gradient is taken in. `axes` names the axes."""
        if self.kernel_tree:
            return [f"log {name}" for name in theta_names(self.kernel_tree)]
        axes = axes or [f"x{axis + 1}" for axis in range(self.dim)]
        widths = [f"sigma of {axis}" for axis in axes] if self.axis_widths else ["sigma"]
        return [*widths, "amplitude", "alpha", *parameter_names(self.kernel)]

    @cached_property
    def structure(self) -> Structure:
        found = Structure.DERIVATIVE_ROWS if self.operators else Structure.POINT_VALUES
        found |= Structure.SEVERAL_TARGETS if self.target_columns[1:] else Structure.ONE_TARGET
        if self.ridge.shares:
            found |= Structure.ROW_RIDGES
        else:
            found |= Structure.ONE_RIDGE if self.ridge else Structure.INTERPOLATION
        if self.sample_weights:
            found |= Structure.SAMPLE_WEIGHTS
        if self.neighbors:
            found |= Structure.NEIGHBORS
        if self.readout:
            found |= Structure.READOUT
        found |= Structure.SQUARE_LOSS if self.loss == SQUARE else Structure.OTHER_LOSS
        found |= Structure.GAUSSIAN_KERNEL if self.kernel.as_gaussian else Structure.OTHER_KERNEL
        if self.bias:
            found |= Structure.POLYNOMIAL_TAIL if self.degree else Structure.CONSTANT_TAIL
        if self.width is None:
            return found | Structure.INFINITE_WIDTH
        return found | (Structure.AXIS_WIDTHS if self.width.axes else Structure.ONE_WIDTH)

    @property
    def facts(self) -> dict[str, object]:
        """Each part in a few words, as results print it."""
        ridge, width = self.ridge, self.width
        name = "nλ̃" if ridge.p else "nλ"
        size = "one for each row" if ridge.shares else f"{name} = {write_number(ridge.alpha)}"
        values = (f", {name} = {value}" for name, value in self.loss.parameters.items())
        columns = len(self.target_columns)
        facts = {
            "kernel": self.kernel.name,
            "data": f"n = {self.n:,}, d = {self.dim}",
            "width": "σ → ∞" if width is None else f"σ² = {write_number(width.squared)}",
            "ridge": f"{size}, p = {ridge.p}" if ridge.p else size,
            "loss": self.loss.name + "".join(values),
        }
        if self.axis_widths:
            facts["width"] = f"σ = {listed(list(map(write_number, self.axis_widths)))}"
        if not ridge:
            facts["ridge"] = "none"
        extras = {
            "targets": f"{columns} columns" if columns > 1 else not self.has_targets and "none",
            "amplitude": self.amplitude != 1 and write_number(self.amplitude),
            "tail": self.bias and f"degree {self.degree}",
            "classes": self.classes and listed(self.classes),
            "sample weights": self.sample_weights and "one for each row",
            "operators": self.operators and "one for each row",
            "neighbors": self.neighbors,
        }
        return facts | {name: value for name, value in extras.items() if value}

    def _summary(self) -> Summary:
        return Summary("A problem", self.facts)

    def __getstate__(self) -> PickledState:
        parts = {key: getattr(self, key) for key in ("width", "ridge", "loss", "readout")}
        plain = {each.name: getattr(self, each.name) for each in fields(self)}
        plain["kernel_tree"] = self.kernel_tree and write_tree(self.kernel_tree)
        return plain | {key: None if x is None else astuple(x) for key, x in parts.items()}

    def __setstate__(self, state: PickledState) -> None:
        if "degree" not in state:
            state = _state_of_release_0_1(state)
        parts = {"width": Width, "ridge": Ridge, "loss": Loss, "readout": Readout}
        made = {key: kind(*state[key]) for key, kind in parts.items() if state.get(key)}
        if state.get("kernel_tree"):
            made["kernel_tree"] = read_tree(state["kernel_tree"])
        vars(self).update(vars(Problem(**state | made)))


def require_structure(problem: Problem, supported: Structure, solver: str) -> None:
    if unsupported := problem.structure & ~supported:
        raise OutsideMethodError(f"{solver} does not cover problems with this: {unsupported}.")


def kernel_alone(problem: Problem, points: Points) -> Problem:
    """The problem whose matrix is the kernel's own, on the distinct ones of these points."""
    distinct = tuple(points[group[0]] for group in group_equal(points))
    zeros = (fmpq(0),) * len(distinct)
    return Problem(problem.kernel, distinct, (zeros,), problem.width, amplitude=problem.amplitude)


def on_rows(problem: Problem, rows: Sequence[int]) -> Problem:
    """The problem on some of its rows, with nλ as it was."""

    def some(values: Sequence[_Item]) -> tuple[_Item, ...]:
        return tuple([values[i] for i in rows])

    ridge = problem.ridge
    if ridge.shares:
        ridge = row_ridges([ridge.alpha * share for share in some(ridge.shares)], ridge.p)
    return replace(
        problem,
        points=some(problem.points),
        target_columns=tuple(map(some, problem.target_columns)),
        ridge=ridge,
        sample_weights=problem.sample_weights and some(problem.sample_weights),
        operators=problem.operators and some(problem.operators),
    )


def weighted_rows(problem: Problem) -> list[int]:
    """The rows whose weight is not 0."""
    weights = problem.sample_weights
    return [i for i in range(problem.n) if weights is None or weights[i] != 0]


def with_weights_as_ridges(problem: Problem) -> Problem:
    """Square loss on the `weighted_rows`, where a weight w is a ridge of nλ/w."""
    if not problem.sample_weights:
        return problem
    kept = on_rows(problem, weighted_rows(problem))
    ridge, weights = kept.ridge, kept.sample_weights or ()
    shares = ridge.shares or [fmpq(1)] * kept.n
    alphas = [ridge.alpha * share / weight for share, weight in zip(shares, weights, strict=True)]
    return replace(kept, ridge=row_ridges(alphas, ridge.p), sample_weights=None)


def _state_of_release_0_1(old: PickledState) -> PickledState:
    """That release had one record for finite widths, and a shorter one for limits."""
    loss, value = old.get("loss", "square"), old.get("loss_parameter")
    return {key: old[key] for key in ("points", "amplitude")} | {
        "target_columns": (old["targets"],),
        "kernel": read_kernel(old["kernel"]),
        "width": (old["width_squared"], old["axis_widths"]) if "width_squared" in old else None,
        "ridge": (old["ridge"].alpha, old["ridge"].p),
        "degree": 0 if old["bias"] else -1,
        "loss": (loss, dict.fromkeys(LOSSES[loss].parameters, value)),
        "classes": old.get("classes"),
    }


def with_settings_of_release_0_1(state: PickledState) -> PickledState:
    """The state of a fit or a limit, with what that release kept beside the problem moved in."""
    if "has_targets" not in state:
        return state
    moved = {key.lstrip("_"): state.pop(key) for key in ("reading", "has_targets", "_columns")}
    if old := state.pop("loss", None):
        parameters = dict.fromkeys(LOSSES[old.name].parameters, old.parameter)
        moved |= {"loss": Loss(old.name, parameters), "classes": state.pop("classes")}
    return state | {"problem": replace(state["problem"], **moved)}
