"""The options that say where independent jobs run."""

from typing import Annotated

from kernlim.cli.options import option

_PANEL = "Where it runs"
Jobs = Annotated[
    int, option("--jobs", "N", "Processes on this machine; -1 for one a core.", _PANEL)
]
Scheduler = Annotated[
    str | None,
    option("--scheduler", "ADDRESS", "Or a Dask cluster (needs kernlim\\[dask]).", _PANEL),
]
