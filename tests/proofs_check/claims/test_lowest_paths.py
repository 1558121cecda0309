"""A limit that is too high by a hair, with a path that attains it, passes every drawn path."""

import pytest
import sympy

import kernlim as kl
from kernlim.proofs_check.claims.limits import epi_limits
from kernlim.proofs_check.runner.registry import select
from kernlim.proofs_check.runner.run import run_claim


@pytest.mark.parametrize("name", ["lemma-9", "corollary-10", "theorem-12"])
def test_only_the_lowest_paths_catch_a_nearly_best_recovery(name, monkeypatch):
    sound, caught_by_drawn_paths = epi_limits.require_both_properties, []

    def faulty(limit_along, start, claimed, recovery, directions, detour):
        shortened = [sympy.expand(a - (a - b) / 1000) for a, b in zip(recovery, start, strict=True)]
        statement = (limit_along, start, limit_along(shortened), shortened)
        try:
            list(sound(*statement, [], detour))
        except kl.RefutedError:
            caught_by_drawn_paths.append(detour)
        return sound(*statement, directions, detour)

    monkeypatch.setattr(epi_limits, "require_both_properties", faulty)
    outcome = run_claim(select([f"limits.{name}"])[0], shrink=False)
    assert outcome.verdict == "refuted"
    assert outcome.reason.startswith("Property 1 fails")
    assert caught_by_drawn_paths == []
