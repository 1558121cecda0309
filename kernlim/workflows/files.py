"""Files are read with clear errors, and written whole or not at all."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernlim.core.errors import FileError


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


def check_destination(path: Path, *inputs: Path | None) -> None:
    """Refuse, before the work starts, a destination that cannot or should not be written."""
    with explained("write", path):
        if path.is_dir():
            raise FileError(f"Cannot write {path}: it is a folder.")
        if not path.resolve().parent.is_dir():
            raise FileError(f"Cannot write {path}: its folder does not exist.")
        if path.is_file() and any(p and p.exists() and path.samefile(p) for p in inputs):
            raise FileError(f"Cannot write {path}: it is an input. Choose another name.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Where Ctrl-C ends the process outright, as in the commands, make it wait for the block."""
    outright = signal.getsignal(signal.SIGINT) == signal.SIG_DFL
    if not (outright and threading.current_thread() is threading.main_thread()):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def write_whole(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    with explained("write", path):
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device, which must not be replaced.
            return
        with _uninterrupted():
            _replace(path.resolve(), data)


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
