"""The `kernlim` command. Each module here that defines `command` is one subcommand.

Those modules import the heavy libraries inside `command`, so that `--help` starts at once.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import signal
import sys

import typer

from kernlim.cli.groups import flattened
from kernlim.core.errors import KernlimError, LimitError


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def kernlim() -> None:
        """Derive, check and compute kernel machines, with proved digits."""

    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name)(flattened(module.command))
    return app


def run(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="kernlim")
    except KernlimError as error:
        print(f"kernlim: {error}", file=sys.stderr)
        raise SystemExit(error.exit_status) from None
    except MemoryError:
        print("kernlim: The memory ran out. Use fewer rows, columns or digits.", file=sys.stderr)
        raise SystemExit(LimitError.exit_status) from None


def main() -> None:
    # Python's own handler would wait for a long call into Arb to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # After that, joblib's tracker process frees the workers' semaphores, and need not say so.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker:UserWarning"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
    # SymPy prints through Python's integers. The inputs' lengths have limits of their own.
    sys.set_int_max_str_digits(0)
    # Spares collecting SymPy's objects at exit, which is a quarter of a short run.
    atexit.register(gc.freeze)
    run()
