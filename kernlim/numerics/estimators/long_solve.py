"""Solve an inner problem on features that were computed with more bits than float64 has."""

from dataclasses import dataclass, replace

import numpy as np
from flint import arb, arb_mat
from scipy.linalg import svdvals

from kernlim.numerics.certified.arrays import Entries, ball_matrix, each, entries
from kernlim.numerics.estimators.accuracy import TOLERANCE, column_norms
from kernlim.numerics.estimators.float_kernel import ROUNDING, Floats
from kernlim.numerics.estimators.inner import InnerProblem, InnerSolution
from kernlim.numerics.estimators.long_kernel import lengthened, rounded, solved
from kernlim.numerics.estimators.quadratic import Fisher, LeastSquares, graded_svd

# Features are turned until, with columns of equal length, their condition is below this.
_CONDITION = 1e4
_TURNS = 20


@dataclass(frozen=True)
class LongSolution:
    """w and b at the working precision, and the solution rounded to float64.

    `unresolved` bounds the features, on the rows, of directions that these bits could not tell
    from 0. `settled` is False if more bits might give another solution for some other reason.
    """

    weights: arb_mat
    intercept: arb_mat
    solution: InnerSolution
    unresolved: float = 0.0
    settled: bool = True


def solve_long(
    problem: InnerProblem, features: Entries, noise: Floats, distinct: int
) -> LongSolution:
    """`noise` is the error of each column of features, and `distinct` counts distinct points."""
    if isinstance(problem, LeastSquares):
        return _least_squares(problem, features, noise)
    if isinstance(problem, Fisher):
        found = _least_squares(problem.regression, features, noise)
        outputs = entries(ball_matrix(features) * found.weights) + entries(found.intercept)
        solution = problem.from_regression(found.solution, outputs.astype(float))
        return replace(found, solution=solution)
    centred = problem.centred(np.zeros(features.shape[1])) is not None
    graded = _graded(features, noise, centred, distinct - centred)
    about_centre = problem.centred(graded.centre.astype(float)) or problem
    solution = about_centre.solve(graded.features)
    weights = lengthened(solution.weights)
    intercept = lengthened(np.zeros((1, weights.ncols())) + solution.intercept)
    intercept -= ball_matrix(graded.centre[None]) * weights
    return LongSolution(graded.turn * weights, intercept, solution, graded.unresolved)


@dataclass(frozen=True)
class _Graded:
    features: Floats
    centre: Entries
    turn: arb_mat
    unresolved: float


def _graded(features: Entries, noise: Floats, centred: bool, rank: int) -> _Graded:
    """features·turn − centre, with an orthogonal `turn` after which rounding loses nothing.

    Rounding keeps 16 digits of each column, so no small direction may hide in a difference of
    large columns. At most `rank` directions vary over the rows.
    """
    size = features.shape[1]
    turn = lengthened(np.eye(size))
    for turns in range(_TURNS):
        nearest = np.abs(features.astype(float)).argmin(axis=0)
        centre = features[nearest, np.arange(size)] * int(centred)
        floats = (features - centre).astype(float)
        varying = floats - floats.mean(axis=0) * centred
        lengths = column_norms(varying)
        faint = np.abs(floats).max(axis=0) <= noise / ROUNDING
        kept = ~faint & (lengths > 0) & (np.arange(size) < (rank if turns else size))
        if not kept.any():
            break
        if kept.sum() <= rank:
            spectrum = svdvals(varying[:, kept] / lengths[kept])
            if spectrum[0] <= _CONDITION * spectrum[-1]:
                break
        if turns < _TURNS - 1:
            rotation = graded_svd(varying * ~faint)[1]
            features = entries((ball_matrix(features) * lengthened(rotation)).mid())
            turn, noise = (turn * lengthened(rotation)).mid(), noise @ np.abs(rotation)
    unresolved = noise[faint].sum() / ROUNDING if kept.sum() < rank else 0.0
    return _Graded(floats * kept, centre, turn, float(unresolved))


def _least_squares(problem: LeastSquares, features: Entries, noise: Floats) -> LongSolution:
    """All at the working precision, since interpolation magnifies even the last bit of float64."""
    weights = each(arb, problem.weights)[:, None]
    targets = each(arb, problem.targets)
    shares = ball_matrix(weights.T / weights.sum() * int(problem.intercept))
    centre, mean = shares * ball_matrix(features), shares * ball_matrix(targets)
    ones = lengthened(np.ones((len(features), 1)))
    design = (ball_matrix(features) - ones * centre).mid()
    deviations = (ball_matrix(targets) - ones * mean).mid()
    plain = (problem.weights == 1).all()
    weighted = (design if plain else ball_matrix(entries(design) * weights)).transpose()
    matrix, right = (weighted * design).mid(), (weighted * deviations).mid()

    # A ridge just above the noise picks the least ‖w‖, where there are many minimisers.
    least = arb(float(noise.min() + noise.max() ** 2 / ROUNDING)) * problem.weights.sum() / ROUNDING
    fitted = solved(matrix + least.max(problem.alpha), right)
    settled = True
    if not least <= problem.alpha:
        change = rounded(solved(matrix + least * 1024, right) - fitted)
        settled = bool((column_norms(change) <= TOLERANCE**2 * column_norms(rounded(fitted))).all())
    intercept = mean - centre * fitted
    residuals = rounded(deviations - design * fitted)
    solution = problem.solution(rounded(fitted), rounded(intercept)[0], residuals)
    return LongSolution(fitted, intercept, solution, settled=settled)
