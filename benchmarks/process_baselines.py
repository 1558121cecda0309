"""A Gaussian process's quantities, from one elimination or determinant of python-flint's own."""

from dataclasses import dataclass
from fractions import Fraction
from operator import mul

from baselines import KERNELS, Case
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

import kernlim as kl

# −σ·∂κ/∂σ, from r² and the kernel's value.
STRETCHES = {"gaussian": lambda t, value: -t * value}


def _exact(value) -> fmpq:
    return fmpq(*Fraction(value).as_integer_ratio())


@dataclass(frozen=True)
class ProcessCase(Case):
    """Another `quantity` than the prediction, with a ridge `alpha`."""

    quantity: str = "log_likelihood"

    @property
    def key(self) -> str:
        return f"{super().key} {self.quantity}"

    def with_kernlim(self, **changes) -> kl.Values:
        return self.fit(**changes).compute(self.quantity, self.data[2], self.digits)

    def _squares(self, rows) -> list[list[fmpq]]:
        """r² between these and the data, exactly, as one matrix product."""
        scale = 1 / _exact(self.sigma)
        left, right = (
            [[_exact(a) * scale for a in x] for x in part.tolist()] for part in (rows, self.data[0])
        )
        first = fmpq_mat([[*x, sum(map(mul, x, x)), 1] for x in left])
        second = fmpq_mat([[*(-2 * a for a in z), 1, sum(map(mul, z, z))] for z in right])
        return (first * second.transpose()).tolist()

    def with_flint(self, bits: int, algorithm: str, det_bits: int | None = None) -> list[arb]:
        """Arb preconditions a determinant, which therefore needs fewer bits than `lu` does."""
        n, formula, squares = self.n, KERNELS[self.kernel], self._squares(self.data[0])
        with ctx.workprec(bits):
            K = [[formula(arb(t), arb) for t in row[: i + 1]] for i, row in enumerate(squares)]
            A = arb_mat([row + [K[j][i] for j in range(i + 1, n)] for i, row in enumerate(K)])
            A += arb(_exact(self.alpha))
            y = arb_mat(n, 1, self.data[1].tolist())

            def solve(sides: arb_mat) -> arb_mat:
                return A.solve(sides, algorithm=algorithm, nonstop=True)

            if self.quantity == "log_likelihood":
                fit = (y.transpose() * solve(y))[0, 0]
                with ctx.workprec(det_bits or bits):
                    det = A.det()
                return [-(fit + det.log() + n * (2 * arb.pi()).log()) / 2]
            if self.quantity == "variance":
                cross = [[formula(arb(t), arb) for t in row] for row in self._squares(self.data[2])]
                weights = solve(arb_mat(cross).transpose()).transpose().tolist()
                prior = formula(arb(0), arb)
                return [prior - sum(map(mul, k, w)) for k, w in zip(cross, weights, strict=True)]
            H = solve(arb_mat(n, n) + 1)
            c = (H * y).entries()
            if self.quantity == "leave_one_out":
                return [y[i, 0] - c[i] / H[i, i] for i in range(n)]
            return self._gradient(K, squares, H, c, y.entries())

    def _gradient(self, K, squares, H: arb_mat, c: list[arb], y: list[arb]) -> list[arb]:
        """In σ, the amplitude and α. Only the first takes a pass over the matrix."""
        stretch, by_width = STRETCHES[self.kernel], arb(0)
        for i, row in enumerate(H.tolist()):
            changes = list(map(stretch, squares[i][:i], K[i]))
            by_width += sum(map(mul, row, changes)) - c[i] * sum(map(mul, c, changes))
        by_alpha = (sum(map(mul, c, c)) - H.trace()) / 2
        by_amplitude = (sum(map(mul, y, c)) - self.n) / 2 - by_alpha * _exact(self.alpha)
        return [by_width / _exact(self.sigma), by_amplitude, by_alpha]
