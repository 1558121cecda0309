from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernlim.cli import console, options, output
from kernlim.cli.options import option
from kernlim.core.errors import count, printable
from kernlim.core.progress import counted

if TYPE_CHECKING:
    from kernlim.workflows.reference.recheck import Recheck


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reference files.")],
    cross_check: Annotated[bool, option("--cross-check", None, "Run mpmath too.")] = False,
    format: Annotated[str | None, option("--format", "F", "table or json.")] = None,
    unlimited: options.Unlimited = False,
) -> None:
    """Compute reference files again, and report any difference."""
    as_json = output.choose_format(format, ("table", "json")) == "json"
    console.check()

    from kernlim.workflows.reference.recheck import recheck
    from kernlim.workflows.render import formats

    checks = [
        recheck(path, cross_check=cross_check, unlimited=unlimited)
        for path in counted("Rechecking", files)
    ]
    if as_json:
        output.emit(formats.as_json({"files": list(map(_record, checks))}))
    else:
        output.emit("".join(map(_text, checks)))
    raise typer.Exit(0 if all(checks) else 1)


def _record(check: "Recheck") -> dict[str, object]:
    return {
        "file": str(check.path),
        "values": check.values,
        "differences": list(map(vars, check.differences)),
        "unchecked": check.unchecked,
    }


def _text(check: "Recheck") -> str:
    import json

    from kernlim.workflows.render.formats import aligned

    found = count(len(check.differences), "difference")
    lines = [f"{check.path}: {count(check.values, 'value')}, {found}"]
    # Every file has a history that cannot be checked, so only the rest is news.
    if places := [place for place in check.unchecked if not place.startswith("provenance.")]:
        lines.append(f"Not checked: {', '.join(places)}")
    rows = [[d.place, json.dumps(d.stored), json.dumps(d.computed)] for d in check.differences]
    table = aligned(["place", "stored", "computed"], rows) if rows else ""
    return "".join(f"{printable(line)}\n" for line in lines) + table
