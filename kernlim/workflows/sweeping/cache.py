"""Finished cells, kept in a folder under a hash of everything that they depend on.

The caller's process writes them, so a cluster needs no shared disk. They are JSON, so reading
a folder that somebody else has filled runs no code, as unpickling joblib's cache would.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from kernlim.workflows.files import explained, write_whole


def fingerprint(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


class CellCache:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | str | None) -> None:
        self._folder = None if folder is None else Path(folder)
        if self._folder is not None:
            with explained("create", self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> dict[str, Any] | None:
        """None also for a file that is damaged, edited or renamed."""
        if self._folder is None:
            return None
        try:
            entry = json.loads((self._folder / f"{key}.json").read_bytes())
            return (
                dict(entry["cell"]) if entry["check"] == fingerprint([key, entry["cell"]]) else None
            )
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None

    def put(self, key: str, cell: dict[str, Any]) -> None:
        if self._folder is not None:
            entry = {"check": fingerprint([key, cell]), "cell": cell}
            write_whole(self._folder / f"{key}.json", json.dumps(entry))
