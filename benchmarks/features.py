"""Time every public feature, from Python and from the command line, on two sizes of input.

    python benchmarks/features.py [part of a feature's name ...]

The large input is ten times a usual one. Python is timed in a warm process. The command line is
timed whole: start-up, reading the table, the work, and printing.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from measure import median_time, print_header, print_machine, print_row, seconds

import kernlim as kl
from kernlim.workflows.tables import TableOptions, read_dataset


class Data:
    """n random points in the plane, in memory and as the files that the commands name."""

    def __init__(self, n: int) -> None:
        rng = np.random.default_rng(n)
        self.n, self.X = n, rng.uniform(-1, 1, (n, 2))
        self.y = np.sin(3 * self.X[:, 0]) * self.X[:, 1] + rng.normal(0, 0.1, n)
        self.labels, self.at = np.sign(self.y), rng.uniform(-1, 1, (20, 2))
        tables = {"y": (self.X, self.y), "labels": (self.X, self.labels), "at": (self.at,)}
        for name, columns in (tables | {"vectors": (self.at[:4],), "X": (self.X,)}).items():
            np.savetxt(f"{name}.csv", np.column_stack(columns), fmt="%.17g", delimiter=",")


@dataclass
class Feature:
    name: str
    sizes: tuple[int, int]
    python: object = None
    command: str | None = None


def reference(name, sizes, quantity="predict", **options):
    target = "labels" if options.get("loss") in ("hinge", "logistic") else "y"
    flags = " ".join(f"--{key} {value}".removesuffix(" True") for key, value in options.items())
    flags += " --at at.csv" if quantity in ("predict", "variance") else ""
    return Feature(
        name,
        sizes,
        lambda d: str(kl.Tikhonov(d.X, getattr(d, target), **options).compute(quantity, d.at)),
        f"reference {target}.csv --quantity {quantity} {flags} --out kept.json",
    )


def limit(name, sizes, quantity="predict", **options):
    target = "labels" if "loss" in options else "y"
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    return Feature(
        name,
        sizes,
        lambda d: str(kl.flat_limit(d.X, getattr(d, target), **options).compute(quantity, d.at)),
        f"limit {target}.csv --at at.csv {flags}"
        + f" --quantity {quantity}" * (quantity != "predict"),
    )


def estimator(name, target="labels", sizes=(200, 50_000), method="predict", **options):
    options = options or {"n_vectors": 20, "random_state": 0}

    def fit_and_use(d):
        return getattr(getattr(kl, name)(**options).fit(d.X, getattr(d, target)), method)(d.X)

    return Feature(f"`{name}`: fit, and {method}", sizes, fit_and_use)


def kernel_ridge(d):
    return kl.audit("kernel_ridge", d.X, d.y, d.at, alpha=1e-6, sigma="1:1e3")


FEATURES = [
    Feature("`--help`", (1, 0), None, "--help"),
    Feature("Read a table", (100, 100_000), lambda d: read_dataset(Path("y.csv"), TableOptions())),
    reference("`predict`, interpolation, σ = 1e3", (20, 500), sigma="1e3"),
    reference("`predict`, p = 2.5, σ = 1e3", (20, 100_000), sigma="1e3", p="2.5"),
    reference("`variance`, α = 1e-6, σ = 1", (20, 1000), "variance", sigma="1", alpha="1e-6"),
    Feature("Its `recheck`", (20, 1000), lambda d: kl.recheck("kept.json"), "recheck kept.json"),
    reference("`log_likelihood`", (20, 1000), "log_likelihood", sigma="1", alpha="1e-6"),
    reference("Its gradient", (20, 300), "log_likelihood_gradient", sigma="1,2", alpha="1e-6"),
    reference("`leave_one_out`", (20, 500), "leave_one_out", sigma="1", alpha="1e-6"),
    reference("`inverse`, σ = 1e3", (20, 200), "inverse", sigma="1e3"),
    reference("`eigenvalues`, σ = 1e3", (20, 200), "eigenvalues", sigma="1e3"),
    reference("Thin-plate spline", (20, 500), kernel="thin_plate_spline"),
    reference("The same, 15 neighbors", (20, 100_000), kernel="thin_plate_spline", neighbors=15),
    reference("Kriging variance, degree 1", (20, 1000), "variance", kernel="matern52", sigma="1",
              alpha="1e-4", degree=1),
    Feature("Stencil, σ = 1e3", (13, 130),
            lambda d: str(kl.stencil(d.X, "laplacian", sigma="1e3")),
            "stencil X.csv --operator laplacian --sigma 1e3"),
    Feature("Stencil in the limit", (13, 130), lambda d: str(kl.stencil(d.X, "laplacian")),
            "stencil X.csv --operator laplacian"),
    reference("mpmath engine", (10, 100), sigma="1e3", engine="mpmath"),
    reference("Hinge loss", (20, 500), loss="hinge", sigma="1e3", C="1e7", bias=True),
    reference("Logistic loss", (20, 500), loss="logistic", sigma="1e3", C="1e7", bias=True),
    limit("Flat limit, interpolation", (10, 100)),
    limit("Flat limit of the variance", (10, 100), "variance"),
    limit("Flat limit, p = 2.5", (20, 100_000), p="2.5"),
    limit("Flat limit, hinge, p = 1", (20, 500), p="1", loss="hinge"),
    Feature("R_p in the plane (size is p)", (2, 20),
            lambda d: kl.regularizer("inverse_quadratic", 2, d.n).form,
            "derive --kernel inverse_quadratic --dim 2 --p {n}"),
    Feature("Certified ∇W, 4 vectors", (20, 500),
            lambda d: kl.Marginal(d.X, d.labels, d.at[:4], sigma=1, C=10).gradient(),
            "marginal labels.csv --vectors vectors.csv --sigma 1 --C 10"),
    Feature("Sweep of 7 widths", (20, 2000),
            lambda d: kl.sweep(d.X, d.y, sigma="10:1e7", p=2, at=d.at),
            "sweep y.csv --at at.csv --sigma 10:1e7 --p 2 --no-cache"),
    Feature("The same, scored", (20, 200),
            lambda d: kl.sweep(d.X, d.y, sigma="10:1e7", p=2, score="leave_one_out"),
            "sweep y.csv --sigma 10:1e7 --p 2 --score leave_one_out --no-cache"),
    Feature("Audit at 4 widths", (20, 500), kernel_ridge,
            "audit kernel_ridge --data y.csv --at at.csv --alpha 1e-6 --sigma 1:1e3"),
    estimator("SparseLargeMarginClassifier"),
    estimator("SparseLogisticRegression", method="predict_proba"),
    estimator("SparseFisherDiscriminant"),
    estimator("SparseOneClassSVM"),
    estimator("SparseKernelRidge", "y"),
    estimator("SparseKernelPCA", method="transform"),
    estimator("ReducedSetClassifier", sizes=(200, 10_000)),
    estimator("ReducedSVM"),
    estimator("StableKernelRidge", "y", sigma=1e3, p=2.5),
    Feature("One claim", (1, 0), lambda d: kl.verify("limits.theorem-12"),
            "verify limits.theorem-12"),
    Feature("One note", (1, 0), None, "notes certificates"),
    Feature("All notes as HTML", (1, 0), None, "notes --html book"),
]  # fmt: skip


def run(command: str) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "kernlim", *shlex.split(command)], capture_output=True
    )
    if done.returncode > command.startswith("audit"):  # An audit that finds a failure exits with 1.
        sys.exit(f"kernlim {command}: {done.stderr.decode()}")


def measure(feature: Feature, n: int) -> list[str]:
    if not n:
        return ["", "", ""]
    data, times = Data(n), ["", ""]
    if "recheck" in feature.name:
        run(FEATURES[FEATURES.index(feature) - 1].command)
    if feature.command:
        times[1] = seconds(median_time(partial(run, feature.command.format(n=n))))
    if feature.python:
        times[0] = seconds(median_time(partial(feature.python, data), budget=2.5, repeats=3))
    return [f"{n:,}" if feature.sizes[1] else "", *times]


if __name__ == "__main__":
    print_machine()
    print_header(["Feature", "Small", "Python", "Command", "Large", "Python", "Command"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for feature in FEATURES:
            if not sys.argv[1:] or any(word in feature.name for word in sys.argv[1:]):
                print_row([feature.name, *(c for n in feature.sizes for c in measure(feature, n))])
