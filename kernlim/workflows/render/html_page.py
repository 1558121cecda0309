"""Pages that open from the disk: no script, and nothing fetched."""

from html import escape
from pathlib import Path

from kernlim.workflows.render.formats import without_controls

# How every page of kernlim's begins.
OPENING = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="generator" content="kernlim">\n'
)
_STYLE = (Path(__file__).parent / "page.css").read_text(encoding="utf-8")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' file: data:"


def page(title: str, body: str, kind: str = "") -> str:
    """A whole document. `body` is HTML, in which all text must be escaped already."""
    return without_controls(
        f'{OPENING}<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(title)}</title>\n<style>\n{_STYLE}</style>\n</head>\n"
        f'<body class="{kind}">\n{body}\n</body>\n</html>\n'
    )
