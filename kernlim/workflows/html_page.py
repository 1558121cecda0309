"""Pages that open from the disk: no script, and nothing fetched."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from kernlim.core.errors import FileError
from kernlim.workflows.files import explained, write_whole

_STYLE = (Path(__file__).parent / "page.css").read_text(encoding="utf-8")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file: data:"
_MARK = '<meta name="generator" content="kernlim">'


def page(title: str, body: str, kind: str = "") -> str:
    """A whole document. `body` is HTML, in which all text must be escaped already."""
    return (
        f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{_MARK}\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(title)}</title>\n<style>\n{_STYLE}</style>\n</head>\n"
        f'<body class="{kind}">\n{body}\n</body>\n</html>\n'
    )


def check_folder(folder: Path) -> None:
    """Refuse, before the work starts, what is no folder or holds someone else's pages."""
    with explained("write", folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise FileError(f"Cannot write in {folder}: {nearest} is not a folder.")
        for index in (folder / "index.html", folder / "notes" / "index.html"):
            if index.exists() and _MARK.encode() not in index.read_bytes():
                raise FileError(
                    f"{index} is not kernlim's, and would be lost. Choose another folder."
                )


def write_site(folder: Path, files: Mapping[str, str | bytes]) -> None:
    check_folder(folder)
    for name, content in files.items():
        with explained("write", folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)
