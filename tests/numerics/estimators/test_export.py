"""An ONNX model answers as the estimator does, or is refused."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC, SVR, OneClassSVM

import kernlim as kl

X, y = make_blobs(80, 3, centers=4, cluster_std=3, random_state=0)
MACHINES = [
    getattr(kl, name)
    for name in kl.__all__
    if name.startswith(("Sparse", "Reduced")) and name != "SparseKernelMachine"
]
METHODS = ["predict", "predict_proba", "decision_function", "score_samples", "transform"]


def small(machine=kl.SparseKernelRidge, **options):
    model = machine(6, random_state=0, **options)
    return model.set_params(max_iter=0) if "max_iter" in model.get_params() else model


def run(graph, feeds):
    # Imported here, so that only the process that runs these tests waits for it.
    import onnx
    import onnxruntime

    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def assert_agrees(model, rows, dtype="float32", tolerance=2e-7):
    rows = rows.astype(dtype)
    found = run(kl.to_onnx(model, dtype=dtype), {"X": rows})
    assert list(found) == [name for name in METHODS if hasattr(model, name)]
    for name, values in found.items():
        expected = getattr(model, name)(rows.astype(float))
        assert values.shape == expected.shape
        if name == "predict" and hasattr(model, "decision_function"):
            assert values.tolist() == expected.tolist()
        else:
            assert values.dtype == dtype
            assert np.abs(values - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("labels", [y, y > 1], ids=["four", "two"])
def test_every_method_agrees_on_offset_data(machine, labels):
    assert_agrees(small(machine).fit(X + 1e5, labels), X + 1e5)


@pytest.mark.parametrize(
    "classes", [np.array(["ä", "b b", "", "d"]), np.array(list("abcd"), object), np.arange(4.0)]
)
def test_labels_keep_their_type(classes):
    assert_agrees(small(kl.ReducedSVM).fit(X, classes[y]), X)


@pytest.mark.parametrize(
    ("compress", "full"),
    [
        (kl.ReducedSetClassifier.from_svc, SVC()),
        (kl.SparseKernelRidge.from_model, SVR()),
        (kl.SparseOneClassSVM.from_model, OneClassSVM()),
    ],
)
def test_compressed_models(compress, full):
    assert_agrees(compress(full.fit(X, y), 4, max_iter=0, random_state=0), X)


def test_a_whole_svc_keeps_its_rule_for_equal_votes():
    random = np.random.RandomState(0)
    points = random.randn(200, 2)
    svc = SVC(C=10).fit(points[:40], random.randint(5, size=40))
    assert (svc.predict(points) != svc.decision_function(points).argmax(axis=1)).any()
    assert_agrees(kl.ReducedSetClassifier.from_svc(svc, 40), points)


def test_targets_with_columns():
    assert_agrees(small().fit(X, X[:, :1]), X)


def test_a_width_for_each_feature():
    points = np.column_stack([X, np.full(len(X), 0.1)])
    model = kl.SparseKernelRidge(4, gamma="learn", random_state=0).fit(points, y)
    assert len(set(model.sigma_)) == 4
    assert_agrees(model, points)


@pytest.mark.parametrize(
    "kernel",
    [
        "matern12",
        "laplacian",
        "rational_quadratic(2/3)",
        "wendland(3, 1)",
        "(1 + dot)**3",
        "exp(-r**2)*(1 + x1*z1)",
        "sinc(r) + sech(r) + r/sinh(r)",
    ],
)
def test_other_kernels_also_at_the_vectors(kernel):
    model = small(kernel=kernel).fit(X, y)
    assert_agrees(model, np.vstack([X, model.expansion_vectors_]), "float64", 1e-11)


def test_clusters_that_lie_far_apart():
    points = X + 1e7 * (y[:, None] > 1)
    assert_agrees(small(sigma=5).fit(points, y), points, "float64", 1e-8)


def test_large_coefficients_that_cancel():
    model = small(sigma=1000, alpha=0).fit(X, y)
    assert np.abs(model.expansion_coef_).max() > 1e4
    assert_agrees(model, X, tolerance=1e-6)


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        ["passthrough", make_pipeline(StandardScaler(), PCA(2))],
        [StandardScaler(), small(kl.SparseKernelPCA, n_components=2), StandardScaler()],
    ],
)
def test_steps_keep_their_digits_on_offset_data(steps):
    assert_agrees(make_pipeline(*steps, small(kl.ReducedSVM)).fit(X + 1e6, y), X + 1e6)


@pytest.mark.parametrize("missing", [np.nan, -1])
def test_missing_numbers_are_imputed(missing):
    points = np.where(X > 8, missing, X + 1e4)
    model = make_pipeline(SimpleImputer(missing_values=missing), small()).fit(points, y)
    assert_agrees(model, points)


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(copy=False),
        MinMaxScaler(clip=True),
        make_union(MaxAbsScaler(), RobustScaler(), SelectKBest(k=1), FunctionTransformer()),
        make_union(IncrementalPCA(2), TruncatedSVD(), GaussianRandomProjection(2, random_state=0)),
        make_union(Normalizer(), Normalizer("l1"), Normalizer("max")),
    ],
)
def test_steps_agree_on_far_rows_and_on_zeros(step):
    model = make_pipeline(step, small()).fit(X.copy(), y)
    assert_agrees(model, np.vstack([X, 3 * X, np.zeros(3)]))


def test_a_marker_of_missing_values_is_found_in_float32():
    points = np.where(X > 8, -999.9, X)
    model = make_pipeline(SimpleImputer(missing_values=-999.9), small()).fit(points, y)
    found = run(kl.to_onnx(model), {"X": np.float32(points)})
    assert found["predict"] == pytest.approx(model.predict(points), abs=1e-5)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first"),
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=5, encoded_missing_value=7
        ),
    ],
)
def test_categories_that_are_fractions_missing_or_unknown(encoder):
    points = np.column_stack([np.array([1, 0.1, np.nan, 2])[y], y % 2, np.ones(len(y))])
    model = make_pipeline(encoder, small(sigma=3).set_params(n_vectors=3)).fit(points, y)
    rows = np.vstack([points, [[1.5, 0, 1], [1, 0.5, 1], [2, np.nan, 9]]])
    found = run(kl.to_onnx(model, points), {"X": np.float32(rows)})
    assert found["predict"] == pytest.approx(model.predict(rows), abs=1e-6)


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_an_unknown_category_that_the_encoder_refuses_gets_no_answer(encoder):
    points = X.round(-1)
    graph = kl.to_onnx(make_pipeline(encoder, small()).fit(points, y), points)
    with pytest.raises(Exception, match="out of data bounds"):
        run(graph, {"X": np.float32([[0, 0.5, 0]])})


def test_named_columns_too_far_from_zero_for_float32():
    frame = pd.DataFrame({"time": 1.7e9 + X[:, 0], "b": X[:, 1]})
    model = make_pipeline(make_column_transformer((StandardScaler(), ["time", "b"])), small())
    with pytest.raises(kl.OutsideMethodError, match="cannot tell their rows apart"):
        kl.to_onnx(model.fit(frame, y), frame)


def test_named_columns_of_numbers_and_text():
    frame = pd.DataFrame({"a b": X[:, 0], "c": y, "kind": np.array(["u", "v"])[y % 2]})
    frame.loc[::7, "kind"] = np.nan
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["a b", "c"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["kind"]),
    )
    model = make_pipeline(columns, small()).fit(frame, y)
    with pytest.raises(kl.InputError, match="give some of its input as X"):
        kl.to_onnx(model)
    feeds = {name: frame[[name]].to_numpy(object if name == "kind" else float) for name in frame}
    found = run(kl.to_onnx(model, frame, dtype="float64"), feeds)
    assert found["predict"] == pytest.approx(model.predict(frame), abs=1e-12)


def test_a_row_of_nan_gets_no_label():
    graph = kl.to_onnx(small(kl.ReducedSVM).fit(X, y))
    with pytest.raises(Exception, match="out of data bounds"):
        run(graph, {"X": np.float32([[0, np.nan, 0]])})


class Clipped(kl.SparseKernelRidge):
    def predict(self, X):
        return super().predict(X).clip(-100, 100)


@pytest.mark.parametrize(
    ("model", "points", "targets", "message"),
    [
        (small(sigma=1e7, alpha=0), X, y, "cancels too much"),
        (small(kernel="matern(1/3)"), X, y, "besselk"),
        (small(), X + 1e10, y, "cannot tell their rows apart"),
        (make_pipeline(StandardScaler(), small()), X + 1e10, y, "cannot tell their rows apart"),
        (make_pipeline(StandardScaler(), small(kernel="1 + dot")), X + 1e10, y, "rows apart"),
        (make_pipeline(StandardScaler(), small()), X * 1e60, y, "rows apart"),
        (make_pipeline(OneHotEncoder(), small()), X.round(-1) + 2**24, y, "too many digits"),
        (make_pipeline(make_union(MaxAbsScaler(clip=True)), small()), X, y, "Scaler's clip"),
        (make_pipeline(Binarizer(), small().set_params(n_vectors=2)), X, y, "right for Binarizer"),
        (small(), X, X * [1, 1, 1e-50], "range of float32"),
        (small(), X, y * 1e50, "range of float32"),
        (small(), X, y * 1e-50, "range of float32"),
        (small(Clipped), X, y, "computes predict in a way of its own"),
        (make_pipeline(PCA(), FunctionTransformer(np.sin), small()), X, y, "functiontransformer"),
        (make_pipeline(TfidfVectorizer(), small()), [f"w{k}" for k in range(80)], y, "documents"),
    ],
)
def test_what_a_graph_would_get_wrong_is_refused(model, points, targets, message):
    with pytest.raises(kl.OutsideMethodError, match=message):
        kl.to_onnx(model.fit(points, targets))


def test_a_step_that_is_converted_wrongly_is_refused(monkeypatch):
    model = make_pipeline(StandardScaler(), small()).fit(X, y)
    monkeypatch.setattr(StandardScaler, "transform", lambda self, rows: rows - self.mean_)
    with pytest.raises(kl.OutsideMethodError, match="other values"):
        kl.to_onnx(model)


def test_bad_arguments():
    model = small().fit(X, y)
    for call, message in [
        (lambda: kl.to_onnx(SVC()), "not SVC"),
        (lambda: kl.to_onnx(type("Own", (Pipeline,), {})([("model", model)])), "not Own"),
        (lambda: kl.to_onnx(small()), "not fitted"),
        (lambda: kl.to_onnx(model, dtype=int), "dtype must be"),
        (lambda: kl.to_onnx(model, X[:, :2]), "2 features"),
    ]:
        with pytest.raises(kl.InputError, match=message):
            call()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "kernlim.numerics.estimators.export.conversion", False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(kl.InputError, match=r"kernlim\[onnx\]"):
        kl.to_onnx(small().fit(X, y))
