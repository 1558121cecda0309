import json
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import hypothesis
import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

import kernlim as kl
from kernlim.proofs_check.runner.registry import Claim, require
from kernlim.proofs_check.runner.run import run_claim
from tests.cli.processes import without_progress

NUMBERS = st.fixed_dictionaries({"x": st.integers(0, 1000)})


def outcome_of(check, cases=NUMBERS, effort="quick", **fields):
    return run_claim(Claim("test.claim", check, "", cases=cases, **fields), effort)


def test_a_false_claim_is_refuted_with_its_least_counterexample():
    outcome = outcome_of(lambda x: require(x < 10, "too large"))
    assert (outcome.verdict, outcome.reason) == ("refuted", "too large")
    assert outcome.counterexample.endswith("kl.replay('test.claim', x=10)")


def asserts(x):
    assert x < 10


@pytest.mark.parametrize(
    "check",
    [
        asserts,
        lambda x: x < 10,
        lambda x: np.int64(x) < 10,
        lambda x: sympy.Integer(x) < 10,
        lambda x: np.testing.assert_array_less(x, 10),
    ],
)
def test_each_usual_way_to_fail_refutes(check):
    assert outcome_of(check).counterexample.endswith("x=10)")


def yields_a_comparison(x):
    yield x < 10


@pytest.mark.parametrize(
    "check", [lambda x: np.array([x]) < 10, lambda x: 0, yields_a_comparison, lambda x: 1 / x]
)
def test_a_result_that_is_no_verdict_never_holds(check):
    outcome = outcome_of(check)
    assert outcome.verdict == "undecided"
    assert "kl.replay" in outcome.open_case


@pytest.mark.parametrize(
    ("check", "cases"),
    [
        (lambda x: hypothesis.reject(), NUMBERS),
        (lambda x: hypothesis.assume(False), NUMBERS),
        (lambda x: kl.skip("too small"), NUMBERS),
        (lambda x: kl.skip("too small"), [{"x": 1}]),
        (lambda x: None, NUMBERS.filter(lambda case: False)),
        (lambda x: None, []),
    ],
)
def test_a_claim_whose_cases_were_all_filtered_away_is_undecided(check, cases):
    outcome = outcome_of(check, cases)
    assert (outcome.verdict, outcome.cases) == ("undecided", 0)
    assert not outcome.as_expected


def test_cases_set_aside_are_counted_apart():
    outcome = outcome_of(lambda x: kl.skip("odd") if x % 2 else "even", examples=20)
    assert outcome.verdict == "holds"
    assert outcome.cases == outcome.coverage["even"] == 20
    assert outcome.skipped["odd"] > 0


def test_one_open_case_makes_a_claim_undecided_but_hides_no_counterexample():
    def check(x, bound):
        if x == 0:
            raise kl.UndecidedError
        return x <= bound

    assert outcome_of(lambda x: check(x, 1000)).verdict == "undecided"
    assert outcome_of(lambda x: check(x, 500)).verdict == "refuted"


def test_a_search_of_trivial_cases_alone_is_undecided():
    outcome = outcome_of(lambda x: "trivial", covers=["trivial", "hard"], examples=5)
    assert (outcome.verdict, outcome.reason) == ("undecided", "No case covered hard.")


def test_a_check_that_fails_only_once_does_not_hold():
    answers = iter([False])
    assert outcome_of(lambda x: next(answers, True)).verdict == "undecided"


def test_routes_that_disagree_do_not_pass_for_an_erratum():
    def check():
        raise kl.CheckFailedError("The engines disagree.")

    assert outcome_of(check, [{}]).verdict == "refuted"
    assert outcome_of(check, [{}], expected="refuted").verdict == "undecided"


def test_full_effort_finds_what_a_quick_search_misses():
    cases = st.fixed_dictionaries({"x": st.integers(0, 99)})
    assert outcome_of(lambda x: x != 71, cases, examples=5).verdict == "holds"
    assert outcome_of(lambda x: x != 71, cases, "full", examples=5).verdict == "refuted"


