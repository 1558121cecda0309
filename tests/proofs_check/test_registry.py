import pytest

from kernlim.proofs_check.registry import select
from kernlim.proofs_check.runner import run_claim


@pytest.mark.parametrize("claim", select(), ids=lambda claim: claim.id)
def test_claim_has_its_expected_verdict(claim):
    outcome = run_claim(claim)
    assert outcome.verdict == claim.expected, (outcome.reason, outcome.counterexample)
