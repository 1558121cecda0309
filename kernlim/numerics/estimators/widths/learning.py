"""A fit with gamma="learn", from the estimator's parameters to its fitted attributes."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from kernlim.core.errors import InputError
from kernlim.numerics.estimators.final.span import VectorSpan
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.inputs import check_positive
from kernlim.numerics.estimators.floats.kernel import float_kernel
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.machine import SparseKernelMachine
from kernlim.numerics.estimators.search.objective import MarginalFunction
from kernlim.numerics.estimators.widths.search import WidthSearch

# Empirical. With up to so many vectors, each one counts, and exchanging them is worth its time.
_FEW_VECTORS = 20


def fit_with_widths(machine: SparseKernelMachine, rows: Rows) -> None:
    """Learn the widths on a smooth loss, move the vectors on for the true one, and solve."""
    search = _width_search(machine, rows)
    evidence, given, steps = search.evidence, machine._given_vectors(), machine._max_steps()

    def posed() -> tuple[MarginalFunction, ScaledCoordinates]:
        kernel, frame, scaled = machine._enter(rows, search.sigma)
        problem = evidence.amplified(evidence.problem, search.amplitude)
        return MarginalFunction(kernel, scaled.points, problem), frame

    vectors = machine._place(*posed(), rows, given, steps=0)
    moved = search.minimise(vectors, machine._random(), steps)
    if not search.converged:
        message = f"The widths were still moving after max_iter={steps} steps. Raise it, or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    setattr(machine, f"{machine._regularizer}_", search.regularization)

    function, frame = posed()
    machine.n_iter_ = 0
    # If every point is a vector, the span is whole at any widths.
    if len(vectors) < len(rows.firsts):
        first_stage = 0 if len(vectors) <= _FEW_VECTORS else 1
        left = steps - search.iterations
        vectors = machine._place(function, frame, rows, moved, left, first_stage)
    machine.n_iter_ = max(machine.n_iter_ + search.iterations, min(steps, 1))
    problem = evidence.resumed(machine.inner_problem(rows.targets, rows.weights))
    span = VectorSpan(function.kernel, frame, vectors, rows, problem, machine.unlimited)
    machine._store(machine._best_fit(span, rows, given))


def _width_search(machine: SparseKernelMachine, rows: Rows) -> WidthSearch:
    if machine.sigma is not None:
        raise InputError('sigma and gamma="learn" each set the width; give only one.')
    search = WidthSearch(
        float_kernel(machine.kernel, rows.points.shape[1]),
        rows.points,
        machine._evidence(rows),
        check_positive(machine.tol, "tol", zero=True),
        bool(machine.verbose),
    )
    warm = machine.warm_start and hasattr(machine, "sigma_")
    if warm:
        machine._given_vectors()  # It refuses a last fit with other features.
        search.start_widths(machine.sigma_)
    fixed = getattr(machine, str(machine._regularizer)) is not None
    if search.evidence.given is not None:
        search.start_regularization(search.evidence.given, fixed=True)
    elif fixed or warm:
        search.start_regularization(machine._regularization(), fixed=fixed)
    return search
