"""The `kernlim` command. Each module here that defines `command` is one subcommand.

Those modules import the heavy libraries inside `command`, so that `--help` starts at once.
"""

import atexit
import gc
import importlib
import pkgutil
import signal
import sys

import typer

from kernlim.core.errors import KernlimError


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def kernlim() -> None:
        """Derive, check and compute kernel machines, with proved digits."""

    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name)(module.command)
    return app


def run(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="kernlim")
    except KernlimError as error:
        print(f"kernlim: {error}", file=sys.stderr)
        raise SystemExit(error.exit_status) from None


def main() -> None:
    # Python's own handler would wait for a long call into Arb to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Spares collecting SymPy's objects at exit, which is a quarter of a short run.
    atexit.register(gc.freeze)
    run()
