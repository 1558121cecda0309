from pathlib import Path
from typing import Annotated

import typer

from kernlim.cli import output
from kernlim.cli.options import option
from kernlim.core.errors import InputError


def command(
    name: Annotated[
        str | None,
        typer.Argument(help="A note's name or number, or a claim's id. By default, list them."),
    ] = None,
    html: Annotated[Path | None, option("--html", "DIR", "Write the whole book as HTML.")] = None,
    markdown: Annotated[bool, option("--markdown", None, "Print the note's source.")] = False,
) -> None:
    """Read the derivations."""
    from kernlim.workflows.formats import aligned
    from kernlim.workflows.notes import all_notes, contents, find_note

    note = contents() if name is None else find_note(name)
    if html is not None:
        from kernlim.workflows.html_page import write_site
        from kernlim.workflows.note_views import book_pages

        if markdown:
            raise InputError("--html and --markdown each choose the format; use only one.")
        write_site(html, book_pages())
        output.emit(f"{html / note.name}.html\n")
    elif markdown:
        output.emit(note.text)
    elif name is None:
        rows = [[each.path.stem[:2], each.name, each.title] for each in all_notes().values()]
        output.emit(aligned(["", "note", "title"], rows))
    else:
        from kernlim.workflows.note_views import print_note

        print_note(note)
