from pathlib import Path
from typing import Annotated

import typer

from kernlim.cli import options, output
from kernlim.cli.options import option
from kernlim.core.data import count


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reference files.")],
    cross_check: Annotated[bool, option("--cross-check", None, "Run mpmath too.")] = False,
    format: Annotated[str | None, option("--format", "F", "table or json.")] = None,
    unlimited: options.Unlimited = False,
) -> None:
    """Compute reference files again, and report any difference."""
    import json

    from kernlim.workflows import formats
    from kernlim.workflows.recheck import recheck

    as_json = output.choose_format(format, ("table", "json")) == "json"
    checks = [
        recheck(path, cross_check=cross_check, unlimited=unlimited)
        for path in output.tracked(files, len(files), "Recomputing")
    ]
    if as_json:
        records = [
            {"file": str(c.path), "values": c.values, "differences": list(map(vars, c.differences))}
            for c in checks
        ]
        output.emit(json.dumps({"files": records}, indent=1) + "\n")
    for check in () if as_json else checks:
        found = count(len(check.differences), "difference")
        output.emit(f"{check.path}: {count(check.values, 'value')}, {found}\n")
        rows = [[d.place, json.dumps(d.stored), json.dumps(d.computed)] for d in check.differences]
        output.emit(formats.aligned(["place", "stored", "computed"], rows) if rows else "")
    raise typer.Exit(0 if all(checks) else 1)
