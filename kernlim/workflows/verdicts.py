"""Claims and their verdicts as text."""

from collections.abc import Sequence
from typing import Any

from kernlim.proofs_check.registry import Claim
from kernlim.proofs_check.runner import Verification
from kernlim.workflows.formats import aligned

_FIELDS = ("id", "statement", "hypotheses", "source", "evidence", "expected", "note")


def listing(claims: Sequence[Claim]) -> str:
    return aligned(
        ["claim", "evidence", "statement"], [[c.id, c.evidence, c.statement] for c in claims]
    )


def listing_json(claims: Sequence[Claim]) -> dict[str, Any]:
    return {"claims": [{name: getattr(claim, name) for name in _FIELDS} for claim in claims]}


def summary(result: Verification) -> str:
    rows = [[o.id, o.verdict, o.expected, o.evidence, str(o.cases)] for o in result.claims]
    lines = [aligned(["claim", "verdict", "expected", "evidence", "cases"], rows)]
    surprises = [outcome for outcome in result.claims if not outcome.as_expected]
    for outcome in surprises:
        lines.append(f"{outcome.id}: {outcome.verdict}. {outcome.reason or ''}")
        if outcome.counterexample:
            lines.append(f"  {outcome.counterexample}")
    lines.append(f"{len(rows) - len(surprises)} of {len(rows)} verdicts are as expected.\n")
    return "\n".join(lines)
