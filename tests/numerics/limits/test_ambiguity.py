import mpmath
import numpy as np
import pandas as pd
import pytest

import kernlim as kl
from tests.rounded_layouts import (
    DECIMALS,
    DEGENERATE,
    EXACT,
    MEASURED,
    ROUNDINGS,
    SCATTERED,
    refusals,
)

ANGLES = 2 * np.pi * np.arange(9) / 9
CIRCLE = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
LINE = [(i / 10, 3 * i / 10) for i in range(5)]
GRID = np.array([(a, b) for a in np.linspace(0, 1, 4) for b in np.linspace(0, 1, 4)])
STEPS = np.arange(5)
WIDENED = np.array(LINE, "float32").astype(float)
with mpmath.workdps(30):
    LONG_CIRCLE = [(mpmath.cos(k), mpmath.sin(k)) for k in range(7)]
TURN = np.array([[np.cos(1), np.sin(1)], [-np.sin(1), np.cos(1)]])


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        (LINE, {}, "one line"),
        (LINE, {"kernel": "matern32"}, "one line"),
        ([(i * 0.1, i * 0.3) for i in range(5)], {"reading": "simplest"}, "one line"),
        (np.outer(np.linspace(0, 1, 3000), [1, 0.3]), {"p": 1.5}, "one line"),
        (np.array(LINE) + 1e6, {}, "one line"),
        (CIRCLE, {}, "degree 2"),
        (CIRCLE, {"p": 2.5}, "degree 2"),
        (CIRCLE.astype("float32"), {}, "degree 2"),
        ([[repr(float(x)) for x in row] for row in CIRCLE], {}, "degree 2"),
        ([[f"{x:.15g}" for x in row] for row in CIRCLE], {}, "degree 2"),
        ([[f"{x:.18e}" for x in row] for row in CIRCLE], {}, "degree 2"),
        (GRID @ TURN, {}, "degree 4"),
        ([0, 0.3, 0.1 + 0.2, 1], {}, "rows 2 and 3"),
        ([0, 0.3, 0.1 + 0.2, 1], {"kernel": "matern12"}, "rows 2 and 3"),
        (WIDENED, {"p": 2}, "one line"),
        (WIDENED, {"reading": "simplest"}, "one line"),
        (WIDENED, {"p": 2, "loss": "absolute"}, "one line"),
        ((WIDENED - WIDENED.mean(0)) / WIDENED.std(0), {}, "one line"),
        (np.array(LINE, "float16").astype(float), {"p": 2}, "one line"),
        ([[f"{x:.9g}" for x in row] for row in WIDENED], {}, "one line"),
        (pd.DataFrame({"a": np.float32(STEPS), "b": STEPS / 3}), {}, "one line"),
        ((np.array(LINE) + 1000) - 1000, {}, "one line"),
        (np.c_[STEPS, np.sin(np.pi * STEPS)], {}, "one line"),
        (np.c_[STEPS, np.sin(np.pi * STEPS)], {"p": 2}, "one line"),
        (np.c_[STEPS, np.sin(np.pi * STEPS)] * 1e5, {}, "one line"),
        (np.c_[np.cos(np.pi * (STEPS + 0.5)), STEPS / 7], {}, "one line"),
        (np.c_[STEPS, np.sin(np.float32(np.pi * STEPS))], {}, "one line"),
        ([(i, f"{np.sin(np.pi * i):g}") for i in STEPS], {}, "one line"),
        (np.c_[STEPS, 1 + np.sin(np.float32(np.pi * STEPS))], {}, "one line"),
        (np.c_[STEPS, (STEPS / 10 + 1000) - 1000 - STEPS / 10], {}, "one line"),
        (np.c_[STEPS, STEPS / 3].round(9), {}, "one line"),
        (np.outer(np.linspace(0, 1, 500), [1, 0.3]).round(8), {"p": 2}, "one line"),
        (LONG_CIRCLE, {}, "degree 2"),
        (
            [0, float(np.float32(0.3)), 0.30000004172325134, 1],
            {"kernel": "matern12"},
            "rows 2 and 3",
        ),
        ([0, 0.3, (0.3 + 1000) - 1000, 1], {}, "rows 2 and 3"),
    ],
)
def test_ambiguous_points_are_refused(points, options, cause):
    with pytest.raises(kl.OutsideMethodError, match=f"ambiguous.*{cause}.*--reading"):
        kl.flat_limit(points, **options)
    kl.flat_limit(points, **options | {"reading": "exact"})


def test_a_test_point_within_rounding_of_the_line():
    line, y = [(i, 3 * i) for i in range(5)], [1, 0, 0, 0, 0]
    limit = kl.flat_limit(line, y, "inverse_quadratic")
    with pytest.raises(kl.OutsideMethodError, match="Test point 2 is ambiguous"):
        limit.predict([(0.1, 0.7), (0.1, 0.3)])
    assert [each.diverges for each in limit.predict([(0.1, 0.7), ("0.1", "0.3")])] == [True, False]
    for reading in ("exact", "simplest"):
        chosen = kl.flat_limit(line, y, "inverse_quadratic", reading=reading)
        assert chosen.predict([(0.1, 0.3)])[0].diverges == (reading == "exact")


