"""Run claims, and give each a verdict."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, configuration, errors
from hypothesis.strategies import SearchStrategy

from kernlim.core.errors import CertificationError, InputError, shorten
from kernlim.proofs_check.registry import (
    Case,
    Claim,
    RefutedError,
    UndecidedError,
    Verdict,
    select,
)

EFFORTS = {"quick": 1, "full": 20}


@dataclass
class Outcome:
    """What one claim's check found. `cases` counts those that it decided."""

    id: str
    expected: Verdict
    evidence: str
    verdict: Verdict = "undecided"
    cases: int = 0
    counterexample: str | None = None
    reason: str | None = None
    coverage: Counter[str] = field(default_factory=Counter)

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected


@dataclass(frozen=True)
class Verification:
    """The outcomes of one run. It is true if every verdict is the expected one."""

    claims: list[Outcome]
    effort: str
    seed: int

    def __bool__(self) -> bool:
        return all(outcome.as_expected for outcome in self.claims)

    def to_json(self) -> dict[str, Any]:
        claims = [vars(outcome) | {"coverage": dict(outcome.coverage)} for outcome in self.claims]
        return {"effort": self.effort, "seed": self.seed, "claims": claims}


def verify(*names: str, effort: str = "quick", seed: int = 0) -> Verification:
    """Check the named suites and claims, or all of them."""
    return Verification(list(run_claims(select(names), effort, seed)), effort, seed)


def run_claims(claims: Sequence[Claim], effort: str, seed: int) -> Iterator[Outcome]:
    if effort not in EFFORTS:
        raise InputError(f"effort must be quick or full, not {shorten(effort)}.")
    return (run_claim(claim, effort, seed) for claim in claims)


def run_claim(claim: Claim, effort: str = "quick", seed: int = 0) -> Outcome:
    outcome = Outcome(claim.id, claim.expected, claim.evidence)

    def check(case: Case) -> None:
        try:
            labels = set(claim.check(**case) or ())
        except RefutedError as error:
            # Hypothesis runs the shrunk case last, so that is the one that stays.
            outcome.counterexample, outcome.reason = repr(dict(case)), str(error)
            outcome.cases += 1
            raise
        except (UndecidedError, CertificationError) as error:
            # One open case must not hide a counterexample, so the search goes on.
            undecided.append(f"{error} Case: {dict(case)!r}")
        else:
            outcome.cases += 1
            outcome.coverage.update(labels)

    undecided: list[str] = []
    try:
        if isinstance(claim.cases, SearchStrategy):
            _search(check, claim.cases, claim.examples * EFFORTS[effort], seed)
        else:
            for case in claim.cases:
                check(case)
    except RefutedError:
        outcome.verdict = "refuted"
        return outcome
    except errors.HypothesisException as error:
        undecided.append(f"The search failed: {error}")
    if undecided or not outcome.cases:
        outcome.reason = undecided[0] if undecided else "No case was checked."
    else:
        outcome.verdict = "holds"
    return outcome


def _search(check: Any, cases: SearchStrategy[Case], examples: int, seed: int) -> None:
    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=[h for h in HealthCheck if h != HealthCheck.filter_too_much],
    )
    # Hypothesis writes a cache even without a database; keep it out of the user's folder.
    with tempfile.TemporaryDirectory() as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            hypothesis.seed(seed)(settings(hypothesis.given(cases)(check)))()
        finally:
            configuration.set_hypothesis_home_dir(None)
