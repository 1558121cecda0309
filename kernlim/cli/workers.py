"""The options that say where independent jobs run."""

from typing import Annotated

import typer

from kernlim.cli.options import option
from kernlim.cli.parsing import refuse_given

_PANEL = "Where it runs"
Jobs = Annotated[
    int, option("--jobs", "N", "Processes on this machine; -1 for one a core.", _PANEL)
]
Scheduler = Annotated[
    str | None,
    option("--scheduler", "ADDRESS", "Or a Dask cluster (needs kernlim\\[dask]).", _PANEL),
]


def check_jobs(context: typer.Context, scheduler: str | None) -> None:
    if scheduler is not None:
        refuse_given(context, "--jobs", "with --scheduler, whose cluster has its own workers")
