"""The quantities of a loss other than the square, by either engine."""

import functools
from collections.abc import Sequence

from kernlim.core.data import Point
from kernlim.core.errors import InputError
from kernlim.core.problem import Problem
from kernlim.core.quantities import QUANTITIES, Quantity
from kernlim.numerics.certified.convex.engine import ConvexEngine
from kernlim.numerics.certified.convex.textbook import second_opinion
from kernlim.numerics.certified.routes.planner import Answer
from kernlim.theory.losses import Loss


class ConvexLoss:
    def __init__(self, problem: Problem, engine: str, unlimited: bool) -> None:
        self.problem, self.engine, self.unlimited = problem, engine, unlimited

    @functools.cached_property
    def _certified(self) -> ConvexEngine:
        loss = Loss(self.problem.loss, self.problem.loss_parameter)
        return ConvexEngine(self.problem, loss, self.unlimited)

    def compute(self, quantity: Quantity, at: Sequence[Point], digits: int) -> Answer:
        if not quantity.any_loss:
            names = ", ".join(name for name, each in QUANTITIES.items() if each.any_loss)
            raise InputError(
                f"{quantity.name} belongs to square loss. {self.problem.loss} loss has {names}."
            )
        answer = self._certified.compute(quantity.name, at, digits)
        if self.engine == "arb":
            return answer
        return second_opinion(self._certified, quantity.name, at, answer, digits)
