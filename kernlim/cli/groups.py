"""Options that come together in several commands, with what is done with them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from kernlim.cli.options import TABLE_PANEL, option
from kernlim.core.errors import InputError

if TYPE_CHECKING:
    from kernlim.core.data import Points
    from kernlim.workflows.tables import Dataset, TableOptions


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command for Typer, which has no groups: a dataclass parameter stands for its fields."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        made = {
            name: group(**{field: values.pop(field) for field in group.__dataclass_fields__})
            for name, group in groups.items()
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
    """How to read the tables."""

    target: Annotated[
        str | None,
        option("--target", "NAME", "The target's column; by default the last.", TABLE_PANEL),
    ] = None
    columns: Annotated[
        str | None,
        option("--columns", "A,B,…", "The coordinates; by default all the others.", TABLE_PANEL),
    ] = None
    header: Annotated[
        bool | None,
        option(
            "--header/--no-header", None, "Whether a first row of numbers is names.", TABLE_PANEL
        ),
    ] = None
    decimal: Annotated[str | None, option("--decimal", "MARK", "point or comma.", TABLE_PANEL)] = (
        None
    )
    sheet: Annotated[str | None, option("--sheet", "NAME", "A workbook's sheet.", TABLE_PANEL)] = (
        None
    )

    @property
    def _options(self) -> "TableOptions":
        from kernlim.workflows.tables import TableOptions

        columns = self.columns.split(",") if self.columns else ()
        return TableOptions(self.target, columns, self.header, self.decimal, self.sheet)

    def dataset(self, path: Path, loss: str) -> "Dataset":
        """The targets may be text if the loss classifies."""
        from kernlim.workflows.tables import read_dataset

        labels = False
        if loss != "square":  # Spares loading SymPy before the table is found faulty.
            from kernlim.theory.losses import read_loss

            labels = read_loss(loss).classifies
        return read_dataset(path, self._options, labels=labels)

    def points(self, path: Path, like: "Dataset") -> "Points":
        from kernlim.workflows.tables import read_points_like

        return read_points_like(path, like, self._options)


@dataclass(frozen=True)
class At:
    """The test points."""

    at: Annotated[Path | None, option("--at", "FILE", "A table of test points.")] = None
    point: Annotated[
        list[str] | None, option("--point", "X1,X2,…", "A test point; may be repeated.")
    ] = None

    def read(self, table: Table, like: "Dataset | None") -> object:
        """The points of `--at` or of `--point`; None if there are neither."""
        if self.at is None:
            return [point.split(",") for point in self.point] if self.point else None
        if like is None:
            raise InputError("--at goes with --data; for a built-in problem give --point.")
        if self.point:
            raise InputError("--at and --point each give the test points; use only one.")
        return table.points(self.at, like)
