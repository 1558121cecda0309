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
import warnings
from typing import Annotated, NoReturn

import typer

import kernlim
from kernlim.cli import console
from kernlim.cli.groups import flattened
from kernlim.cli.parsing import CLOSED_PIPE_STATUS, Command
from kernlim.core.errors import FileError, KernlimError, LimitError


def _print_version(wanted: bool) -> None:
    if wanted:
        console.check()
        console.write(f"kernlim {kernlim.__version__}\n")
        raise typer.Exit


_Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def top(version: _Version = False) -> None:
        """Derive, check and compute kernel machines, with proved digits."""

    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name, cls=Command)(flattened(module.command))
    return app


def run(arguments: list[str] | None = None) -> None:
    console.prepare()
    try:
        try:
            build_app()(arguments, prog_name="kernlim")
        finally:
            console.flush()
    except KernlimError as error:
        _fail(error)
    except MemoryError:
        _fail(LimitError("The memory ran out. Use fewer rows, columns or digits."))
    except BrokenPipeError:
        raise SystemExit(CLOSED_PIPE_STATUS) from None
    except OSError as error:
        _fail(FileError(f"The system reports: {error}."))


def _fail(error: KernlimError) -> NoReturn:
    console.complain(str(error))
    raise SystemExit(error.exit_status) from None


def main() -> None:
    # Python's own handler would wait for a long call into Arb to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # After that, joblib's tracker process frees the workers' semaphores, and need not say so.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker:UserWarning"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
    # Nor need joblib say that it has dropped the jobs of a command that ends early.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    # SymPy prints through Python's integers. The inputs' lengths have limits of their own.
    sys.set_int_max_str_digits(0)
    # Spares collecting SymPy's objects at exit, which is a quarter of a short run.
    atexit.register(gc.freeze)
    # Imports and tables make many objects and few cycles, so looking for those can wait.
    gc.set_threshold(100_000)
    run()
