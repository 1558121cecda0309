import json

import pytest

ARGUMENTS = ["derive", "--kernel", "inverse_quadratic", "--dim", 2]


def test_json_has_every_step(cli):
    steps = json.loads(cli(*ARGUMENTS, "--p", 2, "--format", "json").out)
    assert [each["term"] for each in steps["series"]] == ["1", "-r**2", "r**4"]
    assert steps["M"][3] == ["-1", "0", "0", "6", "0", "2"]
    assert steps["blocks"]["ab"][0] == ["-1", "0", "-1"]
    assert steps["schur"][0] == ["5", "0", "1"]
    assert steps["result"]["matrix"][0] == ["5/24", "0", "-1/24"]
    assert steps["result"]["coefficients"]["q_11"] == "x1*x2"


@pytest.mark.parametrize(
    ("p", "text", "latex"),
    [
        (0, "q_00**2", "q_{00}^{2}"),
        (1, "q_10**2/2", r"\frac{q_{10}^{2}}{2}"),
        ("5/2", "= 0 if", "0 &"),
    ],
)
def test_text_and_latex(cli, p, text, latex):
    assert text in cli(*ARGUMENTS, "--p", p).out
    assert latex in cli(*ARGUMENTS, "--p", p, "--format", "latex").out


def test_an_invalid_kernel_is_flagged(cli):
    out = cli("derive", "--kernel", "multiquadric", "--dim", 1, "--p", 1).out
    assert "not valid" in out
    assert "need not be the limit" in out


@pytest.mark.parametrize(
    ("kernel", "dim", "p", "status"),
    [
        ("matern32", 1, 1, 3),
        ("besselj(0, r)", 2, 2, 3),
        ("gaussian", 0, 1, 2),
        ("gaussian", 40, 40, 2),
    ],
)
def test_refusals(cli, kernel, dim, p, status):
    result = cli("derive", "--kernel", kernel, "--dim", dim, "--p", p)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
