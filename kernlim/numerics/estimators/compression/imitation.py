"""Fit a sparse machine to the original's answers, on known points and moved copies of them."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from kernlim.model.libraries.fitted_function import FittedFunction, for_arrays
from kernlim.numerics.estimators.compression.copies import Copier, sample
from kernlim.numerics.estimators.compression.fidelity import estimate_fidelity
from kernlim.numerics.estimators.compression.lessons import Lesson
from kernlim.numerics.estimators.final.float_route import in_floats
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.final.span import FinalFit, VectorSpan
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.inputs import choose_width
from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.floats.points import Floats, Points, stacked
from kernlim.numerics.estimators.floats.rows import Rows, Targets
from kernlim.numerics.estimators.inner.problem import InnerProblem, InnerSolution
from kernlim.numerics.estimators.machine import SparseKernelMachine

# From the targets and the weights to the inner problem.
Pose = Callable[[Floats, Floats], InnerProblem]

# All empirical. So many of the known points are used at most, and so many copies at least.
_MOST_KNOWN = 15_000
_LEAST_COPIES = 4000
_COPIES_PER_VECTOR = 40
# A real row counts as so many copies.
_REAL_WEIGHT = 3
# Directions with less than this share of κ(x, x) are not worth the digits that they cost.
_FAINT = 1e-10
_NORM_SAMPLE = 200
# A point of that sample is isolated if no other's kernel value reaches this share of κ(x, x).
_OUT_OF_REACH = 0.01


@dataclass(frozen=True)
class Labelled:
    """The user's rows, with their true values, or with a probability for each class."""

    points: Points
    targets: Floats
    weights: Floats


@dataclass
class Imitation:
    """Teaches `machine` at the distinct points that are `known`, and at copies of them."""

    machine: SparseKernelMachine
    lesson: Lesson
    known: Rows

    def __post_init__(self) -> None:
        machine = self.machine
        self._random = machine._random()
        self._kernel = float_kernel(machine.kernel, machine.n_features_in_)
        self._sigma = choose_width(
            self._kernel.kernel, machine.gamma, machine.sigma, self.known, machine._columns()
        )
        self._copier = self._copier_of(self.known.points)

    def fidelity(self, X: Points | None) -> float:
        """That of the fitted machine. X holds the user's rows."""
        kept = self.lesson.original.points
        copier = self._copier if X is None or kept is None else self._copier_of(kept)
        return estimate_fidelity(for_arrays(self.machine).predict, self.lesson, copier, X)

    def copy_exactly(self, function: FittedFunction) -> None:
        """Give the machine this very expansion."""
        coefficients = function.coefficients
        terms = np.column_stack([coefficients.T, function.intercept])[None]
        expansion = KernelSum(self._kernel, self._sigma, function.points, terms)
        self.machine._store(FinalFit(expansion, InnerSolution(0.0, coefficients, coefficients)))
        self.machine.n_iter_ = 1

    def fit(self, labelled: Labelled | None) -> None:
        """Give the machine the expansion that the direct method finds."""
        machine, sources = self.machine, self._copier.points
        size, dim = sources.shape
        count = max(_LEAST_COPIES, _COPIES_PER_VECTOR * machine._wanted_vectors(), size)
        # A copy of a sparse row holds the entries of two.
        stored = min(dim, 2 * sources.size / size)
        machine._work(size + count, dim, stored).require(machine.unlimited)
        points = stacked([sources, self.lesson.typical_copies(self._copier, count)])
        answers = self.lesson.answers(points)
        targets, weights = answers.targets, answers.weights
        weights[:size] *= _REAL_WEIGHT
        penalty, rank = self._penalty_and_rank(points, answers.unit)
        if labelled:
            points = stacked([points, labelled.points])
            targets = np.vstack([targets, self.lesson.in_units(labelled.targets, answers.unit)])
            weights = np.r_[weights, _REAL_WEIGHT * labelled.weights]

        def pose(targets: Floats, weights: Floats) -> InnerProblem:
            return self.lesson.problem(targets, weights, penalty * weights.sum())

        pupil = _pupil(machine, pose, rank, self._sigma).fit(points, targets, weights)
        _take_over(machine, pupil, answers.unit)

    def _copier_of(self, points: Points) -> Copier:
        return Copier(sample(points, _MOST_KNOWN, self._random), self._sigma, self._random)

    def _penalty_and_rank(self, points: Points, unit: Floats) -> tuple[float, int]:
        """What ‖w‖² costs for each point, and how many vectors the kernel can tell apart here.

        The original's norm is taken from the interpolant of its outputs on a sample. That serves
        for any kernel, also one that is not the original's.
        """
        some = sample(points, max(_NORM_SAMPLE, 2 * self.machine._wanted_vectors()), self._random)
        scaled = ScaledCoordinates.around(some, self._kernel, self._sigma).enter(some)
        with np.errstate(all="ignore"):
            self._kernel.check_on(scaled)
        gram = self._kernel(scaled, scaled)
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        height = float(eigenvalues.mean()) or 1.0
        values = self.lesson.original.outputs(some) / unit
        parts = eigenvectors.T @ (values - values.mean(axis=0))
        squared_norm = (parts**2).mean(axis=1) @ (1 / eigenvalues.clip(_FAINT * height))
        isolated = np.mean((np.abs(gram) >= _OUT_OF_REACH * gram.diagonal()).sum(axis=0) == 1)
        least = max(self.lesson.isolated_penalty * isolated**2, _FAINT)
        penalty = height * max(self.lesson.norm_cost / max(height * squared_norm, 1), least)
        return penalty, max(1, int(np.count_nonzero(eigenvalues > _FAINT * height)))


@dataclass(eq=False, repr=False, kw_only=True)
class _Pupil(SparseKernelMachine):
    pose: Pose

    def inner_problem(self, y: Targets, sample_weight: Floats) -> InnerProblem:
        return self.pose(y, sample_weight)

    def _finish(self, span: VectorSpan, rows: Rows) -> FinalFit:
        # The result is an approximation whose fidelity is measured, so more bits buy nothing.
        return in_floats(span)


def _pupil(
    machine: SparseKernelMachine, pose: Pose, most_vectors: int, sigma: Floats | float
) -> _Pupil:
    settings = {each.name: getattr(machine, each.name) for each in fields(SparseKernelMachine)}
    settings |= {"gamma": "scale", "sigma": sigma}
    if (given := machine._given_vectors()) is None:
        settings["n_vectors"] = min(machine._wanted_vectors(), most_vectors)
    else:
        settings["init"] = given
    return _Pupil(pose=pose, **settings)


def _take_over(machine: SparseKernelMachine, pupil: _Pupil, unit: Floats) -> None:
    """Its fitted attributes, with each output multiplied by its `unit`."""
    pupil.intercept_ *= unit
    pupil.expansion_coef_ *= np.reshape(unit, (-1, 1))
    for name, value in vars(pupil).items():
        if name.endswith("_"):
            setattr(machine, name, value)