def test_replay_code_gives_the_very_case_back():
    case = {
        "numbers": [Fraction(1, 3), Fraction(2), Decimal("0.1"), -0.0, float("inf"), 10**30, None],
        "nested": {"one": (1,), "text": "it's\n", "set": {3}},
        "symbolic": sympy.sqrt(2) * sympy.Symbol("x", positive=True) + sympy.Rational(1, 3),
        "array": np.arange(2000, dtype=np.float32) / 3,
        "scalar": np.float64(0.1),
    }
    seen = []

    @kl.claim("mine.fails", cases=[case])
    def fails(**given):
        seen.append({name: np.copy(v) if name == "array" else v for name, v in given.items()})
        given["array"] *= 0
        return False

    with pytest.raises(kl.RefutedError):
        exec(kl.verify("mine")["mine.fails"].counterexample, {})
    np.testing.assert_array_equal(seen[0].pop("array"), seen[1].pop("array"), strict=True)
    assert repr(seen[0]) == repr(seen[1])


def test_a_claim_is_replaced_when_its_cell_is_run_again():
    for answer in (False, True):
        kl.claim("mine.cell")(lambda answer=answer: answer)
    assert (
        repr(kl.verify("mine"))
        == "1 of 1 verdicts are as expected: 1 holds, 0 refuted, 0 undecided."
    )


@pytest.mark.parametrize(
    ("id", "fields", "message"),
    [
        ("nodot", {}, "suite.name"),
        ("limits.theorem-14", {}, "kernlim's own"),
        ("mine.x", {"case": []}, "Did you mean cases"),
        ("mine.x", {"cases": [1, 2]}, "list of dicts"),
        ("mine.x", {"cases": {"x": 1}}, "list of dicts"),
        ("mine.x", {"cases": iter([{}])}, "list of dicts"),
        ("mine.x", {"expected": "undecided"}, "holds, refuted"),
        ("mine.x", {"examples": 0}, "at least 1"),
    ],
)
def test_a_malformed_claim_is_refused(id, fields, message):
    with pytest.raises(kl.InputError, match=message):
        kl.claim(id, **fields)(lambda: None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["limts"], "Did you mean limits?"),
        (["theorem-14"], "Did you mean limits.theorem-14?"),
        (["--effort", "hard"], "quick or full"),
        (["--jobs", "0"], "at least 1"),
        (["--kernel", "__import__('os')"], "kernlim: "),
        (["limits.lemma-15", "--kernel", "exp(-r)"], "says nothing of this kernel"),
        (["--claims", "missing.py"], "Cannot read"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    result = cli("verify", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("source", "message"),
    [("x = 1\n1 / 0", "line 2: ZeroDivisionError"), ("def f(:", "SyntaxError"), ("", "no claim")],
)
def test_a_faulty_file_of_claims_gets_one_message(cli, tmp_path, source, message):
    (tmp_path / "claims.py").write_text(source)
    result = cli("verify", "--claims", tmp_path / "claims.py")
    assert result.status == 2
    assert message in result.err


def test_a_users_kernel_replaces_every_drawn_one():
    kernel = "exp(-r**2) + dot + x2*z2"
    result = kl.verify("limits.valid-kernel", "limits.least-squares", kernel=kernel)
    assert result
    for outcome in result.claims:
        assert [label for label in outcome.coverage if "kernel" in label] == [f"kernel={kernel}"]
        assert "d=1" not in outcome.coverage
        assert outcome.skipped["the kernel has more coordinates than d = 1"]


def test_nothing_holds_for_a_kernel_outside_the_hypotheses(cli):
    ids = ["limits.valid-kernel", "limits.invariance"]
    result = cli("verify", *ids, "--kernel", "multiquadric", "--format", "json", "--jobs", "1")
    valid, invariance = json.loads(result.out)["claims"]
    assert result.status == 1
    assert valid["verdict"] == "refuted"
    assert "vᵀMv = -1" in valid["reason"]
    assert invariance["verdict"] == "undecided"
    assert "not valid" in invariance["reason"]


def test_a_run_leaves_nothing_in_the_folder_and_repeats_itself(tmp_path):
    ids = ["limits.lemma-8", "beyond.correct-rounding"]
    command = [sys.executable, "-m", "kernlim", "verify", *ids, "--seed", "7", "--format", "json"]
    done = subprocess.run([*command, "--jobs", "2"], cwd=tmp_path, capture_output=True, check=True)
    assert (list(tmp_path.iterdir()), without_progress(done.stderr)) == ([], "")
    assert json.loads(done.stdout) == kl.verify(*ids, seed=7).to_json()
    assert json.loads(done.stdout)["claims"] != kl.verify(*ids, seed=8).to_json()["claims"]
