"""Claims and their verdicts as text."""

import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from kernlim.proofs_check.outcomes import Outcome, Verification
from kernlim.proofs_check.registry import Claim, select
from kernlim.workflows.formats import aligned

_FIELDS = (
    *("id", "statement", "hypotheses", "source", "evidence"),
    *("expected", "correction", "note"),
)


def _wrapped(text: str) -> str:
    width = max(40, min(shutil.get_terminal_size((100, 24)).columns, 100))
    return textwrap.fill(text, width, initial_indent=" " * 4, subsequent_indent=" " * 4)


def _record(claim: Claim) -> list[str]:
    facts = [
        claim.hypotheses not in ("", "None.") and f"Hypotheses: {claim.hypotheses}",
        claim.source and f"Source: {claim.source}.",
        claim.correction and f"Corrected by {claim.correction}.",
        claim.note and f"See `kernlim notes {claim.note}`.",
    ]
    return [_wrapped(text) for text in (claim.statement, *facts) if isinstance(text, str) and text]


def listing(claims: Sequence[Claim]) -> str:
    def entry(claim: Claim) -> str:
        kind = ", expected to be refuted" * (claim.expected == "refuted")
        return "\n".join([f"{claim.id} ({claim.evidence}{kind})", *_record(claim), ""])

    return "\n".join(map(entry, claims))


def listing_json(claims: Sequence[Claim]) -> dict[str, Any]:
    def entry(claim: Claim) -> dict[str, Any]:
        fields = {name: getattr(claim, name) for name in _FIELDS}
        return fields | {"any_kernel": bool(claim.any_kernel)}

    return {"claims": list(map(entry, claims))}


def grouped(counts: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """The counts of labels `group=value` by group. Other labels are in the group "".

    >>> grouped({"d=10": 1, "d=2": 4, "finite": 5})
    {'d': {'2': 4, '10': 1}, '': {'finite': 5}}
    """

    def order(label: str) -> list[Any]:
        parts = re.split("([0-9]+)", label)
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    groups: dict[str, dict[str, int]] = {}
    for label in sorted(counts, key=order):
        match = re.fullmatch(r"(\w+)=(.+)", label)
        group, value = match.groups() if match else ("", label)
        groups.setdefault(group, {})[value] = counts[label]
    return dict(sorted(groups.items(), key=lambda item: not item[0]))


def _coverage(outcome: Outcome) -> list[str]:
    groups = grouped(outcome.coverage) | ({"set aside": outcome.skipped} if outcome.skipped else {})
    lines = []
    for group, counts in groups.items():
        values = ", ".join(f"{value} ({count})" for value, count in counts.items())
        lines.append(_wrapped(f"{group or 'also'}: {values}"))
    return lines


def summary(result: Verification, names: Sequence[str] = (), coverage: bool = False) -> str:
    """A table, then each surprise. A claim that was asked for by its id is shown in full."""
    header = ["claim", "verdict", "expected", "evidence", "cases"]
    rows = [[o.id, o.verdict, o.expected, o.evidence, str(o.cases)] for o in result.claims]
    blocks = [aligned(header, rows).rstrip("\n")]
    for outcome in result.claims:
        named, lines = outcome.id in names, []
        if named:
            lines += _record(select([outcome.id])[0])
        if named or coverage:
            lines += _coverage(outcome)
        if lines:
            blocks.append("\n".join([outcome.id, *lines]))
        if named and outcome.as_expected and outcome.counterexample:
            blocks.append(outcome.explanation())
    return "\n\n".join([*blocks, *(o.explanation() for o in result.surprises), result.tally]) + "\n"
