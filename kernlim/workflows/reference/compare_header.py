"""Compare what a reference file says of its problem, and of how it was made."""

from kernlim.core.data import Document
from kernlim.core.errors import KernlimError, count
from kernlim.core.exact import READINGS, is_number_text, read_number, read_stored
from kernlim.model.labels import read_labels
from kernlim.numerics.certified.tikhonov import ENGINES
from kernlim.theory.kernels import read_kernel
from kernlim.workflows.reference.document import CHECKED_KEYS, checksum
from kernlim.workflows.reference.findings import ABSENT, Findings, same
from kernlim.workflows.reference.stored import StoredFile
from kernlim.workflows.render.results import SECTIONS

_KEYS = ("format_version", "problem", "provenance", *SECTIONS, "exactness", "checksum")


def compare_header(stored: StoredFile, fresh: Document, findings: Findings) -> None:
    findings.compare("format_version", stored.document["format_version"], fresh["format_version"])
    _compare_problem(stored, fresh["problem"], findings)
    _compare_provenance(stored, findings)
    _compare_files(stored, findings)
    if "checksum" in stored.document:
        findings.compare("checksum", stored.document["checksum"], checksum(stored.document))
    elif "classes" in stored.document["problem"]:
        # Their order has been checked, but nothing else in the file vouches for their names.
        findings.unchecked.append("problem.classes")
    findings.note_unknown("", stored.document, _KEYS)


def _compare_problem(stored: StoredFile, fresh: Document, findings: Findings) -> None:
    """`fresh` is the problem as it was understood, written out again."""
    settings = stored.document["problem"]
    for key in CHECKED_KEYS:
        place, old, new = f"problem.{key}", settings.get(key, ABSENT), fresh.get(key, ABSENT)
        match key:
            case "kernel" | "formula":
                if not _same_kernel(old, new):
                    findings.differ(place, old, new)
            case "classes" if stored.problem.loss.classifies:
                findings.compare(place, old, _classes(old, stored))
            case "reading":
                findings.compare(place, old, old if _was_read(old, stored) else "exact")
            case _:
                if not _same_numbers(old, new):
                    findings.differ(place, old, new)
    findings.note_unknown("problem.", settings, CHECKED_KEYS)


def _same_kernel(old: object, new: str) -> bool:
    """Another version of SymPy may print one formula in another order."""
    if old == new or not isinstance(old, str):
        return old == new
    try:
        return bool(read_kernel(old).expression == read_kernel(new).expression)
    except KernlimError:
        return False


def _same_numbers(old: object, new: object) -> bool:
    """The same shape, and the same numbers however they are spelled."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same_numbers, old, new))
    if old != new and all(isinstance(text, str) and is_number_text(text) for text in (old, new)):
        return read_stored(old, "A number") == read_stored(new, "A number")
    return same(old, new)


def _classes(old: object, stored: StoredFile) -> object:
    """The classes that come of putting the stored labels back in place of the signs."""
    targets = stored.problem.targets
    if isinstance(old, list) and len(old) == 2:
        labels = [old[int(sign > 0)] for sign in targets]
        try:
            signs, classes = read_labels(labels, len(labels))
        except KernlimError:
            pass
        else:
            if signs == targets or list(classes) != old:
                return list(classes)
    return "the labels of -1 and 1"


def _was_read(reading: object, stored: StoredFile) -> bool:
    """Whether the data can have come of this reading, which then leaves them as they are."""
    if reading == "exact" or reading not in READINGS:
        return reading == "exact"
    problem = stored.problem
    rows = [
        *problem.given_points,
        *problem.target_columns,
        problem.sample_weights or (),
        *stored.at,
    ]
    try:
        return all(read_number(x, reading=str(reading)) == x for row in rows for x in row)
    except KernlimError:
        return False


def _compare_files(stored: StoredFile, findings: Findings) -> None:
    """The tables are not at hand, but the problem shows what size they had."""
    files = stored.provenance.get("files", {})
    if not isinstance(files, dict):
        findings.differ("provenance.files", files, "a record")
        return
    for role, points in (("data", stored.problem.given_points), ("at", stored.at)):
        if role in files:
            account = files[role] if isinstance(files[role], dict) else {}
            place, names = f"provenance.files.{role}", account.get("coordinates", ABSENT)
            findings.compare(f"{place}.rows", account.get("rows", ABSENT), len(points))
            if not isinstance(names, list) or len(names) != stored.problem.dim:
                findings.differ(f"{place}.coordinates", names, count(stored.problem.dim, "name"))
            targets, wanted = account.get("target"), len(stored.problem.target_columns)
            if role == "data" and (len(targets) if isinstance(targets, list) else 1) != wanted:
                findings.differ(f"{place}.target", targets, count(wanted, "name"))


def _compare_provenance(stored: StoredFile, findings: Findings) -> None:
    provenance = stored.provenance
    engine, certified, crossed = (
        provenance.get(key, ABSENT) for key in ("engine", "certified", "cross_checked")
    )
    if engine not in ENGINES:
        findings.differ("provenance.engine", engine, " or ".join(ENGINES))
    findings.compare("provenance.certified", certified, engine != "mpmath")
    if not isinstance(crossed, bool):
        findings.differ("provenance.cross_checked", crossed, "true or false")
    # The rest is history. It must be there, but no computation can confirm it.
    records = provenance.get("quantities", {})
    history = {f"quantities.{name}": records.get(name, ABSENT) for name in stored.names}
    for key, record in {"versions": provenance.get("versions", ABSENT), **history}.items():
        if not (isinstance(record, dict) and record):
            findings.differ(f"provenance.{key}", record, "a record")
    vouched = ["cross_checked"] if "checksum" in stored.document else []
    findings.note_unknown("provenance.", provenance, ["engine", "certified", *vouched])
