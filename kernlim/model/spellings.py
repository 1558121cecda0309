"""Other libraries' spellings of width and regularization, converted exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flint import arb, fmpq

from kernlim.core.bounds import MAX_EXACT_BITS
from kernlim.core.data import Points, as_rows, is_row, read_row_numbers
from kernlim.core.errors import InputError, count
from kernlim.core.exact import log2, read_positive

if TYPE_CHECKING:  # The command line checks options here before it loads SymPy.
    from kernlim.theory.kernels import Kernel

# What the user gave for each keyword that can set one thing. None means not given.
Spellings = Mapping[str, object]


def _only_one(meaning: str, spellings: Spellings) -> str | None:
    given = [name for name, value in spellings.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each set the {meaning}; give only one.")
    return given[0] if given else None


@dataclass(frozen=True)
class Width:
    """σ², which is rational in every spelling. With a width for each of the `axes`, σ is 1."""

    squared: fmpq
    axes: tuple[fmpq, ...] | None = None

    def scaled(self, points: Points, power: int = -1) -> Points:
        """The points in units of the axes' widths or, with `power` 1, back in the user's."""
        if not self.axes:
            return points
        if points and len(points[0]) != len(self.axes):
            raise InputError(f"There are {len(self.axes)} widths for dimension {len(points[0])}.")
        factors = [width**power for width in self.axes]
        return tuple(tuple(x * w for x, w in zip(point, factors, strict=True)) for point in points)


def width_spelling(spellings: Spellings) -> str:
    """Which one of `sigma`, `gamma` and `epsilon` is given."""
    if (name := _only_one("width", spellings)) is None:
        raise InputError("The width is missing; give sigma (or gamma, or epsilon).")
    return name


def read_width(
    spellings: Spellings, kernel: "Kernel", reading: str = "exact", dim: int | None = None
) -> Width:
    """The width in one spelling. Given `dim`, `sigma` may be a list, or text with commas."""
    if kernel.needs_tail and _only_one("width", spellings) is None:
        return Width(fmpq(1))
    name = width_spelling(spellings)
    given = spellings[name]
    listed = given.split(",") if isinstance(given, str) and "," in given else given
    if name == "sigma" and dim is not None and is_row(listed):
        if len(cells := as_rows(listed, "sigma")) != dim:
            raise InputError(
                f"sigma has {count(len(cells), 'width')}, but the points have dimension {dim}. "
                "Give one width, with a decimal point, or one for each dimension."
            )
        return Width(fmpq(1), tuple(read_positive(cell, "sigma", reading) for cell in cells))
    value = read_positive(given, name, reading)
    if name == "sigma":
        return Width(value * value)
    return Width(width_factor(kernel, name) / (value if name == "gamma" else value * value))


def width_factor(kernel: "Kernel", name: str) -> fmpq:
    if name not in kernel.width_factors:
        kernels = "the Gaussian by its name" if name == "gamma" else "SciPy's kernels"
        raise InputError(
            f"{name} has a meaning only for {kernels}, and formulas in names that agree on it. "
            "Any other formula fixes its own scale, so give sigma."
        )
    return kernel.width_factors[name]


@dataclass(frozen=True)
class Ridge:
    """What is added to the kernel matrix's diagonal: nλ = `alpha`·σ^(−2p).

    So `alpha` is nλ̃. It is 0, and false, for interpolation. Where the rows have ridges of their
    own, it is the largest, and row i has `shares[i]` of it.
    """

    alpha: fmpq
    p: fmpq
    shares: tuple[fmpq, ...] | None = None

    def __bool__(self) -> bool:
        return bool(self.alpha != 0)

    def exact(self, width_squared: fmpq) -> fmpq | None:
        """nλ, where it is a rational of a manageable size."""
        if not self or self.p == 0 or width_squared == 1:
            return self.alpha
        size = width_squared.height_bits()
        if self.p.q > size or self.p * size > MAX_EXACT_BITS:
            return None
        degree = int(self.p.q)
        root = fmpq(width_squared.p.root(degree), width_squared.q.root(degree))
        return self.alpha / root ** int(self.p.p) if root**degree == width_squared else None

    def ball(self, width_squared: fmpq) -> arb:
        """nλ at the working precision."""
        exact = self.exact(width_squared)
        return arb(exact) if exact is not None else self.alpha * arb(width_squared) ** arb(-self.p)

    def log2(self, width_squared: fmpq) -> float:
        """An estimate of log₂ nλ."""
        return log2(self.alpha) - float(min(self.p, fmpq(10**100))) * log2(width_squared)


NO_RIDGE = Ridge(fmpq(0), fmpq(0))


def read_ridge(spellings: Spellings, n: int, reading: str = "exact") -> Ridge:
    """The ridge for n points, from `lam` = λ, `alpha` = nλ or `C` = 1/(2nλ), and `p`."""
    p = spellings.get("p")
    power = fmpq(0) if p is None else read_positive(p, "p", reading, zero=True)
    name = _only_one("regularization", {key: spellings.get(key) for key in ("lam", "alpha", "C")})
    if name is None:
        return Ridge(fmpq(0 if p is None else n), power)
    if is_row(spellings[name]):
        if name != "alpha":
            raise InputError(f"{name} is one number. For a ridge for each row, give alpha.")
        return row_ridges(read_row_numbers(spellings[name], n, name, reading), power)
    value = read_positive(spellings[name], name, reading, zero=name != "C")
    return Ridge(
        n * value if name == "lam" else value if name == "alpha" else 1 / (2 * value), power
    )


def row_ridges(alphas: Sequence[fmpq], p: fmpq) -> Ridge:
    """Equal ones are one ridge."""
    largest = max(alphas)
    if min(alphas) == largest:
        return Ridge(largest, p)
    return Ridge(largest, p, tuple(alpha / largest for alpha in alphas))
