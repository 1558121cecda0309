"""A finished sweep, as cells, arrays, JSON and rows of text."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kernlim.core.data import Document, write_points
from kernlim.core.display import Summary, Table
from kernlim.core.errors import InputError, count, printable, shorten
from kernlim.model.quantities import QUANTITIES
from kernlim.model.scores import SCORES
from kernlim.workflows.render import formats
from kernlim.workflows.render.labels import Labels
from kernlim.workflows.render.results import Sheet
from kernlim.workflows.sweeping.cell import Cell, SweptCells
from kernlim.workflows.sweeping.plot import plot_scores, plot_sweep
from kernlim.workflows.sweeping.scores import contenders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 6


class Sweep(SweptCells):
    """Certified values over a grid, as `sweep` returns them. Iterating gives the cells.

    Attributes
    ----------
    cells : list of lists of Cell
        A row for each ridge, and in it a cell for each σ. The last may be the flat limit's.
    problem : Problem
        What the cells share. It has no width and no ridge.
    at, digits, unlimited
        What was asked.
    header : dict
        The part of a reference file that all cells share.
    reused : int
        How many cells came from the cache.
    """

    @property
    def failed(self) -> list[Cell]:
        """The cells that hold an error."""
        return [cell for cell in self if cell.error]

    @property
    def contenders(self) -> list[Cell]:
        """The cells that may have the best score: no other's is proved to be better."""
        if self.score is None:
            raise InputError('This sweep has no score; give score="leave_one_out".')
        return contenders(list(self), self.score)

    @property
    def best(self) -> Cell | None:
        """The cell whose score is proved to beat every other's; None if there is no such cell."""
        found = self.contenders
        return found[0] if len(found) == 1 else None

    def to_numpy(self, quantity: str | None = None) -> NDArray[np.float64]:
        """Indexed by ridge, then σ, then as the quantity. nan stands for what has no float.

        The default is "predict", or "score" for a sweep that has only that.
        """
        has_only_score = not any(cell.results.keys() - {"score"} for cell in self)
        name = quantity or ("score" if has_only_score else "predict")
        shape = self._shape(name)
        return np.array([[_floats(cell, name, shape) for cell in row] for row in self.cells])

    def _shape(self, quantity: str) -> tuple[int, ...]:
        for cell in self:
            if quantity in cell.float64:
                return tuple(np.shape(cell.float64[quantity]))
        raise InputError(f"This sweep has no {shorten(quantity)}; add it to the quantities.")

    def to_json(self) -> Document:
        """What `kernlim sweep --format json` writes."""
        document = self.header | {"cells": [cell.to_json() for cell in self]}
        if self.score is None:
            return document
        ranks = self._ranks()
        places = [index for index, cell in enumerate(self) if id(cell) in ranks]
        return document | {"best": places[0] if len(places) == 1 else None, "contenders": places}

    def _ranks(self) -> dict[int, str]:
        found = self.contenders if self.score else []
        return dict.fromkeys(map(id, found), "proved" if len(found) == 1 else "possibly")

    def plot(self, path: Path | str | None = None) -> "Figure":
        """Draw the scores or, with none, the approach to the flat limit. Save it at any `path`."""
        return plot_scores(self, path) if self.score else plot_sweep(self, path)

    def rows(
        self,
        names: Sequence[str] | None = None,
        full: bool = False,
        target_names: Sequence[str] | None = None,
    ) -> tuple[list[str], formats.TextRows]:
        """A header, and a line for each value. `full` adds its bounds, its float and any error."""
        labels, ranks = Labels(self.problem, names, target_names), self._ranks()
        axes, points = labels.axes if self.at else [], write_points(self.at)
        has_targets = any(labels.targets_of(name) for cell in self for name in cell.results)
        places = [*axes, *["target"] * has_targets, "index"]
        header = [*self.cells[0][0].labels, "quantity", *places, "value"]
        rows = []
        for cell in self:
            given = list(cell.labels.values())
            rank = [ranks.get(id(cell), "")] if full and self.score else []
            if cell.error:
                ending = ["", "", "", "", cell.error] if full else ["failed"]
                rows.append([*given, "", *[""] * len(places), *ending, *rank])
            for name in cell.results:
                at_point = name in QUANTITIES and QUANTITIES[name].has_test_points
                targets = labels.targets_of(name)
                for index in np.ndindex(np.shape(cell.float64[name])):
                    own = index[at_point : len(index) - bool(targets)]
                    place = [*points[index[0]]] if at_point else [""] * len(axes)
                    place += [targets[index[-1]] if targets else ""] * has_targets
                    numbers = " ".join(str(i + 1) for i in own)
                    place.append(labels.tail[own[0]] if name == "tail" else numbers)
                    rows.append([*given, name, *place, *_entry(cell, name, index, full), *rank])
        if full:
            return [
                *header,
                "lower",
                "upper",
                "float64",
                "error",
                *["best"] * bool(self.score),
            ], rows
        if not any(row[-2] for row in rows):
            return [*header[:-2], "value"], [[*row[:-2], row[-1]] for row in rows]
        return header, rows

    def table(
        self, names: Sequence[str] | None = None, target_names: Sequence[str] | None = None
    ) -> str:
        """The rows as aligned text. The names are those of the coordinates and the targets."""
        status = (
            f"{count(self.digits, 'digit')}, proved; reading: {self.header['problem']['reading']}"
        )
        return Sheet([self.rows(names, False, target_names)], [status, *self.remarks()]).as_table()

    def remarks(self) -> list[str]:
        """What the rows do not say: the operator, the score's meaning, and which cell is best."""
        lines = [f"operator: {self.operator}"] if self.operator else []
        if self.score is None:
            return lines
        found, among = self.contenders, " of those that did not fail" * bool(self.failed)
        titles = [printable(cell.title) for cell in found[:_MOST_NAMED]]
        titles += [f"{len(found) - _MOST_NAMED:,} more"] if len(found) > _MOST_NAMED else []
        verdict = (
            f"best{among}, proved" if len(found) == 1 else f"best{among}, tied at these digits"
        )
        return [*lines, f"score: {SCORES[self.score].meaning}", f"{verdict}: {'; '.join(titles)}"]

    def _repr_html_(self) -> str:
        header, rows = self.rows()
        remarks = dict(remark.split(": ", 1) for remark in self.remarks())
        facts = {"kernel": self.problem.kernel.name} | remarks
        return Summary(repr(self).strip("<>"), facts, [Table(rows, header)]).html()

    def __repr__(self) -> str:
        ridges, widths = count(len(self.cells), "ridge"), count(len(self.cells[0]), "width")
        return f"<Sweep: {ridges} × {widths}, {len(self.failed)} failed>"


def _floats(cell: Cell, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    if name not in cell.float64:
        return np.full(shape, math.nan)
    floats, texts = np.array(cell.float64[name], np.float64), np.array(cell.results[name], object)
    return np.where(texts == "inf", math.inf, np.where(texts == "-inf", -math.inf, floats))


def _entry(cell: Cell, name: str, index: tuple[int, ...], full: bool) -> list[str]:
    def pick(block: Document) -> Any:
        item = block.get(name)
        for i in index:
            item = item and item[i]
        return item

    text, bounds, nearest = pick(cell.results), pick(cell.enclosures), pick(cell.float64)
    if full:
        return [text or "", *bounds, "" if nearest is None else repr(nearest), ""]
    if ends := pick(cell.ranges):
        return ["not unique: from {} to {}".format(*ends)]
    return [text or "unresolved in [{}, {}]".format(*bounds)]
