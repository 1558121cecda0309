import gzip
import io
import pickle

import numpy as np
import pytest
from flint import fmpq
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import kernlim as kl
from kernlim.workflows.tables import source

LIBSVM = "# three features\n+1 1:0.1 3:2 # first\n-1 qid:4 2:-1e-3\n\n-1\n"
GSLIB = "Wells, 2 of them\n3 1 1\nEast m\nNorth\n  Grade\n0.1 1 2.5\n3 4 5\n"


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_libsvm_has_its_zeros_and_its_decimals(read):
    data = read(LIBSVM)
    assert data.points == ((fmpq(1, 10), 0, 2), (0, fmpq(-1, 1000), 0), (0, 0, 0))
    assert (data.targets, data.account.skipped_lines) == ([1, -1, -1], [1, 4])
    assert read(LIBSVM, columns=["3,1"]).points[0] == (2, fmpq(1, 10))


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_agrees_with_scikit_learn(zero_based, read):
    rng, stream = np.random.default_rng(0), io.BytesIO()
    X = rng.normal(size=(30, 5)) * (rng.random((30, 5)) < 0.4)
    dump_svmlight_file(X, rng.integers(2, size=30), stream, zero_based=zero_based, comment="x")
    data = read(stream.getvalue())
    X, y = load_svmlight_file(io.BytesIO(stream.getvalue()))
    assert np.array_equal(np.array(data.points, dtype=float), X.toarray())
    assert list(map(float, data.targets)) == list(y)


def test_libsvm_test_points_may_have_fewer_features(read, read_at):
    assert read_at("0 2:7\n0 1:1\n", read(LIBSVM)).points == ((0, 7, 0), (1, 0, 0))
    assert read_at("1:5\n", read("1 0:1 1:2\n")).points == ((0, 5),)
    assert read_at("0 1:7\n0 2:8\n", read("a,b,y\n0,1,2\n")).points == ((7, 0), (0, 8))
    assert read_at("u,v,w\n4,5,6\n", read(LIBSVM)).points == ((4, 5, 6),)
    with pytest.raises(kl.InputError, match="feature 4, which the training points lack"):
        read_at("0 4:1\n", read(LIBSVM))


def test_libsvm_features_are_found_throughout_a_long_file(read):
    data = read("1 1:0.123456789\n" * 70_000 + "-1\t3:2 # 9:1\n")
    assert data.points[-1] == (0, 0, 2)


def test_a_time_of_day_is_no_feature(read):
    with pytest.raises(kl.InputError, match="line 1, column 2 is '12:30'"):
        read("0.5 12:30\n1.5 13:45\n")


def test_gslib(read):
    data = read(GSLIB)
    assert (data.points, data.targets) == (((fmpq(1, 10), 1), (3, 4)), [fmpq(5, 2), 5])
    assert (data.names, data.account.target) == (["East m", "North"], "Grade")


@pytest.mark.parametrize("code", ["-999", "-999.0000", "-999.25", "-9999", "-1e21", "1.0E+31"])
def test_gslib_codes_for_missing_values_are_refused_where_used(code, read):
    content = f"{GSLIB}6 {code} 7\n"
    with pytest.raises(kl.InputError, match=r"line 8, column 2 .* missing value"):
        read(content)
    assert read(content, columns=["1"]).targets[-1] == 7


def test_an_array_means_its_binary_values(read, read_at):
    data = read(npy(np.array([[0.1, 2], [3, 4]]).T.copy().T))
    assert data.points == ((fmpq(*(0.1).as_integer_ratio()),), (3,))
    assert read_at(npy(np.array([2**60 + 1, 7], ">i8")), data).points == ((2**60 + 1,), (7,))
    assert read(npy(np.array([[0.1, 2]], "f4")), reading="simplest").points == ((fmpq(1, 10),),)


def test_a_structured_array_has_names(read):
    array = np.array([(0.5, "no"), (2, "yes")], [("x", "f8"), ("class", "U3")])
    data = read(npy(array), labels=True)
    assert (data.names, data.points, data.targets) == (["x"], ((fmpq(1, 2),), (2,)), ["no", "yes"])


def test_an_array_is_never_unpickled(read, monkeypatch):
    content = npy(np.array([[1, None]], object))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("It was unpickled."))
    with pytest.raises(kl.InputError, match="pickled"):
        read(content)


@pytest.mark.parametrize("content", [b"x,y\n1,2\n", b"2 1:1\n", npy(np.array([[1, 2]]))])
def test_any_format_may_be_packed(content, read):
    data = read(gzip.compress(content))
    assert (data.points, data.targets) == (((1,),), [2])


def test_a_packed_file_counts_as_unpacked_against_the_limit(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10**6)
    with pytest.raises(kl.LimitError, match="1 MB"):
        read(gzip.compress(b"0,1\n" * 10**6))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1 1:2 1:3\n", {}, "line 1, column 3 .* already"),
        ("1 1:2\n1 1:2 3\n1 2:1\n", {}, "line 2, column 3 .* not index:value"),
        ("1 1:2\n1 1:nan\n", {}, "line 2, feature 1"),
        ("1 1:2\n1:3\n", {}, "line 2, label is empty"),
        ("1,2 1:2\n", {}, "several labels"),
        ("1 999999999:2\n", {}, "limit"),
        (LIBSVM, {"header": True}, "--header has no effect"),
        (GSLIB + "1 2\n", {}, "line 8 has 2 cells"),
        (GSLIB, {"decimal": "comma"}, "--decimal has no effect"),
        ("x,y\n0,1\n", {"sheet": "Data"}, "--sheet has no effect"),
        ("x,y\n0,1\n", {"header": False}, "line 1 holds names"),
        ("a,b,y\n0,1,2\n", {"columns": ["a", "A"]}, "twice"),
        (npy(np.ones((2, 2))), {"header": False}, "--no-header has no effect"),
        (npy(np.array([[1, 2], [3, np.nan]])), {}, "row 2, column 2 is nan"),
        (npy(np.ones((2, 2, 2))), {}, "shape"),
        (npy(np.ones((2, 2), complex)), {}, "not real"),
        (npy(np.ones((2, 2)))[:-4], {}, "cannot be read as an array"),
        (gzip.compress(b"0,1\n" * 50, mtime=0)[:-9], {}, "damaged gzip"),
    ],
    ids=lambda value: "binary" if isinstance(value, bytes) else None,
)
def test_refusals(content, options, message, read):
    with pytest.raises(kl.InputError, match=message):
        read(content, **options)


def test_a_second_array_in_a_file_is_not_lost(read):
    stream = io.BytesIO()
    for _ in range(2):
        np.save(stream, np.eye(2))
    with pytest.raises(kl.InputError, match="after its first array"):
        read(stream.getvalue())
