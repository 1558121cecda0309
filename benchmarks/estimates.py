"""The estimates that the limit on work judges, against the CPU time and memory really used.

    python benchmarks/estimates.py [--most SECONDS] [WORD ...]

runs the cases whose names hold every word, each in a process of its own (so not on Windows). The
estimate shown is the largest that was checked before the work: in the first fifth of the time,
or the first half second.
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil
from measure import print_header, print_machine, print_row, seconds

from kernlim import Marginal, Tikhonov, flat_limit
from kernlim.core.bounds import Work
from kernlim.core.errors import KernlimError
from kernlim.workflows.render.objective_report import MarginalReport

# A case reads its data, which is not measured, and returns the work to be measured.
Case = Callable[[], Callable[[], object]]
CLASSIFIERS = ("hinge", "squared_hinge", "logistic")


def sample(n: int, dim: int, seed: int = 0, places: int | None = None) -> Any:
    """Points of the unit cube: floats, or decimals with so many places."""
    points = np.random.default_rng(seed).random((n, dim))
    return points if places is None else np.char.mod(f"%.{places}f", points).tolist()


def targets(points: Any, loss: str, rare: bool = False, noise: float = 0.3) -> Any:
    """A noisy wave or its sign. A rare class is 3% of the rows, scattered among the others."""
    x, draw = np.array(points, float), np.random.default_rng(1)
    if rare:
        return np.where(np.arange(len(x)) < 0.03 * len(x), 1, -1)
    wave = np.sin(5 * x[:, 0] + 2 * x[:, -1]) + noise * draw.standard_normal(len(x))
    return np.where(wave > 0, 1, -1) if loss in CLASSIFIERS else np.round(1000 * wave).astype(int)


def reference(
    n: int, dim: int, quantity: str = "predict", digits: int = 30, tests: int = 5, **model: Any
) -> Case:
    def prepare() -> Callable[[], object]:
        X, loss = sample(n, dim), model.get("loss", "square")
        y = targets(X, loss, model.pop("rare", False), model.pop("noise", 0.3))
        fit = Tikhonov(X, y if loss in CLASSIFIERS else y / 1024, **model)
        return lambda: fit.compute(quantity, sample(tests, dim, 2), digits)

    return prepare


def marginal(n: int, vectors: int, dim: int = 2, digits: int = 30, **model: Any) -> Case:
    def prepare() -> Callable[[], object]:
        X, Z = sample(n, dim), sample(vectors, dim, 2)
        y = targets(X, "hinge", model.pop("rare", False))
        return lambda: MarginalReport.compute(Marginal(X, y, Z, **model), digits)

    return prepare


def limit(n: int, dim: int, quantity: str = "predict", places: Any = None, **model: Any) -> Case:
    def prepare() -> Callable[[], object]:
        X = sample(n, dim, places=places)
        y = targets(X, model.get("loss", "square"))
        at = [sample(3, dim, 2, places)] if quantity == "predict" else []
        return lambda: getattr(flat_limit(X, y, **model), quantity)(*at)

    return prepare


def _cases() -> dict[str, Case]:
    cases = {}

    def add(kind: Callable[..., Case], *sizes: Any, **model: Any) -> None:
        settings = [*map(str, sizes), *(f"{key}={value}" for key, value in model.items())]
        cases[f"{kind.__name__} {' '.join(settings)}"] = kind(*sizes, **model)

    add(reference, 800, 3, sigma=1, alpha="1e-3", kernel="matern32")
    add(reference, 2500, 6, sigma="0.5", alpha="1e-6")
    add(reference, 1200, 6, "log_likelihood_gradient", sigma="0.5", alpha="1e-6")
    add(reference, 1200, 3, "variance", tests=600, sigma=1, alpha="1e-4", kernel="matern52")
    add(reference, 700, 4, "leave_one_out", sigma=10, alpha="1e-25", kernel="matern52")
    add(reference, 700, 2, "leave_one_out", kernel="thin_plate_spline")
    add(reference, 300, 2, sigma=1)
    add(reference, 150, 1, sigma=100, kernel="inverse_quadratic")
    add(reference, 200, 2, sigma="1e20")
    add(reference, 100, 2, digits=3000, sigma=1, kernel="matern52")
    add(reference, 300, 40, sigma=3, kernel="exponential_dot")
    add(reference, 200, 2, "variance", tests=200, sigma="0.3", alpha="1e-8")
    add(reference, 50, 2, tests=10_000, sigma="0.3", kernel="multiquadric")
    add(reference, 200, 2, "inverse", sigma="0.1")
    add(reference, 250, 3, "leave_one_out", sigma=1, kernel="matern12", bias=True)
    add(reference, 200, 2, "log_likelihood_gradient", sigma=1, alpha="0.01")
    add(reference, 300, 2, "logdet", sigma=1, kernel="1/(1+r**2)**3")
    add(reference, 100, 2, "eigenvalues", sigma=3)
    add(reference, 150, 2, sigma="0.001")
    add(reference, 120, 2, sigma=1, alpha=1, kernel="besselj(0,r)")
    add(reference, 10_000, 2, sigma=30, alpha="1e-3")
    add(reference, 5000, 1, "leave_one_out", sigma=2, alpha="1e-3")
    add(reference, 25, 2, sigma=1, engine="mpmath")
    for loss in ("hinge", "squared_hinge", "logistic", "absolute", "huber"):
        add(reference, 200, 2, loss=loss, sigma="0.3", C=10, bias=True)
        add(reference, 1500, 1, loss=loss, sigma=30, C=10, bias=True)
    add(reference, 200, 5, loss="epsilon_insensitive", sigma="0.5", C=1000, kernel="matern32")
    add(reference, 100, 2, loss="hinge", sigma="1e6", C="1e40", kernel="inverse_quadratic")
    add(reference, 60, 2, loss="hinge", sigma=1, C=10, digits=2000)
    add(reference, 60, 2, loss="logistic", sigma=1, C=10, digits=2000)
    add(reference, 20, 2, loss="logistic", sigma=1, C="1e300")
    add(reference, 8, 2, loss="logistic", sigma=1, C="1e10000")
    add(reference, 24, 2, loss="logistic", sigma=1, C="1e10000", bias=True)
    add(reference, 200, 2, loss="hinge", sigma="0.3", C=1, bias=True, rare=True)
    add(reference, 300, 2, loss="hinge", sigma=3, C=1, bias=True, rare=True)
    add(reference, 500, 1, loss="hinge", sigma=10, C=1, bias=True, rare=True)
    add(reference, 1000, 2, loss="hinge", sigma=1000, C=1, bias=True, rare=True)
    add(marginal, 100, 10, sigma="1e-4", C=10)
    add(marginal, 100, 10, sigma="3e-3", C=10)
    add(marginal, 100, 10, sigma="1e-4", machine="kfd")
    add(marginal, 100, 10, sigma="1e6", C=10)
    add(marginal, 1000, 20, sigma="0.3", C=10)
    add(marginal, 300, 10, sigma="0.3", C=1, rare=True)
    add(marginal, 2000, 20, 10, sigma=1, machine="kfd")
    add(marginal, 100, 10, digits=2000, sigma=1, C=10, kernel="matern52")
    add(limit, 45, 2, places=3)
    add(limit, 66, 2, places=6)
    add(limit, 60, 1, places=6, kernel="inverse_quadratic")
    add(limit, 300, 2)
    add(limit, 150, 3, kernel="inverse_multiquadric")
    add(limit, 100, 2, kernel="matern32")
    add(limit, 40, 1, places=6, kernel="matern52")
    add(limit, 45, 2, "det", places=4)
    add(limit, 100, 2, "eigenvalues")
    add(limit, 20_000, 2, p=2)
    add(limit, 5000, 3, places=4, p=3)
    add(limit, 500, 2, places=4, p=2, loss="hinge")
    add(limit, 200, 2, p=3, loss="absolute")
    add(limit, 2000, 2, p=2, loss="logistic")
    return cases


def _run(case: Case, report: Connection) -> None:
    """Send each estimate as it is checked, with the CPU time so far, and then the outcome."""
    work, require = case(), Work.require
    start, resident = time.process_time(), psutil.Process().memory_info().rss

    def recorded(estimate: Work, *args: Any, **keywords: Any) -> None:
        report.send((time.process_time() - start, estimate))
        require(estimate, *args, **keywords)

    Work.require = recorded
    try:
        work()
        outcome = ""
    except KernlimError as error:
        outcome = type(error).__name__
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    report.send((outcome, Work(time.process_time() - start, max(0, peak - resident))))


def measure(case: Case, most: float) -> tuple[Work, Work, str]:
    """The early estimate, what was used, and why the case ended if it did not finish."""
    context = multiprocessing.get_context("fork")
    inbox, report = context.Pipe(duplex=False)
    child = context.Process(target=_run, args=(case, report))
    child.start()
    report.close()
    process, checked = psutil.Process(child.pid), []
    outcome, used = "stopped", Work(most)
    while process.cpu_times().user < most:
        if inbox.poll(0.2):
            when, work = inbox.recv()
            if isinstance(when, str):
                outcome, used = when, work
                break
            checked.append((when, work))
    child.kill()
    child.join()
    early = [work for when, work in checked if when <= max(0.5, used.seconds / 5)] or [
        checked[0][1]
    ]
    return Work(max(w.seconds for w in early), max(w.memory for w in early)), used, outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--most", type=float, default=60, help="CPU seconds for one case")
    arguments = parser.parse_args()
    print_machine()
    print_header(["Case", "Estimate", "CPU time", "Ratio", "Estimate, MB", "Peak, MB"])
    gaps = []
    for name, case in _cases().items():
        if all(word in name for word in arguments.words):
            estimate, used, outcome = measure(case, arguments.most)
            ratio = used.seconds / estimate.seconds
            gaps.append(max(ratio, 1 / ratio))
            spent = f"{seconds(used.seconds)} {outcome}".strip()
            megabytes = (f"{work.memory / 1e6:.0f}" for work in (estimate, used))
            print_row([name, seconds(estimate.seconds), spent, f"{ratio:.2g}", *megabytes])
    print(
        f"\n{sum(gap <= 5 for gap in gaps)} of {len(gaps)} are within 5× of the estimate. "
        f"The median is off by {statistics.median(gaps):.1f}×, and the worst by {max(gaps):.1f}×."
    )


if __name__ == "__main__":
    main()
