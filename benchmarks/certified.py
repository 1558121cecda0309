"""Certified predictions beside python-flint and mpmath, each told the precision that it needs.

    python benchmarks/certified.py [targets] [others] [growth] [general] [--no-mpmath]
    python benchmarks/certified.py process
    python benchmarks/certified.py large

Those precisions are searched for once, untimed, and kept in precisions.json.
"""

import argparse
import functools
import json
import statistics
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from baselines import Case, least_bits
from measure import median_time, print_header, print_machine, print_row, seconds, times
from process_baselines import ProcessCase

from kernlim.numerics.certified.system import System

PRECISIONS = Path(__file__).with_name("precisions.json")
FLAT_RIDGE = Case("flat ridge", "gaussian", 1000, 2, "1e3", p="2.5")
EVERYDAY_GP = Case("everyday GP", "gaussian", 1000, 8, "1", alpha="1e-6")
EXTREME = Case("extreme", "gaussian", 100, 2, "1e50")
TARGETS = {
    Case("small", "gaussian", 50, 1, "1e3"): 2,
    Case("dense", "gaussian", 300, 2, "1e3"): 2,
    Case("dense, other kernel", "inverse_quadratic", 200, 3, "1e3"): 1.3,
    EXTREME: 5,
    Case("extreme", "gaussian", 50, 1, "1e300"): 500,
    Case("extreme", "inverse_quadratic", 50, 1, "1e300"): 50,
    Case("extreme", "multiquadric", 50, 1, "1e300"): 50,
    Case("Figure 4", "gaussian", 150, 1, "1e6", p="5.5"): 10,
    FLAT_RIDGE: 100,
    # Two thirds of the Gaussian's.
    replace(FLAT_RIDGE, kernel="exp(-r**2)"): 67,
    replace(FLAT_RIDGE, kernel="inverse_quadratic"): 25,
    replace(FLAT_RIDGE, kernel="inverse_multiquadric"): 25,
    EVERYDAY_GP: 4,
    Case("harder GP", "gaussian", 1000, 3, "1", alpha="1e-10"): 3,
    Case("50 digits", "gaussian", 100, 2, "1e6", digits=50): 0.8,
}
PROCESS = {
    ProcessCase(**vars(EVERYDAY_GP) | {"tests": tests}, quantity=quantity): target
    for quantity, tests, target in [
        ("log_likelihood", 20, 8),
        ("leave_one_out", 20, 4),
        ("log_likelihood_gradient", 20, 4),
        ("variance", 1000, 4),
    ]
}
OTHERS = {
    Case("other", kernel, n, dim, sigma, alpha=alpha): 1
    for kernel in ("gaussian", "inverse_quadratic", "multiquadric", "matern32")
    for n, dim, sigma, alpha in [
        (50, 1, "0.1", None),
        (50, 1, "1", "1e-3"),
        (50, 2, "1e8", None),
        (50, 3, "1", None),
        (120, 1, "10", None),
        (120, 2, "0.3", None),
        (200, 5, "30", "1e-20"),
    ]
}


def search(case: Case, library: str) -> list:
    needed, condition = case.digits * 3.33, System(case.fit().problem).condition_bits
    least = int(needed + condition)
    if library == "mpmath":
        return [least_bits(lambda b: case.mpmath_surplus(case.with_mpmath(b)), least, needed)]

    def choice(algorithm: str, start: int) -> list:
        bits = least_bits(
            lambda b: case.flint_surplus(case.with_flint(b, algorithm)), start, needed
        )
        return [bits, algorithm]

    def time_of(choice: list) -> float:
        return median_time(lambda: case.with_flint(*choice))

    lu = choice("lu", least + condition + min(3 * case.n, 1500))
    # No solve in balls loses less than the condition number, so this may rule `precond` out.
    if time_of([least - 16, "precond"]) > (lu_time := time_of(lu)):
        return lu
    precond = choice("precond", least + condition)
    return precond if time_of(precond) < lu_time else lu


def baseline_time(case: Case, library: str) -> tuple[float, list]:
    known = json.loads(PRECISIONS.read_text()) if PRECISIONS.exists() else {}
    key = f"{library} {case.key}"
    if key not in known:
        known[key] = search(case, library)
        lines = ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in known.items())
        PRECISIONS.write_text(f"{{\n{lines}\n}}\n")
    results = []
    elapsed = median_time(lambda: results.append(getattr(case, f"with_{library}")(*known[key])))
    if getattr(case, f"{library}_surplus")(results[0]) < 0:
        sys.exit(f"The precision kept for {key} is too low; delete its line.")
    return elapsed, known[key]


