"""Other libraries' spellings of width and regularization, converted exactly."""

from collections.abc import Mapping
from dataclasses import dataclass

from flint import fmpq

from kernlim.core.data import as_rows, count, is_row
from kernlim.core.errors import InputError, shorten
from kernlim.core.exact import log2, read_number

_MAX_EXACT_BITS = 1_000_000


def read_positive(value: object, name: str, reading: str = "exact", *, zero: bool = False) -> fmpq:
    number = read_number(value, name, reading)
    if number < 0 or (number == 0 and not zero):
        wanted = "zero or positive" if zero else "positive"
        raise InputError(f"{name} must be {wanted}, not {shorten(_display(value, number))}.")
    return number


def _display(value: object, number: fmpq) -> object:
    return value if isinstance(value, str | float) else number


def _only_one(meaning: str, spellings: Mapping[str, object]) -> str | None:
    given = [name for name, value in spellings.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each set the {meaning}; give only one.")
    return given[0] if given else None


def read_width(
    spellings: Mapping[str, object], factors: Mapping[str, fmpq], reading: str = "exact"
) -> fmpq:
    """σ², from one of `sigma`, `gamma` and `epsilon`.

    `factors` are the kernel's own: σ² = factor/γ, or σ² = factor/ε².
    """
    name = _only_one("width", spellings)
    if name is None:
        raise InputError("The width is missing; give sigma (or gamma, or epsilon).")
    value = read_positive(spellings[name], name, reading)
    if name == "sigma":
        return value * value
    if name not in factors:
        kernels = "the Gaussian" if name == "gamma" else "the Gaussian and the three quadrics"
        raise InputError(f"{name} has a meaning only for {kernels}; give sigma.")
    return factors[name] / (value if name == "gamma" else value * value)


def read_axis_widths(sigma: object, dim: int, reading: str = "exact") -> tuple[fmpq, ...] | None:
    """A width for each dimension, from a list or from text with commas; None for a single one."""
    listed = sigma.split(",") if isinstance(sigma, str) and "," in sigma else sigma
    if not is_row(listed):
        return None
    cells = as_rows(listed, "sigma")
    if len(cells) != dim:
        raise InputError(
            f"sigma has {count(len(cells), 'width')}, but the points have dimension {dim}. "
            "Give one width, with a decimal point, or one for each dimension."
        )
    return tuple(read_positive(cell, "sigma", reading) for cell in cells)


@dataclass(frozen=True)
class Ridge:
    """What is added to the kernel matrix's diagonal: nλ = `alpha`·σ^(−2p).

    So `alpha` is nλ̃. It is 0, and false, for interpolation.
    """

    alpha: fmpq
    p: fmpq

    def __bool__(self) -> bool:
        return bool(self.alpha != 0)

    def exact(self, width_squared: fmpq) -> fmpq | None:
        """nλ, where it is a rational of a manageable size."""
        if not self or self.p == 0 or width_squared == 1:
            return self.alpha
        size = width_squared.height_bits()
        if self.p.q > size or self.p * size > _MAX_EXACT_BITS:
            return None
        degree = int(self.p.q)
        root = fmpq(width_squared.p.root(degree), width_squared.q.root(degree))
        return self.alpha / root ** int(self.p.p) if root**degree == width_squared else None

    def log2(self, width_squared: fmpq) -> float:
        """An estimate of log₂ nλ."""
        return log2(self.alpha) - float(min(self.p, fmpq(10**100))) * log2(width_squared)


def read_ridge(
    n: int,
    *,
    lam: object = None,
    alpha: object = None,
    C: object = None,
    p: object = None,
    reading: str = "exact",
) -> Ridge:
    """The ridge for n points, from `lam` = λ, `alpha` = nλ or `C` = 1/(2nλ), and `p`."""
    power = fmpq(0) if p is None else read_positive(p, "p", reading, zero=True)
    match _only_one("regularization", {"lam": lam, "alpha": alpha, "C": C}):
        case "lam":
            return Ridge(n * read_positive(lam, "lam", reading, zero=True), power)
        case "alpha":
            return Ridge(read_positive(alpha, "alpha", reading, zero=True), power)
        case "C":
            return Ridge(1 / (2 * read_positive(C, "C", reading)), power)
        case _:
            return Ridge(fmpq(0 if p is None else n), power)
