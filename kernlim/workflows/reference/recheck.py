"""Open a kept reference file, compute it again, and list every difference."""

from dataclasses import dataclass
from pathlib import Path

from kernlim.core.display import Shown, ShownAsText, Summary, Table, listed
from kernlim.core.errors import KernlimError, count, printable
from kernlim.core.files import explained
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.workflows.asked import compute_quantity, have_test_points
from kernlim.workflows.reference.compare_exactness import compare_exactness
from kernlim.workflows.reference.compare_header import compare_header
from kernlim.workflows.reference.compare_values import QuantityComparison
from kernlim.workflows.reference.document import Reference
from kernlim.workflows.reference.findings import ABSENT, Findings
from kernlim.workflows.reference.stored import StoredFile, read_file


@dataclass(frozen=True, repr=False)
class Difference(ShownAsText):
    """One statement of a reference file that a fresh computation does not confirm.

    Attributes
    ----------
    place : str
        A path into the JSON, such as `results.predict[3]`.
    stored, computed : object
    """

    place: str
    stored: object
    computed: object

    def __str__(self) -> str:
        return f"{self.place}: stored {self.stored}, computed {self.computed}"


@dataclass(frozen=True, repr=False)
class Recheck(Shown):
    """True if all that a reference file states agrees with a fresh computation.

    Attributes
    ----------
    path : pathlib.Path
    values : int
        How many values were compared.
    differences : list of Difference
    unchecked : tuple of str
        The places that nothing can confirm, such as `provenance.versions`.
    """

    path: Path
    values: int
    differences: list[Difference]
    unchecked: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return not self.differences

    def _summary(self) -> Summary:
        found = count(len(self.differences), "difference")
        rows = [[each.place, each.stored, each.computed] for each in self.differences]
        return Summary(
            f"{self.path}: {count(self.values, 'value')} compared, {found}",
            {"unchecked": listed(self.unchecked)} if self.unchecked else {},
            [Table(rows, ["place", "stored", "computed"])] if rows else [],
        )


def recheck(path: str | Path, *, cross_check: bool = False, unlimited: bool = False) -> Recheck:
    """Recompute a reference file from its own `problem`, and compare everything that it states.

    Parameters
    ----------
    path
        A file that `kernlim reference` wrote as JSON, or `kernlim stencil` at a width.
    cross_check
        Run mpmath too, and raise `CheckFailedError` if the two engines disagree.
    unlimited
        Lift the limit on estimated time and memory.

    Returns
    -------
    Recheck
    """
    path = Path(path)
    with explained("read", path):
        data = path.read_bytes()
    try:
        stored = read_file(data)
        fit = Tikhonov.from_problem(stored.problem, cross_check=cross_check, unlimited=unlimited)
        findings = _compare(stored, fit)
    except KernlimError as error:
        error.args = (f"{printable(str(path))}: {error}",)
        raise
    differences = [Difference(*each) for each in findings.differences]
    return Recheck(path, findings.values, differences, tuple(findings.unchecked))


def _compare(stored: StoredFile, fit: Tikhonov) -> Findings:
    results = {
        name: compute_quantity(fit, name, stored.at or None, stored.digits, stored.operator)
        for name in stored.names
    }
    at = (stored.at or stored.problem.given_points) if have_test_points(stored.names) else ()
    fresh, findings = Reference(fit, at, stored.digits, results, stored.operator), Findings()
    document = fresh.to_json()
    for name in stored.names:
        QuantityComparison(stored, fresh, name).compare(document, findings)
    if "ranges" in stored.document and not fresh.not_unique:
        findings.differ("ranges", "present", ABSENT)
    if "exactness" in stored.document:
        compare_exactness(stored.document["exactness"], fresh, findings)
    compare_header(stored, document, findings)
    if not (findings.values or findings.differences):
        findings.differ("results", "no value", "at least one")
    return findings
