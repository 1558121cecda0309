"""Finished cells, kept in a folder under a hash of everything that they depend on.

The caller's process writes them, so a cluster needs no shared disk. They are JSON, so reading
a folder that somebody else has filled runs no code, as unpickling joblib's cache would.
"""

import hashlib
import json
import os
from pathlib import Path

from kernlim.core.data import Document
from kernlim.core.files import check_destination, check_folder, explained, write_whole

# How each entry begins.
_OPENING = b'{"check": "'


def fingerprint(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


class CellCache:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | str | None) -> None:
        self._folder = None if folder is None else Path(folder)
        self._checked = False

    def get(self, key: str) -> Document | None:
        """None also for a file that is damaged, edited or renamed.

        A cell that is missing will be computed, so a folder that could not keep it is refused now.
        """
        if self._folder is None:
            return None
        cell = _read(self._folder / f"{key}.json", key)
        if cell is None and not self._checked:
            check_folder(self._folder)
            self._checked = True
        return cell

    def put(self, key: str, cell: Document) -> None:
        """The cell is not kept if someone else's file has its name."""
        if self._folder is None:
            return
        path = self._folder / f"{key}.json"
        with explained("write", path):
            self._folder.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(path) or _is_damaged_entry(path):
                write_whole(path, json.dumps({"check": fingerprint([key, cell]), "cell": cell}))


def _read(path: Path, key: str) -> Document | None:
    try:
        if not path.is_file():
            return None
        entry = json.loads(path.read_bytes())
        return dict(entry["cell"]) if entry["check"] == fingerprint([key, entry["cell"]]) else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _is_damaged_entry(path: Path) -> bool:
    """Whether it is a plain, writable file that begins as an entry does, or is cut off sooner."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        check_destination(path)
        with path.open("rb") as stream:
            return _OPENING.startswith(stream.read(len(_OPENING)))
    except OSError:
        return False
