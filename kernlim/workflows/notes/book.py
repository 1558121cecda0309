"""The parts of the book that are made from the registry: its contents, index and footers."""

import re
import textwrap

from kernlim.proofs_check.runner.registry import SUITES, Claim, select
from kernlim.workflows.notes.catalog import Note, all_notes

# Each part, by the note that opens it.
_PARTS = {
    "notation": "Before you start",
    "values": "The limit of infinite width",
    "any-points": "Beyond generic points",
    "linear-svm": "Other losses",
    "sparse-dual": "Machines with few vectors",
    "certificates": "Certified values",
    "errata": "Corrections",
    "tails": "Tails and derivatives",
    "process-limits": "Beyond the two papers",
    "all-paths": "Further derivations",
}
_PREFACE = """# Notes on kernel machines at their limits

A kernel machine has two limits: an infinite width, and very few vectors. These notes derive what
happens at each, after two papers in volume 7 of the Journal of Machine Learning Research:

- {limits}, pages 855–876.
- {sparse}, pages 603–624.

They assume linear algebra and a first course on kernel methods, and are meant to be read in order.
The parts on few vectors and on certified values also stand alone. The tests run every example,
recompute every formula that follows from one, and check each numbered proof step by step.

| To | Run |
|---|---|
| List the notes, or show these contents | `kernlim notes`, or `kernlim notes index` |
| Read one in a terminal, by its name, its number or the id of a claim | `kernlim notes NAME` |
| Print its source | `kernlim notes NAME --markdown` |
| Write the whole book as web pages | `kernlim notes --html DIR` |

Browsers lay out the formulas best with a math font installed, such as Latin Modern Math,
STIX Two Math or Cambria Math.
"""
_INDEX = """## Index of claims

`kernlim verify CLAIM` checks one, and shows its statement and hypotheses. A claim marked ✗ is
false, and is expected to be refuted.
"""
_FOOTER = "Checked by `kernlim verify`: "


def _link(note: Note, text: str) -> str:
    return f"[{text}]({note.path.name})"


def contents_text() -> str:
    """What notes/README.md must hold."""
    notes, lines = all_notes(), [_PREFACE.format(**SUITES), "## Contents"]
    for note in notes.values():
        if note.name in _PARTS:
            lines += ["", f"### {_PARTS[note.name]}", ""]
        lines.append(f"{note.number}. {_link(note, note.title)} (`{note.name}`)")
    lines += ["", _INDEX.rstrip()]
    for suite in SUITES:
        lines += [
            "",
            f"### The suite `{suite}`",
            "",
            "| Claim | Evidence | Note |",
            "|---|---|---|",
        ]
        for claim in select([suite]):
            note = notes[claim.note or ""]
            lines.append(f"| {_marked(claim)} | {claim.evidence} | {_link(note, note.name)} |")
    return "\n".join([*lines, ""])


def _marked(claim: Claim) -> str:
    return f"`{claim.id}`{' ✗' * (claim.expected == 'refuted')}"


def with_footer(note: Note) -> str:
    """The note's text, ending in the claims that it explains."""
    body = re.sub(rf"\n+{re.escape(_FOOTER)}.*", "", note.text, flags=re.DOTALL).rstrip()
    claims = [_marked(claim) for claim in select(list(SUITES)) if claim.note == note.name]
    footer = textwrap.fill(f"{_FOOTER}{', '.join(claims)}.", 100, break_on_hyphens=False)
    return f"{body}\n\n{footer}\n" if claims else f"{body}\n"
