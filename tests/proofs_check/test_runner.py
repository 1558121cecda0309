import json

import hypothesis
import pytest
from hypothesis import strategies as st

import kernlim as kl
from kernlim.numerics.certified import textbook
from kernlim.proofs_check.claims import block_identities
from kernlim.proofs_check.registry import Claim, UndecidedError, require
from kernlim.proofs_check.runner import run_claim


def outcome_of(check, cases=None):
    cases = st.fixed_dictionaries({"x": st.integers(0, 1000)}) if cases is None else cases
    return run_claim(Claim("test.claim", check, "", "", "", "sampled", cases))


def test_a_false_claim_is_refuted_with_its_least_counterexample():
    outcome = outcome_of(lambda x: require(x < 10, "too large"))
    assert (outcome.verdict, outcome.reason) == ("refuted", "too large")
    assert "10" in outcome.counterexample


def test_a_claim_with_no_cases_is_undecided():
    assert outcome_of(lambda x: hypothesis.reject()).verdict == "undecided"
    assert outcome_of(lambda x: None, []).verdict == "undecided"


def test_one_open_case_makes_a_claim_undecided():
    def check(x):
        if x == 0:
            raise UndecidedError

    assert outcome_of(check).verdict == "undecided"


def test_a_wrong_schur_complement_is_noticed(monkeypatch):
    monkeypatch.setattr(block_identities, "schur", lambda block, kept, _: block(kept, kept))
    result = kl.verify("limits.lemma-15", "limits.lemma-16", "limits.lemma-17")
    assert [outcome.verdict for outcome in result.claims] == ["refuted"] * 3


def test_a_wrong_kernel_inverse_fails_the_command(monkeypatch, cli):
    monkeypatch.setattr(textbook.Textbook, "inverse", lambda self: 2 * self._inverse)
    result = cli("verify", "limits.corollary-3", "--format", "json")
    assert result.status == 1
    assert json.loads(result.out)["claims"][0]["verdict"] == "refuted"


def test_an_unknown_claim_is_refused():
    with pytest.raises(kl.InputError, match="Did you mean limits"):
        kl.verify("limts")
