"""A cautious estimate of how well a compressed model agrees with the original on real rows."""

from collections.abc import Callable

from kernlim.numerics.estimators.compression.copies import Copier, sample
from kernlim.numerics.estimators.compression.lessons import Lesson
from kernlim.numerics.estimators.floats.points import Points
from kernlim.numerics.estimators.floats.rows import Targets

# Each kind of point is judged at so many.
_JUDGED = 1000
# Empirical. New rows also lie outside the old ones, most of all where those are few.
_OUTWARD = 0.5


def estimate_fidelity(
    predict: Callable[[Points], Targets], lesson: Lesson, kept: Copier, X: Points | None
) -> float:
    """`kept` copies the rows that the original has kept, and X holds the user's.

    A new row is about as likely to be a support vector as a training row was. So that share of
    the rows is taken to fare like the hardest kind of point, and the rest like typical copies.
    No one kind would do: a narrow kernel is wrong only at its own rows, while with many features
    those are learned by heart, and the errors lie between them.
    """
    original = lesson.original
    copies = lesson.typical_copies(kept, _JUDGED)
    usual = original.predict(copies)

    def agreement(points: Points) -> float:
        points = sample(points, _JUDGED, kept.random)
        return lesson.agreement(original.predict(points), predict(points), usual)

    typical = lesson.agreement(usual, predict(copies), usual)
    outward = kept.copies(_JUDGED, long_share=1, beyond=_OUTWARD)
    hardest = min(typical, *map(agreement, [kept.points, lesson.copies(kept, _JUDGED), outward]))
    estimate = typical - original.kept_share * (typical - hardest)
    return estimate if X is None else min(estimate, agreement(X))
