from pathlib import Path
from typing import Annotated

import typer

from kernlim.cli import output
from kernlim.cli.options import option
from kernlim.cli.workers import Jobs, Scheduler


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE or CLAIM]...", help="limits, sparse, beyond, or ids. By default, all."
        ),
    ] = None,
    list_only: Annotated[bool, option("--list", None, "Show the claims; check none.")] = False,
    effort: Annotated[str, option("--effort", "quick|full", "full draws 20× the cases.")] = "quick",
    seed: Annotated[int, option("--seed", "N", "The seed of the searches.")] = 0,
    kernel: Annotated[
        str | None, option("--kernel", "K", "Check the claims on this kernel: a name or a formula.")
    ] = None,
    files: Annotated[
        list[Path] | None,
        option("--claims", "FILE", "Run this Python file, and check the claims that it registers."),
    ] = None,
    coverage: Annotated[bool, option("--coverage", None, "Show what each search covered.")] = False,
    report: Annotated[Path | None, option("--report", "DIR", "Write an HTML report.")] = None,
    format: Annotated[str | None, option("--format", "F", "table or json.")] = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Check the papers' claims by computation."""
    from kernlim.proofs_check.registry import load_claims
    from kernlim.proofs_check.runner import Run
    from kernlim.workflows import formats, verdicts
    from kernlim.workflows.html_page import check_folder

    as_json = output.choose_format(format, ("table", "json")) == "json"
    loaded = [id for file in files or () for id in load_claims(file)]
    run = Run.of(names or loaded, effort, seed, kernel)
    if list_only:
        listed = verdicts.listing_json(run.claims)
        output.emit(formats.as_json(listed) if as_json else verdicts.listing(run.claims))
        return
    if report is not None:
        check_folder(report)
    outcomes = run.outcomes(1 if scheduler is not None and jobs == -1 else jobs, scheduler)
    result = run.collect(output.tracked(outcomes, len(run.claims), "Verifying"))
    if as_json:
        output.emit(formats.as_json(result.to_json()))
    else:
        output.emit(verdicts.summary(result, names or (), coverage))
    if report is not None:
        from kernlim.workflows.report import write_report

        with output.working("Drawing the report"):
            write_report(result, report)
    raise typer.Exit(0 if result else 1)