def compare(cases: dict[Case, float], with_mpmath: bool) -> list[float]:
    columns = "Case, Kernel, n, d, σ, Ridge, Route, kernlim, python-flint, Ratio, Target, To mpmath"
    print_header(columns.split(", "))
    ratios = []
    for case, target in cases.items():
        fit = case.fit()
        fit.predict(case.data[2], case.digits)
        ours = median_time(case.with_kernlim, budget=4)
        flint, (bits, algorithm) = baseline_time(case, "flint")
        slow = (
            times(baseline_time(case, "mpmath")[0] / ours) if with_mpmath and case.n <= 300 else ""
        )
        ratios.append(flint / ours)
        ridge = f"p = {case.p}" if case.p else f"α = {case.alpha}" if case.alpha else "none"
        print_row(
            [
                *(case.name, case.kernel, case.n, case.dim, case.sigma, ridge),
                *(fit.provenance["predict"]["route"], seconds(ours)),
                f"{seconds(flint)} (`{algorithm}`, {bits:,} bits)",
                times(flint / ours),
                f"{target}×" + (", missed" if flint / ours < target else ""),
                slow,
            ]
        )
    return ratios


def process() -> None:
    print_header(["Quantity of the everyday GP", "kernlim", "python-flint", "Ratio", "Target"])
    for case, target in PROCESS.items():
        ours = median_time(case.with_kernlim, budget=9)
        flint, (bits, algorithm, *_) = baseline_time(case, "flint")
        print_row(
            [
                *(case.quantity, seconds(ours)),
                f"{seconds(flint)} (`{algorithm}`, {bits:,} bits)",
                times(flint / ours),
                f"{target}×" + (", missed" if flint / ours < target else ""),
            ]
        )


def peak_memory() -> str:
    import resource

    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def large() -> None:
    """The targets at n = 10,000 are 130 times and 8 GB."""
    base = median_time(EVERYDAY_GP.with_kernlim, budget=5)
    print_header(["Everyday GP, n", "Time", "Against n = 1,000", "Peak memory so far"])
    print_row(["1,000", seconds(base), times(1), peak_memory()])
    for n in (3000, 10_000):
        elapsed = median_time(replace(EVERYDAY_GP, n=n).with_kernlim, budget=8)
        print_row([f"{n:,}", seconds(elapsed), times(elapsed / base), peak_memory()])


def growth() -> None:
    kernels = "gaussian", "inverse_quadratic", "inverse_multiquadric"
    cases = [replace(FLAT_RIDGE, kernel=kernel) for kernel in kernels]
    bases = {case: median_time(case.with_kernlim) for case in cases}
    print_header(["Kernel", "n", "Time", "Against n = 1,000", "Peak memory so far"])
    for n in (1000, 10_000, 100_000):
        for case, base in bases.items():
            elapsed = median_time(replace(case, n=n).with_kernlim, budget=8)
            peak = peak_memory()
            print_row([case.kernel, f"{n:,}", seconds(elapsed), times(elapsed / base), peak])


def general() -> None:
    print_header(["Case", "Plain", "Degree 2 and four targets", "Sample weights"])
    for case in (FLAT_RIDGE, EVERYDAY_GP, EXTREME):
        rng = np.random.default_rng(0)
        tail = {"degree": 2, "y": rng.normal(size=(case.n, 4))}
        plain, *others = (
            median_time(functools.partial(case.with_kernlim, **change), budget=12)
            for change in ({}, tail, {"sample_weight": rng.uniform(0.5, 2, case.n)})
        )
        print_row([case.name, seconds(plain), *(times(other / plain) for other in others)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "targets", "others", "general"])
    parser.add_argument("--no-mpmath", action="store_true")
    options = parser.parse_args()
    print_machine()
    # First, so that the peak memory is its own.
    if "growth" in options.parts:
        growth()
    if "large" in options.parts:
        large()
    if "process" in options.parts:
        process()
    if "targets" in options.parts:
        compare(TARGETS, not options.no_mpmath)
    if "others" in options.parts:
        mean = statistics.geometric_mean(compare(OTHERS, with_mpmath=False))
        print(f"\nGeometric mean: {mean:.2f}×; target 2×" + ", missed" * (mean < 2))
    if "general" in options.parts:
        general()
