import sys
from typing import Annotated

import typer

from kernlim.cli import output


def command(
    name: Annotated[str | None, typer.Argument(help="A note; by default, list them.")] = None,
) -> None:
    """Read the derivations."""
    from kernlim.workflows.formats import aligned
    from kernlim.workflows.notes import all_notes, find_note

    if name is None:
        output.emit(aligned(["note", "title"], [[n.name, n.title] for n in all_notes().values()]))
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(find_note(name).text))
    else:
        output.emit(find_note(name).text)
