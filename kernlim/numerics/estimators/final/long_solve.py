"""Solve an inner problem on features that were computed with more bits than float64 has."""

from dataclasses import dataclass, replace

import numpy as np
from flint import arb, arb_mat
from scipy.linalg import svdvals

from kernlim.numerics.arithmetic.arrays import Entries, Floats, ball_matrix, entries
from kernlim.numerics.estimators.final.accuracy import column_norms
from kernlim.numerics.estimators.floats.long_gaussian import rounded
from kernlim.numerics.estimators.floats.long_kernel import LongFeatures, shifted, solved
from kernlim.numerics.estimators.floats.points import ROUNDING
from kernlim.numerics.estimators.inner.hinge import Hinge
from kernlim.numerics.estimators.inner.hinge_active_set import LongHinge
from kernlim.numerics.estimators.inner.joint_active_set import LongJointHinge
from kernlim.numerics.estimators.inner.joint_hinge import JointHinge
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerProblem, InnerSolution
from kernlim.numerics.estimators.inner.quadratic import Fisher, RidgeProblem, graded_svd
from kernlim.numerics.estimators.search.objective import check_shapes

# Features are turned until, with columns of equal length, their condition is below this.
_CONDITION = 1e4
_LEFT_OVER = 1e-10
_TURNS = 20


@dataclass(frozen=True)
class LongSolution:
    """w and b at the working precision, and the solution and f on the rows in float64.

    `unresolved` bounds the features, on the rows, of directions that these bits could not tell
    from 0. `settled` is False if more bits might give another solution for some other reason.
    """

    weights: arb_mat
    intercept: arb_mat
    solution: InnerSolution
    outputs: Floats
    unresolved: float = 0.0
    settled: bool = True


def solve_long(
    problem: InnerProblem, features: LongFeatures, noise: Floats, distinct: int, unlimited: bool
) -> LongSolution | None:
    """The solution, or None if it takes more bits.

    `noise` is the error of each column of features, and `distinct` counts distinct points.
    """
    if isinstance(problem, RidgeProblem):
        return _least_squares(problem, features, noise)
    if isinstance(problem, Fisher):
        found = _least_squares(problem.regression, features, noise)
        return replace(found, solution=problem.from_regression(found.solution, found.outputs))
    centred = problem.centred(np.zeros(len(noise))) is not None
    graded = _graded(features, noise, centred, distinct - centred)
    about_centre = problem.centred(rounded(graded.centre)[0]) or problem
    solution = about_centre.solve(graded.features)
    check_shapes(solution, *graded.features.shape)
    weights = ball_matrix(solution.weights)
    intercept = ball_matrix(np.zeros((1, weights.ncols())) + solution.intercept)
    intercept -= graded.centre * weights
    outputs = graded.features @ solution.weights + solution.intercept
    if isinstance(problem, Hinge | JointHinge) and not (
        solution.converged
        and solution.resolution <= TOLERANCE * problem.scales(outputs, outputs).min()
    ):
        rows = np.vstack([entries(block) for _, block in features])
        if isinstance(problem, Hinge):
            long = _hinge(problem, rows, solution.multipliers)
        else:
            long = LongJointHinge(problem, rows, unlimited).solve(solution.multipliers)
        return long and LongSolution(*long, features.mapped(*long[:2]))
    return LongSolution(graded.turn * weights, intercept, solution, outputs, graded.unresolved)


def _hinge(
    problem: Hinge, rows: Entries, guesses: Floats
) -> tuple[arb_mat, arb_mat, InnerSolution] | None:
    """All at the working precision, where float64's solver has fallen short."""
    fits = []
    for signs, guess in zip(problem.signs, guesses.T, strict=True):
        fit = LongHinge(rows, signs, problem.costs, problem.margin, problem.pull).solve(guess)
        if fit is None:
            return None
        fits.append(fit)
    weights = ball_matrix(np.column_stack([fit.weights for fit in fits]))
    intercept = arb_mat([[fit.intercept for fit in fits]])
    solution = InnerSolution(
        value=sum(fit.value for fit in fits),
        weights=rounded(weights),
        multipliers=np.column_stack([fit.multipliers for fit in fits]),
        intercept=rounded(intercept)[0],
        resolution=max(fit.noise for fit in fits),
    )
    return weights, intercept, solution


