"""A fit with gamma="learn", from the estimator's parameters to its fitted attributes."""

import warnings
from copy import copy

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kernlim.core.errors import InputError
from kernlim.numerics.estimators.final.span import VectorSpan
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.inputs import check_positive
from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.floats.points import Floats
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.machine import SparseKernelMachine
from kernlim.numerics.estimators.search.objective import MarginalFunction
from kernlim.numerics.estimators.search.starts import random_start
from kernlim.numerics.estimators.widths.search import WidthSearch

# Empirical. With up to so many vectors, a poor local minimum misleads the widths. So the vectors
# are exchanged for better ones, and the widths are learned again.
_FEW_VECTORS = 20
# The widths can also settle round a minimum that no exchange then leaves. So other starts are
# tried, with that many vectors in all. One wins if it gains more nats than F's estimate varies by.
_MOST_RESTARTS = 5
_CLEAR_GAIN = 5


def fit_with_widths(machine: SparseKernelMachine, rows: Rows) -> None:
    """Learn the widths on a smooth loss, move the vectors on for the true one, and solve."""
    search = _width_search(machine, rows)
    evidence, given, steps = search.evidence, machine._given_vectors(), machine._max_steps()

    def posed(search: WidthSearch) -> tuple[MarginalFunction, ScaledCoordinates]:
        kernel, frame, scaled = machine._enter(rows, search.sigma)
        problem = evidence.amplified(evidence.problem, search.amplitude)
        return MarginalFunction(kernel, scaled.points, problem), frame

    def placed(start: Floats, first_stage: int) -> Floats:
        left = steps - search.iterations
        vectors = machine._place(*posed(search), rows, start, left, first_stage)
        search.iterations += machine.n_iter_
        return vectors

    start = machine._place(*posed(search), rows, given, steps=0)
    is_whole = len(start) >= len(rows.firsts)
    is_free = given is None and not is_whole
    restarts = min(_FEW_VECTORS // len(start), _MOST_RESTARTS) if is_free else 0
    random = machine._random()
    others = [random_start(rows, len(start), random) for _ in range(restarts)]
    fresh, random = copy(search), machine._random()
    vectors = search.minimise(start, random, steps)
    for other in others:
        search, vectors = _better(search, vectors, copy(fresh), other, random, steps)
    if narrowed := search.narrowed(random):
        other = machine._place(*posed(narrowed), rows, None, steps=0) if is_free else start
        search, vectors = _better(search, vectors, narrowed, other, random, steps)
    if len(start) <= _FEW_VECTORS and not is_whole and search.converged:
        vectors = search.minimise(placed(vectors, first_stage=0), machine._random(), steps)
    if not search.converged:
        message = f"The widths were still moving after max_iter={steps} steps. Raise it, or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    # If every point is a vector, they span the full machine at any widths.
    vectors = start if is_whole else placed(vectors, first_stage=1)
    machine.n_iter_ = max(search.iterations, min(steps, 1))
    setattr(machine, f"{machine._regularizer}_", search.regularization)

    function, frame = posed(search)
    problem = evidence.resumed(machine.inner_problem(rows.targets, rows.weights))
    span = VectorSpan(function.kernel, frame, vectors, rows, problem, machine.unlimited)
    machine._store(machine._best_fit(span, rows, given))


def _better(
    best: WidthSearch,
    vectors: Floats,
    trial: WidthSearch,
    start: Floats,
    random: np.random.RandomState,
    steps: int,
) -> tuple[WidthSearch, Floats]:
    """Run the trial, within half of the steps. Returns the search that wins, and its vectors."""
    trial.iterations = best.iterations
    if trial.iterations >= steps // 2:
        return best, vectors
    found = trial.minimise(start, random, steps // 2)
    best.iterations = trial.iterations
    wins = trial.converged and trial.value < best.value - _CLEAR_GAIN
    return (trial, found) if wins else (best, vectors)


def _width_search(machine: SparseKernelMachine, rows: Rows) -> WidthSearch:
    if machine.sigma is not None:
        raise InputError('sigma and gamma="learn" each set the width; give only one.')
    evidence = machine._evidence(rows)
    search = WidthSearch(
        float_kernel(machine.kernel, rows.points.shape[1]),
        rows.points,
        evidence,
        evidence.tol_share() * check_positive(machine.tol, "tol", zero=True),
        bool(machine.verbose),
    )
    warm = machine.warm_start and hasattr(machine, "sigma_")
    if warm:
        machine._given_vectors()  # It refuses a last fit with other features.
        search.start_widths(machine.sigma_)
    fixed = getattr(machine, str(machine._regularizer)) is not None
    if evidence.given is not None:
        search.start_regularization(evidence.given, fixed=True)
    elif fixed or warm:
        search.start_regularization(machine._regularization(), fixed=fixed)
    return search
