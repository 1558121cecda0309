"""Seeded layouts of points, and the ways in which rounding reaches them.

This prints the share of each kind that is refused as ambiguous: python -m tests.rounded_layouts
"""

import numpy as np

import kernlim as kl


def _turned(X, draw):
    angle = draw.uniform(0.1, 1.4)
    return X @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _line(draw):
    steps = np.linspace(0, 1, draw.integers(5, 12))
    return np.outer(steps, draw.uniform(0.3, 3, 2)) + draw.uniform(-1, 1, 2)


def _plane(draw):
    return draw.uniform(-1, 1, (draw.integers(7, 14), 2)) @ draw.normal(size=(2, 3))


def _circle(draw):
    n = draw.integers(8, 14)
    angles = 2 * np.pi * np.arange(n) / n + draw.uniform()
    return np.column_stack([np.cos(angles), np.sin(angles)]) * draw.uniform(1, 3)


def _grid(draw):
    return np.array(list(np.ndindex(*draw.integers(3, 6, 2))))


def _size(draw):
    return draw.integers(3, 26), draw.integers(1, 4)


def _clusters(draw):
    n, dim = _size(draw)
    return draw.normal(size=(3, dim))[draw.integers(3, size=n)] + draw.normal(0, 0.1, (n, dim))


def _uneven_grid(draw):
    levels = draw.uniform(size=(2, 4))
    return np.array([(a, b) for a in levels[0] for b in levels[1]])


def _body_masses(draw):
    height, weight = draw.normal([1.7, 70], [0.1, 10], (draw.integers(8, 25), 2)).T
    return np.column_stack([height, weight, weight / height**2])


def _growth(draw):
    days = draw.uniform(0, 200, draw.integers(6, 16))
    return np.column_stack([days, np.exp(days / 50) + draw.normal(0, 1e-4, len(days))])


def _part_of_grid(draw):
    steps = draw.permutation(list(np.ndindex(9, 9)))[: draw.integers(5, 30)]
    return draw.integers(200) + steps * draw.choice([0.125, 0.333, 1 / 3, 1 / 64])


def _standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _printed(form):
    return lambda X: [[format(x, form) for x in row] for row in X]


DEGENERATE = {
    "line": _line,
    "plane": _plane,
    "circle": _circle,
    "turned grid": lambda draw: _turned(_grid(draw), draw),
}
SCATTERED = {
    "uniform": lambda draw: draw.uniform(size=_size(draw)),
    "normal": lambda draw: draw.normal(size=_size(draw)),
    "lognormal": lambda draw: draw.lognormal(size=_size(draw)),
    "clusters": _clusters,
    "uneven grid": _uneven_grid,
    "noisy line": lambda draw: (X := _line(draw)) + draw.normal(0, 0.03, X.shape),
}
MEASURED = {"body masses": _body_masses, "growth": _growth, "part of a grid": _part_of_grid}
EXACT = {
    "integer grid": lambda draw: _grid(draw) * draw.integers(1, 1000, 2),
    "integers": lambda draw: draw.integers(-(10**6), 10**6, _size(draw)),
    "dyadic grid": lambda draw: _grid(draw) * draw.integers(1, 1000, 2) / 1024,
    "dyadic": lambda draw: draw.integers(0, 2 ** (k := draw.integers(2, 40)), _size(draw)) / 2**k,
}
ROUNDINGS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype("float32"),
    "float32, widened": lambda X: X.astype("float32").astype(float),
    "float32, printed": lambda X: X.astype("float32").astype(str),
    "float16, widened": lambda X: X.astype("float16").astype(float),
    "+ 1e3 − 1e3": lambda X: (X + 1e3) - 1e3,
    "+ 1e9 − 1e9": lambda X: (X + 1e9) - 1e9,
    "+ 1e3, standardised": lambda X: _standardised(X + 1e3),
    "float32, standardised": lambda X: _standardised(X.astype("float32").astype(float)),
    "floats of 10 decimals": lambda X: X.round(10),
}
# These mean the numbers written.
DECIMALS = {
    "text of 3 decimals": _printed(".3f"),
    "text of 6 decimals": _printed(".6f"),
    "text of 10 digits": _printed(".10g"),
    "floats of 3 decimals": lambda X: X.round(3),
    "floats of 6 decimals": lambda X: X.round(6),
}


def is_refused(points):
    try:
        kl.flat_limit(points)
    except kl.OutsideMethodError as error:
        return "ambiguous" in str(error)
    return False


def refusals(layout, rounding, draws):
    """How many of so many seeded draws are refused."""
    return sum(is_refused(rounding(layout(np.random.default_rng(seed)))) for seed in range(draws))


def main(draws=100):
    def share(layouts, rounding):
        refused = sum(refusals(layout, rounding, draws) for layout in layouts)
        return f"{refused} of {draws * len(layouts)}"

    print("| Rounding |", " | ".join(DEGENERATE), "| scattered |")
    for name, rounding in ROUNDINGS.items():
        counts = [str(refusals(layout, rounding, draws)) for layout in DEGENERATE.values()]
        print(f"| {name} |", " | ".join(counts), f"| {share(SCATTERED.values(), rounding)} |")
    for name, rounding in DECIMALS.items():
        print(f"Ordinary, as {name}:", share((SCATTERED | MEASURED).values(), rounding))
    print("Integers and dyadic numbers:", share(EXACT.values(), np.asarray))


if __name__ == "__main__":
    main()
