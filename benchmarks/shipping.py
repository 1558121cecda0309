"""What a fitted model costs in use: a single row, a batch, and input that is sparse.

python benchmarks/shipping.py --data DIR [--only rows sparse]
"""

import tracemalloc
import warnings

import numpy as np
import onnxruntime
from measure import CLOCK, median_time, print_header, print_machine, print_row, seconds, times
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sparse_data import argument_parser, parameters, splits, verdict
from threadpoolctl import threadpool_limits

import kernlim as kl

VECTORS = 50
SINGLE_ROWS = 300
# Rows, features and stored numbers.
SPARSE_SIZES = [(2_000, 20_000, 25_000), (20_000, 20_000, 250_000), (2_000, 40_000, 25_000)]
SEEDS = 5


def onnx_predictor(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(kl.to_onnx(model).SerializeToString(), options)
    return lambda rows: session.run(None, {"X": rows})[0]


def row_time(predict, X):
    rows = list(X[:SINGLE_ROWS, None])
    return median_time(lambda: [predict(row) for row in rows]) / len(rows)


def single_rows(folder):
    X, y, X_test, _ = splits(folder, "ijcnn1")[0]
    settings, short = parameters("ijcnn1"), X_test.astype(np.float32)
    model = kl.SparseLargeMarginClassifier(VECTORS, random_state=0, **settings).fit(X, y)
    # The network's time to predict does not depend on how well it is trained.
    network = MLPClassifier(VECTORS, max_iter=2, random_state=0).fit(X, y)
    svc, exported = SVC(**settings).fit(X, y), onnx_predictor(model)
    contenders = {
        "`SVC`": (svc.predict, X_test),
        "`MLPClassifier`": (network.predict, X_test),
        "kernlim": (model.predict, X_test),
        "ONNX": (exported, short),
    }
    print_header(["ijcnn1", "One row", f"{len(X_test):,} rows"])
    row, batch = {}, {}
    for name, (predict, rows) in contenders.items():
        row[name] = row_time(predict, rows)
        batch[name] = median_time(lambda predict=predict, rows=rows: predict(rows))
        print_row([name, f"{row[name] * 1e6:.0f} µs", seconds(batch[name])])

    print_header(["Measure", "Ratio", "Target", "Verdict"])
    for measure, ratio, target in (
        ("one row, kernlim beside the network", row["`MLPClassifier`"] / row["kernlim"], 1),
        ("one row, ONNX beside `SVC`", row["`SVC`"] / row["ONNX"], 10),
        ("all rows, kernlim beside `SVC`", batch["`SVC`"] / batch["kernlim"], 200),
    ):
        print_row([measure, times(ratio), f"≥ {target}×", verdict(ratio >= target)])
    differing = np.sum(exported(short) != model.predict(short))
    print(f"\nLabels in which ONNX differs from predict: {differing}")


def sparse_fit(X, y, seed):
    model = kl.SparseLargeMarginClassifier(VECTORS, random_state=seed)
    start = CLOCK()
    model.fit(X, y)
    return CLOCK() - start, model.n_iter_, median_time(lambda: model.predict(X), 0.2)


def sparse_input(sizes):
    print_header(["Rows × features", "Values", "If dense", "Peak", "Fit", "Steps", "Predict"])
    for rows, dim, stored in sizes:
        X = sparse.random_array((rows, dim), density=stored / rows / dim, format="csr", rng=0)
        y = X @ np.random.default_rng(0).normal(size=dim) > 0
        fit, steps, predict = np.median([sparse_fit(X, y, seed) for seed in range(SEEDS)], axis=0)
        tracemalloc.start()
        sparse_fit(X, y, 0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        memory = [f"{size / 1e6:,.1f} MB" for size in (12 * stored, 8 * rows * dim, peak)]
        print_row([f"{rows:,} × {dim:,}", *memory, seconds(fit), f"{steps:.0f}", seconds(predict)])


if __name__ == "__main__":
    arguments = argument_parser(__doc__, ["rows", "sparse"]).parse_args()
    print_machine()
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        if "rows" in arguments.only:
            single_rows(arguments.data)
        if "sparse" in arguments.only:
            sparse_input(SPARSE_SIZES)
