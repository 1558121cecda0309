"""The benchmark data sets, and the figures that Wu, Schölkopf and Bakır (2006) give for them.

--data DIR holds NAME.npz for each set, directly or in a subfolder. Each has X, y, and
train_idx and test_idx with one row of indices for each split.
"""

import argparse
import functools
from pathlib import Path

import numpy as np

SMALL = ["banana", "breast_cancer", "titanic", "waveform", "german", "image"]

# C and γ. The paper gives them for USPS only; the small sets take their benchmark's usual values.
PARAMETERS = {
    "usps": (10, 1 / 128),
    "banana": (316.2, 1),
    "breast_cancer": (15.19, 1 / 50),
    "titanic": (100_000, 1 / 2),
    "waveform": (1, 1 / 20),
    "german": (3.162, 1 / 55),
    "image": (500, 1 / 30),
    "ijcnn1": (32, 2),
    "adult": (1, 0.05),
}

# Each list has the six small sets, and then USPS.
SUPPORT_VECTORS = [86.7, 112.8, 70.6, 158.9, 408.2, 172.1, 2683]
PUBLISHED = {
    "SVM": [11.8, 28.6, 22.1, 9.9, 22.5, 2.8, 4.3],
    "RS, 5%": [39.4, 28.8, 37.4, 9.9, 22.9, 37.6, 4.9],
    "MRS, 5%": [27.6, 28.8, 23.9, 10.0, 22.5, 19.4, 4.9],
    "RSVM, 5%": [29.9, 29.5, 24.5, 15.1, 23.6, 23.6, 11.6],
    "MRSVM, 5%": [28.1, 29.4, 24.8, 14.7, 23.9, 20.7, 11.5],
    "SLMC random, 5%": [16.5, 27.9, 26.4, 9.9, 22.3, 5.2, 4.9],
    "SLMC k-means, 5%": [16.2, 26.8, 24.4, 9.9, 22.7, 6.0, 4.9],
    "RS, 10%": [21.9, 27.9, 26.6, 10.0, 22.9, 18.3, 4.7],
    "MRS, 10%": [17.5, 29.0, 22.6, 9.9, 22.6, 6.9, 4.8],
    "RSVM, 10%": [17.5, 31.0, 22.9, 11.6, 24.5, 14.2, 8.2],
    "MRSVM, 10%": [16.9, 30.3, 23.9, 11.8, 23.7, 12.7, 8.0],
    "SLMC random, 10%": [11.0, 27.9, 22.4, 9.9, 22.9, 3.6, 4.7],
    "SLMC k-means, 10%": [10.9, 27.3, 23.2, 9.9, 22.7, 3.8, 4.6],
    "RVM": [10.8, 29.9, 23.0, 10.9, 22.2, 3.9, 5.1],
    "RVM's vectors, % of SVM's": [13.2, 5.6, 92.5, 9.2, 3.1, 20.1, 11.8],
    "KFD": [10.8, 25.8, 23.2, 9.9, 23.7, 3.3],
    "SKFD, 10%": [10.8, 25.5, 23.5, 9.9, 23.5, 4.0],
}


def budget(name: str, percent: int) -> int:
    """That share of the published number of support vectors."""
    return round(SUPPORT_VECTORS[[*SMALL, "usps"].index(name)] * percent / 100)


def parameters(name: str) -> dict:
    return dict(zip(("C", "gamma"), PARAMETERS[name], strict=True))


@functools.cache
def splits(folder: Path, name: str) -> list[tuple]:
    """X, y, X_test and y_test for each split."""
    paths = [folder / f"{name}.npz", *sorted(folder.glob(f"*/{name}.npz"))]
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        raise SystemExit(f"{paths[0]} is missing.")
    with np.load(path) as table:
        X, y = table["X"].astype(float), table["y"]
        pairs = list(zip(table["train_idx"], table["test_idx"], strict=True))
    X = 2 * X - 1 if name == "usps" else X
    return [(X[train], y[train], X[test], y[test]) for train, test in pairs]


def error(model, X, y) -> float:
    return 100 * float(np.mean(model.predict(X) != y))


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def argument_parser(description: str, parts: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    return parser
