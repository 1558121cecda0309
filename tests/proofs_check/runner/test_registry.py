"""pytest runs the same registry as `kernlim verify`."""

import re

import pytest

import kernlim as kl
from kernlim.proofs_check.runner.registry import SUITES, select
from kernlim.proofs_check.runner.run import run_claim
from kernlim.workflows.notes.catalog import all_notes

CLAIMS = {claim.id: claim for claim in select(list(SUITES))}


@pytest.mark.parametrize("id", CLAIMS)
def test_claim_has_its_expected_verdict(id):
    outcome = run_claim(CLAIMS[id])
    assert outcome.as_expected, outcome.explanation()
    if outcome.verdict == "refuted":
        with pytest.raises(kl.RefutedError, match=re.escape(outcome.reason)):
            exec(outcome.counterexample, {})


@pytest.mark.parametrize("id", CLAIMS)
def test_claim_is_a_whole_record(id):
    claim = CLAIMS[id]
    assert claim.statement.endswith(".")
    assert claim.hypotheses
    assert claim.source
    assert claim.note in all_notes()
    searches = any(not isinstance(part, dict) for part in claim.parts)
    assert searches == (claim.evidence == "sampled")
    assert (claim.correction is not None) == (claim.expected == "refuted")
    assert claim.correction is None or CLAIMS[claim.correction].expected == "holds"


def test_every_numbered_result_of_both_papers_is_claimed():
    results = {
        "limits.lemma": (1, 8, 9, 13, 15, 16, 17),
        "limits.theorem": (2, 7, 12, 14),
        "limits.corollary": (3, 10),
        "sparse.lemma": (1,),
        "sparse.corollary": (2,),
    }
    assert {f"{kind}-{n}" for kind, numbers in results.items() for n in numbers} <= set(CLAIMS)
