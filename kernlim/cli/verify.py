from typing import Annotated

import typer

from kernlim.cli import output
from kernlim.cli.options import option


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE or CLAIM]...", help="By default, every claim."),
    ] = None,
    list_only: Annotated[bool, option("--list", None, "Show the claims; check none.")] = False,
    effort: Annotated[str, option("--effort", "quick|full", "How hard to search.")] = "quick",
    seed: Annotated[int, option("--seed", "N", "The seed of the searches.")] = 0,
    format: Annotated[str | None, option("--format", "F", "table or json.")] = None,
) -> None:
    """Check the papers' claims by computation."""
    from kernlim.proofs_check.registry import select
    from kernlim.proofs_check.runner import Verification, run_claims
    from kernlim.workflows import formats, verdicts

    as_json = output.choose_format(format, ("table", "json")) == "json"
    claims = select(names or ())
    if list_only:
        output.emit(
            formats.as_json(verdicts.listing_json(claims)) if as_json else verdicts.listing(claims)
        )
        return
    outcomes = output.tracked(run_claims(claims, effort, seed), len(claims), "Verifying")
    result = Verification(list(outcomes), effort, seed)
    output.emit(formats.as_json(result.to_json()) if as_json else verdicts.summary(result))
    raise typer.Exit(0 if result else 1)
