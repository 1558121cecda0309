import pytest

from kernlim.proofs_check.runner import registry


@pytest.fixture(autouse=True)
def _only_our_own_claims(monkeypatch):
    """Neither a test's claims nor those of the manual's examples reach another test."""
    own = registry.select(list(registry.SUITES))
    monkeypatch.setattr(registry, "_CLAIMS", {claim.id: claim for claim in own})
