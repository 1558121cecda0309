"""Answers by routes that share no code with the package."""

from fractions import Fraction

import sympy


def correctly_rounded(number, digits):
    """A fraction rounded to significant digits, ties to even, in integers alone."""
    if number == 0:
        return number
    size = abs(number)
    unit = Fraction(10) ** int(
        (size.numerator.bit_length() - size.denominator.bit_length()) * 0.301
    )
    while unit > size:
        unit /= 10
    while unit * 10 <= size:
        unit *= 10
    unit /= 10 ** (digits - 1)
    return round(number / unit) * unit


class InverseQuadratic:
    """Every rational quantity of square loss with the kernel 1/(1 + r²), from its definition."""

    def __init__(self, X, y, sigma, alpha=0, amplitude=1, bias=False):
        self.X, self.y, self.settings = X, sympy.Matrix(y), (sigma, alpha, amplitude, bias)
        self.K = self.gram(X, X)
        self.A = self.K + alpha * sympy.eye(len(X))
        ones = sympy.ones(len(X), 1)
        system = sympy.Matrix([[self.A, ones], [ones.T, sympy.zeros(1)]]) if bias else self.A
        solution = system.inv() * sympy.Matrix([*y, 0][: system.rows])
        self.c, self.b = solution[: len(X), :], solution[-1] if bias else sympy.S.Zero

    def gram(self, rows, columns):
        sigma, _, amplitude, _ = self.settings
        squares = [
            [sum((a - b) ** 2 for a, b in zip(x, z, strict=True)) for z in columns] for x in rows
        ]
        return sympy.Matrix(
            [[amplitude / (1 + Fraction(d) / sigma**2) for d in r] for r in squares]
        )

    def predict(self, at):
        return [value + self.b for value in self.gram(at, self.X) * self.c]

    def values(self, quantity, at):
        X, y = self.X, list(self.y)
        norm = (self.c.T * self.K * self.c)[0]
        match quantity:
            case "predict":
                found = self.predict(at)
            case "variance":
                k = self.gram(at, X)
                found = (self.gram(at, at) - k * self.A.inv() * k.T).diagonal()
            case "leave_one_out":
                fits = [
                    InverseQuadratic(X[:i] + X[i + 1 :], y[:i] + y[i + 1 :], *self.settings)
                    for i in range(len(X))
                ]
                found = [fit.predict([x])[0] for fit, x in zip(fits, X, strict=True)]
            case "objective":
                errors = sympy.Matrix(self.predict(X)) - self.y
                found = [self.settings[1] * norm + errors.dot(errors)]
            case _:
                found = {
                    "coefficients": self.c,
                    "bias": [self.b],
                    "norm": [norm],
                    "inverse": self.A.inv(),
                    "det": [self.A.det()],
                }[quantity]
        return [Fraction(int(value.p), int(value.q)) for value in found]
