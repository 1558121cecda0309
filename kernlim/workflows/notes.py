"""The notes that ship with the package. A file `NN-name.md` is the note `name`."""

from dataclasses import dataclass
from pathlib import Path

from kernlim.core.errors import InputError, shorten, suggest

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the notes inside the package; a checkout holds them beside it.
FOLDER = _PACKAGE / "notes" if (_PACKAGE / "notes").is_dir() else _PACKAGE.parent / "notes"


@dataclass(frozen=True)
class Note:
    name: str
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].lstrip("# ")


def all_notes() -> dict[str, Note]:
    """By name, in reading order."""
    paths = sorted(FOLDER.glob("[0-9][0-9]-*.md"))
    return {path.stem[3:]: Note(path.stem[3:], path) for path in paths}


def find_note(name: str) -> Note:
    notes = all_notes()
    key = name.lower().removesuffix(".md").lstrip("0123456789-").replace("_", "-")
    if key not in notes:
        raise InputError(f"There is no note {shorten(name)}. {suggest(key, list(notes))}")
    return notes[key]
