"""Standard output and standard error, whatever their encoding, and however they fail."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from kernlim.cli.spelling import SPELL, spelled
from kernlim.core.errors import printable
from kernlim.core.files import check_descriptor, explained


def prepare() -> None:
    """Let what others print, such as Typer's help, be written on any console too."""
    if sys.stderr is None:  # It is closed, and `print` would fall back on standard output.
        sys.stderr = io.StringIO()
    out = sys.__stdout__
    if out and out is sys.stdout and isinstance(out.buffer, io.RawIOBase):
        # Unbuffered, as with `python -u`, it would ignore a write that a full disk cuts short.
        sys.stdout = open(out.fileno(), "w", 1, out.encoding, closefd=False)  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL)


def check() -> None:
    """Refuse, before the work starts, a standard output that takes nothing."""
    with explained("write", "standard output"):
        if sys.stdout is None:
            raise OSError("it is closed")
        with suppress(io.UnsupportedOperation):
            check_descriptor(sys.stdout.fileno())


def write(text: str, *, verbatim: bool = False) -> None:
    """Write on standard output at once.

    What its encoding lacks is spelled out. That would change data, so `verbatim` text that goes to
    a file or a pipe is written in UTF-8 instead.
    """
    stream = sys.stdout
    encoding = codecs.lookup(stream.encoding or "utf-8").name
    with explained("write", "standard output"), _given_up_on_failure(stream):
        if verbatim and not stream.isatty() and not encoding.startswith("utf"):
            stream.flush()
            stream.buffer.write(text.encode())
        else:
            stream.write(spelled(text, encoding))
        stream.flush()


def flush() -> None:
    if sys.stdout is not None:
        with explained("write", "standard output"), _given_up_on_failure(sys.stdout):
            sys.stdout.flush()


def complain(message: str) -> None:
    """One line on standard error."""
    line = spelled(f"kernlim: {printable(message)}", sys.stderr.encoding or "utf-8")
    with suppress(OSError), _given_up_on_failure(sys.stderr):
        print(line, file=sys.stderr, flush=True)


@contextmanager
def _given_up_on_failure(stream: TextIO) -> Iterator[None]:
    """Python would try again at exit to write what is left, and print its own error."""
    try:
        yield
    except OSError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        raise
