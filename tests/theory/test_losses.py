import numpy as np
import pandas as pd
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import kernlim as kl
from kernlim.model.labels import read_labels
from kernlim.theory import losses
from kernlim.theory.losses import LOSSES, best_biases, read_loss

PIECEWISE = [name for name in LOSSES if read_loss(name).piecewise]
halves = st.integers(-6, 6).map(lambda k: fmpq(k, 2))


@given(st.sampled_from(PIECEWISE), st.lists(st.tuples(halves, halves), min_size=1, max_size=6))
def test_best_offsets_are_exactly_the_minimisers(name, rows):
    loss = read_loss(name)
    terms = [loss.at(fmpq(1 if y > 0 else -1) if loss.classifies else y) for y, _ in rows]
    fitted = [value for _, value in rows]

    def total(offset):
        return sum(term.value(value + offset) for term, value in zip(terms, fitted, strict=True))

    low, high = best_biases(terms, fitted)
    left, right = fmpq(-99) if low is None else low, fmpq(99) if high is None else high
    assert total(left) == total(right) == total((left + right) / 2)
    assert low is None or total(low - fmpq(1, 10**9)) > total(low)
    assert high is None or total(high + fmpq(1, 10**9)) > total(high)


@given(st.sampled_from(PIECEWISE), halves, halves)
def test_fitted_inverts_multipliers(name, value, other):
    term = read_loss(name).at(fmpq(-1))
    for u in term.multipliers(value):
        low, high = term.fitted(u)
        least, most = term.multipliers(other)
        inside = (low is None or low <= other) and (high is None or other <= high)
        assert inside == (least <= u <= most)


@pytest.mark.parametrize(
    ("labels", "signs", "classes"),
    [
        ([0, 1, 0], (-1, 1, -1), ("0", "1")),
        (["10", "9", "9.0"], (1, -1, -1), ("9", "10")),
        (np.array([True, False, True]), (1, -1, 1), ("0", "1")),
        (pd.Series(["no", "yes", "no"], dtype="category"), (-1, 1, -1), ("no", "yes")),
        ([0, 0, 0], (-1, -1, -1), ("0", None)),
        (["cat"] * 3, (1, 1, 1), (None, "cat")),
    ],
)
def test_the_larger_label_is_positive(labels, signs, classes):
    assert read_labels(labels, 3) == (signs, classes)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, 2], {"loss": "hinge"}, "two labels, but y has 3"),
        (["a", "", "b"], {"loss": "hinge"}, "Row 2 of y has no label"),
        (["a", float("nan"), "b"], {"loss": "logistic"}, "Row 2 of y is nan"),
        ([0, 1, 1], {"loss": "hnige"}, "Did you mean hinge"),
        ([0, 1, 1], {"loss": "hinge", "tube": 1}, "loss=epsilon_insensitive"),
        ([0, 1, 1], {"delta": 1}, "loss=huber"),
        ([0, 1, 1], {"loss": "huber", "delta": 0}, "delta must be positive"),
        ([0, 1, 1], {"loss": "epsilon_insensitive", "tube": -1}, "tube must be zero or positive"),
        ([0, 1, 1], {"loss": "hinge", "alpha": 0}, "needs regularization"),
    ],
)
def test_bad_input_gets_one_message(y, options, message):
    with pytest.raises(kl.InputError, match=message):
        kl.Tikhonov([0, 1, 2], y, sigma=1, **{"alpha": 1} | options)


def test_a_new_smooth_loss_takes_one_entry(monkeypatch):
    monkeypatch.setitem(LOSSES, "smooth", losses.Definition(lambda: losses.Smooth("(f - y)**2")))
    X, y = range(5), [3, 1, 9, 4, 7]
    fits = [kl.Tikhonov(X, y, loss=n, sigma=50, p=2, bias=True) for n in ("smooth", "square")]
    assert str(fits[0].predict([2.5])) == str(fits[1].predict([2.5]))
