"""The solution for fixed vectors: in float64 if that is enough, and else with more bits."""

import numpy as np

from kernlim.numerics.estimators.final.accuracy import within_tolerance
from kernlim.numerics.estimators.final.float_route import in_floats
from kernlim.numerics.estimators.final.long_route import in_long_floats
from kernlim.numerics.estimators.final.span import FinalFit, VectorSpan


def final_solve(span: VectorSpan) -> FinalFit:
    """The solution, with an estimated error of at most `TOLERANCE` of the outputs' size."""
    short = in_floats(span)
    if short.holds:
        return short
    long = in_long_floats(span)
    usable = np.isfinite(short.expansion.terms).all() and np.isfinite(short.solution.resolution)
    if usable and len(long.expansion.terms) > 1:
        # The estimate errs on the safe side, and float64 predicts far faster.
        outputs = short.expansion(np.vstack([span.rows.points, span.probes]))
        errors = np.abs(outputs - long.outputs)
        if within_tolerance(errors, long.outputs, long.scales, len(span.rows.points)):
            return FinalFit(short.expansion, long.solution)
    return long