def test_the_simplest_reading_recovers_the_line():
    limit = kl.flat_limit(LINE, [1, 0, 0, 0, 0], reading="simplest")
    assert limit.predict([(0, 1)])[0].limit == 0


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (GRID, {}),
        ([(t, 2 * t) for t in np.linspace(0, 1, 7)], {}),
        ([(0.3, 0), (0.1 + 0.2, 1)], {}),
        (CIRCLE, {"p": 2}),
        (CIRCLE, {"kernel": "matern32"}),
        (LINE, {"p": 1}),
        ([0, 0.3, 0.1 + 0.2, 1], {"p": 1.5}),
        (["0", "7e-125", "1e-299"], {}),
        ([(0, 0), (1, "1.000001"), (2, 2)], {}),
        ([(0, 0), (1, 1), (2, 2.000001), (3, 3)], {}),
        ([(0, 0), (1, 1), (2, 2 + 1e-9), (3, 3)], {}),
        (["0", "1", "1.0000001", "2"], {}),
        ([[f"{x:.6g}" for x in row] for row in CIRCLE], {}),
        (np.c_[STEPS, STEPS / 3].round(6), {}),
        ([(0, 0), (1, 1e-16), (2, 0)], {}),
        ([(0, 0), (1, 1 + 2**-30), (2, 2), (3, 3)], {}),
        ([(0, 0), (1, 1.1), (2, 1.9), (3, 3.1), (4, 4)], {}),
        ([(k / 1024, (k / 1024) ** 2) for k in (3, 170, 341, 555, 683, 901, 1023)], {}),
        ([(t, np.exp(t)) for t in np.linspace(0, 1, 11)], {}),
        ([(t, np.exp(t)) for t in np.arange(9) / 8], {}),
        ([(t, 3 * t + 1e-5 * np.sin(40 * t)) for t in np.linspace(0, 1, 7)], {}),
        ([0, 1 / 3, 1 / 3 + 1e-8, 1], {}),
        (np.float32([(4e6, 0.3), (7e6, 0.9), (2e6, 0.7)]).astype(float), {}),
        (GRID.astype("float32").astype(float), {}),
        (np.linspace(0, 1, 60), {}),
        (np.cos(np.pi * np.arange(40) / 39), {}),
    ],
)
def test_points_whose_limit_is_stable_are_accepted(points, options):
    kl.flat_limit(points, **options)


@pytest.mark.parametrize("dim", [1, 2, 3, 8])
def test_ordinary_floats_are_accepted(dim):
    draw = np.random.default_rng(dim)
    for n in (2, 3, 5, 10, 17, 40):
        X = draw.normal(size=(n, dim))
        for points in (X, X + 1e8, X * np.logspace(-8, 8, dim), X.astype("float32"), X.round(3)):
            kl.flat_limit(points)


def test_what_rounding_leaves_of_a_zero_is_ambiguous():
    cos, sin = np.cos(np.pi / 2), np.sin(np.pi / 2)
    turned = [(cos * i - sin * j, sin * i + cos * j) for i in range(3) for j in range(3)]
    for X in (turned, [0, 0.1 + 0.2 - 0.3, 1]):
        with pytest.raises(kl.OutsideMethodError, match="ambiguous"):
            kl.flat_limit(X)
    for X in (np.logspace(-20, 0, 11), np.arange(-1, 1, 0.1), ["0", "1e-20", "1"]):
        assert kl.flat_limit(X).problem.n == len(X)


def test_float32_is_seen_in_a_list_of_rows():
    angles = np.arange(8) * 0.7
    circle = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    with pytest.raises(kl.OutsideMethodError, match="ambiguous"):
        kl.flat_limit(list(circle))


@pytest.mark.parametrize(
    ("slope", "point"),
    [
        (3, WIDENED[1]),
        (3, (np.array(LINE[1]) + 1000) - 1000),
        (0, (1, np.sin(np.pi))),
        (0, (0, np.sin(np.pi))),
    ],
)
def test_a_test_point_that_other_roundings_moved_off_the_line(slope, point):
    limit = kl.flat_limit([(i, slope * i) for i in range(5)], [1, 0, 0, 0, 0], "inverse_quadratic")
    with pytest.raises(kl.OutsideMethodError, match="Test point 1 is ambiguous"):
        limit.predict([point])
    assert all(each.diverges for each in limit.predict([(0.123, 0.37), (1, "1e-20")]))
    assert limit.predict([("0.333333", 1)])[0].diverges


@pytest.mark.parametrize("rounding", list(ROUNDINGS)[1:])
def test_each_rounding_is_seen_on_degenerate_layouts_alone(rounding):
    for layout in ("line", "plane", "circle"):
        assert refusals(DEGENERATE[layout], ROUNDINGS[rounding], 2) == 2
    assert not any(refusals(each, ROUNDINGS[rounding], 2) for each in SCATTERED.values())


@pytest.mark.parametrize("rounding", ["float32, widened", "float32, standardised"])
def test_a_turned_grid_is_seen(rounding):
    assert refusals(DEGENERATE["turned grid"], ROUNDINGS[rounding], 5) == 5


@pytest.mark.parametrize("rounding", DECIMALS)
def test_short_decimals_mean_the_numbers_written(rounding):
    for layout in (*MEASURED.values(), DEGENERATE["circle"]):
        assert refusals(layout, DECIMALS[rounding], 5) == 0


@pytest.mark.parametrize("layout", EXACT)
def test_integers_and_dyadic_numbers_are_accepted(layout):
    assert refusals(EXACT[layout], np.asarray, 20) == 0
