"""Standard output holds only the result. Progress goes to standard error, on a terminal only."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from kernlim.core.errors import InputError, shorten
from kernlim.workflows.files import check_destination, write_whole

_Item = TypeVar("_Item")
_SUFFIXES = {".json": "json", ".csv": "csv", ".tex": "latex"}


def choose_format(given: str | None, choices: Sequence[str], out: Path | None = None) -> str:
    """The format asked for, or else the one that `out` ends in, or else the first choice."""
    implied = _SUFFIXES.get(out.suffix.lower()) if out else None
    chosen = (given or implied or choices[0]).lower()
    if chosen not in choices:
        raise InputError(f"The format must be one of {', '.join(choices)}, not {shorten(chosen)}.")
    return chosen


def emit(text: str, out: Path | None = None) -> None:
    if out is None:
        sys.stdout.write(text)
    else:
        write_whole(out, text)


class Output:
    """A result's format and destination, both checked before the work starts."""

    def __init__(
        self, given: str | None, formats: Sequence[str], out: Path | None, *inputs: Path | None
    ) -> None:
        self._format, self._out, self._inputs = choose_format(given, formats, out), out, inputs
        if out is not None:
            check_destination(out, *inputs)

    def check_plot(self, plot: Path | None) -> None:
        from kernlim.workflows.plots import check_plot

        if plot is not None:
            check_plot(plot, *self._inputs)
            if self._out is not None and plot.resolve() == self._out.resolve():
                raise InputError(f"--plot and --out both name {plot}; give each its own file.")

    def write(self, **views: Callable[[], Any]) -> None:
        """Make only the chosen view. Each gives text, but `json` a document."""
        from kernlim.workflows.formats import as_json

        made = views[self._format]()
        emit(as_json(made) if self._format == "json" else made, self._out)


@contextmanager
def working(message: str) -> Iterator[None]:
    """Say what is going on, on one line that is cleared afterwards."""
    shown = sys.stderr.isatty()
    print(f"{message}…\r" * shown, end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(f"{' ' * (len(message) + 1)}\r" * shown, end="", file=sys.stderr, flush=True)


def tracked(items: Iterable[_Item], total: int, message: str) -> Iterator[_Item]:
    """The same items, with a count. Rich's bar would leave the cursor hidden after Ctrl-C."""
    remaining, done = iter(items), 0
    while True:
        with working(f"{message} {done:,} of {total:,}"):
            finished = list(itertools.islice(remaining, 1))
        if not finished:
            return
        yield finished[0]
        done += 1
