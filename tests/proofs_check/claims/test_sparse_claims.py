"""The claims about sparse machines can fail: each planted fault is caught."""

import dataclasses

import pytest
from flint import arb
from hypothesis import given, settings

from kernlim.numerics.certified.sparse_objective import fisher, multipliers, vectors
from kernlim.numerics.estimators.inner import quadratic
from kernlim.numerics.estimators.search import objective
from kernlim.proofs_check.runner.registry import select
from kernlim.proofs_check.runner.run import run_claim


def scaled_penalty(original):
    return lambda *arguments: original(*arguments[:5], arguments[5] * 2, *arguments[6:])


def halved_multipliers(original):
    def solve(self, features):
        solution = original(self, features)
        return dataclasses.replace(solution, multipliers=solution.multipliers / 2)

    return solve


@pytest.mark.parametrize(
    ("claim", "owner", "name", "fault"),
    [
        ("corollary-2", vectors, "marginal_gradient", scaled_penalty),
        ("equation-63", vectors, "marginal_gradient", scaled_penalty),
        ("danskin", multipliers.OptimalMoves, "maximum", lambda _: lambda *_: arb(0)),
        ("fisher", fisher.FisherAt, "value", lambda _: lambda self: -self.separation),
        ("float-gradient", objective, "marginal_gradient", scaled_penalty),
        ("float-gradient", quadratic.PrincipalComponents, "solve", halved_multipliers),
    ],
)
def test_a_planted_fault_is_refuted(monkeypatch, claim, owner, name, fault):
    (checked,) = select([f"sparse.{claim}"])
    cases = []
    # As a list, the cases are not shrunk, which would take most of the time.
    settings(max_examples=12)(given(checked.cases)(lambda case: cases.append(case)))()
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert run_claim(dataclasses.replace(checked, cases=cases)).verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "labels"),
    [
        ("corollary-2", {"order=2", "free multipliers", "every multiplier at a bound"}),
        ("danskin", {"kink", "the two sides differ", "vectors=1", "vectors=2"}),
    ],
)
def test_the_searches_reach_the_cases_that_matter(claim, labels):
    assert labels <= set(run_claim(*select([f"sparse.{claim}"])).coverage)