@dataclass(frozen=True)
class _Graded:
    features: Floats
    centre: arb_mat
    turn: arb_mat
    unresolved: float


def _graded(features: LongFeatures, noise: Floats, centred: bool, rank: int) -> _Graded:
    """features·turn − centre, with an orthogonal `turn` after which rounding loses nothing.

    Rounding keeps 16 digits of each column, so no small direction may hide in a difference of
    large columns. At most `rank` directions vary over the rows.
    """
    size = len(noise)
    turn = ball_matrix(np.eye(size))
    for turns in range(_TURNS):
        centre = arb_mat(1, size)
        floats = features.mapped(turn, centre)
        if centred:
            # Each column's entry nearest to 0, which takes no digits from the other entries.
            nearest = features.points[np.abs(floats).argmin(axis=0)]
            centre = ball_matrix(entries(features.at(nearest) * turn).diagonal()[None]).mid()
            flat = (np.ptp(floats, axis=0) < np.abs(floats).min(axis=0)).any()
            floats = features.mapped(turn, -centre) if flat else floats - rounded(centre)
        varying = floats - floats.mean(axis=0) * centred
        lengths = column_norms(varying)
        faint = np.abs(floats).max(axis=0) <= noise / ROUNDING
        kept = ~faint & (lengths > 0) & (np.arange(size) < (rank if turns else size))
        if not kept.any():
            break
        # The columns past the rank may be cut only once nothing real is left in them.
        left_over = lengths[~faint & ~kept].max(initial=0)
        if kept.sum() <= rank and left_over <= _LEFT_OVER * lengths[kept].min():
            spectrum = svdvals(varying[:, kept] / lengths[kept])
            if spectrum[0] <= _CONDITION * spectrum[-1]:
                break
        if turns < _TURNS - 1:
            rotation = graded_svd(varying * ~faint)[1]
            turn, noise = (turn * ball_matrix(rotation)).mid(), noise @ np.abs(rotation)
    unresolved = noise[faint].sum() / ROUNDING if kept.sum() < rank else 0.0
    return _Graded(floats * kept, centre, turn, float(unresolved))


def _least_squares(problem: RidgeProblem, features: LongFeatures, noise: Floats) -> LongSolution:
    """All at the working precision, since interpolation magnifies even the last bit of float64."""
    size, outputs = len(noise), problem.targets.shape[1]
    # The weighted sums of all products of the features, the targets and 1.
    moments = arb_mat(size + outputs + 1, size + outputs + 1)
    for rows, block in features:
        known = np.pad(problem.targets[rows], ((0, 0), (0, 1)), constant_values=1)
        columns = np.hstack([entries(block), entries(ball_matrix(known))])
        weights = problem.weights[rows, None].astype(object)
        plain = ball_matrix(columns)
        moments += plain.transpose() * (
            plain if (weights == 1).all() else ball_matrix(columns * weights)
        )
    sums = entries(moments.mid())
    means = sums[-1:] / sums[-1, -1] * int(problem.intercept)
    scatter = sums[:size] - sums[:size, -1:] * means
    matrix, right = ball_matrix(scatter[:, :size]).mid(), ball_matrix(scatter[:, size:-1]).mid()

    # A ridge just above the noise picks the least ‖w‖, where there are many minimisers.
    least = arb(float(noise.min() + noise.max() ** 2 / ROUNDING)) * problem.weights.sum() / ROUNDING
    fitted = solved(matrix + least.max(problem.alpha), right)
    settled = True
    if not least <= problem.alpha:
        change = rounded(solved(matrix + least * 1024, right) - fitted)
        settled = bool((column_norms(change) <= TOLERANCE**2 * column_norms(rounded(fitted))).all())
    mean = ball_matrix(means[:, size:-1])
    level = mean * int(not problem.standardised)
    intercept = level - ball_matrix(means[:, :size]) * fitted
    fits, residuals = np.empty((2, *problem.targets.shape))
    for rows, block in features:
        values = shifted(block * fitted, intercept)
        fits[rows] = rounded(values)
        residuals[rows] = rounded(
            shifted(ball_matrix(problem.targets[rows]) - values, level - mean)
        )
    solution = problem.solution(rounded(fitted), rounded(intercept)[0], residuals)
    return LongSolution(fitted, intercept, solution, fits, settled=settled)
