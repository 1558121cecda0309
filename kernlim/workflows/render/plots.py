"""The look of every plot. Nothing here uses pyplot, a display, or changes Matplotlib's settings."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernlim.core.data import Document
from kernlim.core.errors import InputError, printable, shorten
from kernlim.core.files import check_destination, write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#777777"
FORMATS = ("png", "svg", "pdf")

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "svg.hashsalt": "kernlim",
}
# Without a date, the same plot is the same file.
_METADATA: dict[str, Document] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with style.context(["default", _STYLE]):
        yield


@contextmanager
def drawing(width: float = 7.0, height: float = 4.0) -> Iterator["Figure"]:
    """A new figure, sized in inches. What is drawn inside the block gets kernlim's style."""
    from matplotlib.figure import Figure

    with _styled():
        yield Figure((width, height), dpi=110, layout="constrained")


def plain(text: str) -> str:
    """A user's text as a label, which Matplotlib must not read as mathematics or hide."""
    return printable(text).replace("$", r"\$").lstrip("_")


def render(figure: "Figure", format: str = "png") -> bytes:
    stream = io.BytesIO()
    with _styled():
        figure.savefig(stream, format=format, metadata=_METADATA.get(format))
    return stream.getvalue()


def check_plot(path: Path, *inputs: Path | None) -> str:
    """The format that `path` ends in. Call it before the work starts."""
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InputError(f"A plot's name must end in .png, .svg or .pdf, not {shorten(path.name)}.")
    check_destination(path, *inputs)
    return format


def save(figure: "Figure", path: Path | str) -> None:
    write_whole(Path(path), render(figure, check_plot(Path(path))))
