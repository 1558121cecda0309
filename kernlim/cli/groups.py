"""Options that come together in several commands."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from kernlim.cli.options import POINT_FILE_PANEL, TABLE_PANEL, option


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command for Typer, which has no groups: a dataclass parameter stands for its fields.

    Those of `Annotated[Group, "at"]` become --at-FIELD, so one group can serve several files.
    """
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, str]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        group, prefix = parameter.annotation, ""
        if get_origin(group) is Annotated:
            group, prefix = get_args(group)[0], f"{get_args(group)[1]}_"
        if isinstance(group, type) and is_dataclass(group):
            groups[name] = group, prefix
            fields = inspect.signature(group).parameters.values()
            parameters += (field.replace(name=prefix + field.name) for field in fields)
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        made = {
            name: group(**{each: values.pop(prefix + each) for each in group.__dataclass_fields__})
            for name, (group, prefix) in groups.items()
        }
        command(**values, **made)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    vars(run)["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


@dataclass(frozen=True)
class Model:
    """The keywords that `Tikhonov`, `flat_limit` and `sweep` share."""

    amplitude: Annotated[str, option("--amplitude", "A", "A factor on the kernel.", "Model")] = "1"
    loss: Annotated[
        str,
        option(
            "--loss",
            "L",
            "Such as absolute, epsilon_insensitive, huber, hinge, squared_hinge or logistic.",
            "Model",
        ),
    ] = "square"
    tube: Annotated[
        str | None, option("--tube", "T", "epsilon_insensitive's tube (0.1).", "Model")
    ] = None
    delta: Annotated[
        str | None, option("--delta", "D", "Where huber turns linear (1).", "Model")
    ] = None
    bias: Annotated[bool, option("--bias", None, "Add an unregularized constant.", "Model")] = False


@dataclass(frozen=True)
class Table:
    """How to read the data."""

    target: Annotated[
        str | None,
        option("--target", "NAME", "The target's column; by default the last.", TABLE_PANEL),
    ] = None
    columns: Annotated[
        list[str] | None,
        option("--columns", "A,B,…", "The coordinates; by default all the others.", TABLE_PANEL),
    ] = None
    header: Annotated[
        bool | None,
        option("--header/--no-header", None, "Whether the first row is names.", TABLE_PANEL),
    ] = None
    decimal: Annotated[str | None, option("--decimal", "MARK", "point or comma.", TABLE_PANEL)] = (
        None
    )
    sheet: Annotated[str | None, option("--sheet", "NAME", "A workbook's sheet.", TABLE_PANEL)] = (
        None
    )


def _of_point_file(metavar: str | None, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=POINT_FILE_PANEL)


@dataclass(frozen=True)
class PointFile:
    """How to read one file of points."""

    columns: Annotated[
        list[str] | None, _of_point_file("A,B,…", "Its columns, in the order of the coordinates.")
    ] = None
    header: Annotated[bool | None, _of_point_file(None, "Whether its first row is names.")] = None
    decimal: Annotated[str | None, _of_point_file("MARK", "Its decimal mark.")] = None
    sheet: Annotated[str | None, _of_point_file("NAME", "Its sheet.")] = None


AtFile = Annotated[PointFile, "at"]


@dataclass(frozen=True)
class At:
    """The test points."""

    at: Annotated[Path | None, option("--at", "FILE", "A table of test points.")] = None
    point: Annotated[
        list[str] | None, option("--point", "X1,X2,…", "A test point; may be repeated.")
    ] = None

    def __bool__(self) -> bool:
        return self.at is not None or bool(self.point)
