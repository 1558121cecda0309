import json
from fractions import Fraction
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "two_classes.csv"


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "data.csv").write_text(text)
        return tmp_path / "data.csv"

    return write


def as_json(cli, *arguments):
    result = cli(*arguments, "--format", "json")
    assert (result.status, result.err) == (0, "")
    return json.loads(result.out)


def test_reference_and_limit_agree_on_text_labels(cli):
    shared = EXAMPLE, "--loss", "hinge", "--p", 1, "--C", 10, "--bias", "--point", "0.3,0.1"
    finite = as_json(cli, "reference", *shared, "--sigma", "1e30", "--cross-check")
    limit = as_json(cli, "limit", *shared)
    assert finite["problem"]["classes"] == limit["problem"]["classes"] == ["no", "yes"]
    exact = Fraction(limit["results"]["predict"][0]["limit"])
    assert abs(Fraction(finite["results"]["predict"][0]) - exact) < 1e-30
    assert limit["unique"]
    assert "ranges" not in finite


def test_a_reference_file_gives_ranges_and_the_optimal_value(cli, table):
    arguments = "reference", table("0,1\n1,3\n2,2\n"), "--sigma", 1, "--C", 1, "--bias"
    arguments += "--loss", "epsilon_insensitive", "--tube", "1.5", "--point", 9, "--digits", 3
    document = as_json(cli, *arguments)
    assert document["problem"]["tube"] == "1.5"
    assert document["results"] == {"predict": [None], "objective": "0"}
    assert document["float64"]["predict"] == [None]
    assert document["ranges"] == {"predict": [["1.50e+0", "2.50e+0"]], "objective": None}
    assert document["enclosures"]["predict"] == [["1.5", "2.5"]]
    assert "not unique: from 1.50e+0 to 2.50e+0" in cli(*arguments).out
    assert "predict,1,,9,,1.5,2.5,,exact" in cli(*arguments, "--format", "csv").out
    assert "not unique" in cli(*arguments, "--format", "latex").out


def test_a_single_class_has_an_unbounded_range(cli, table):
    shared = table("x,kind\n0,cat\n1,cat\n"), "--loss", "hinge", "--p", 1, "--bias", "--point", 5
    limit = as_json(cli, "limit", *shared)
    assert limit["results"]["predict"] == [{"limit": None, "range": ["1", "inf"]}]
    assert (limit["results"]["objective"]["limit"], limit["unique"]) == ("0", False)
    assert limit["results"]["polynomial"]["limit"] is None
    finite = as_json(cli, "reference", *shared, "--sigma", 3)
    assert finite["enclosures"]["predict"] == [["1", "inf"]]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["limit", "--loss", "logistic", "--p", 3.5], 3, "No minimiser exists"),
        (["limit", "--loss", "hinge", "--p", 1, "--terms", 2], 2, "square loss only"),
        (["limit", "--loss", "hinges", "--p", 1], 2, "Did you mean hinge"),
        (["reference", "--loss", "hinge", "--sigma", 1], 2, "needs regularization"),
        (["reference", "--loss", "hinge", "--sigma", 1, "--C", 1, "--delta", 1], 2, "loss=huber"),
    ],
)
def test_one_message_and_the_fitting_status(cli, arguments, status, message):
    result = cli(arguments[0], EXAMPLE, *arguments[1:])
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert message in result.err
