"""A Hypothesis search that is seeded, and writes nothing in the user's folder."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, configuration
from hypothesis.strategies import SearchStrategy

from kernlim.proofs_check.runner.registry import Case, RefutedError, SkippedError

# A search gives up after this many cases set aside for each that it was asked for, or after this
# many before its first.
_PATIENCE, _FIRST_TRIES = 5, 100


class _Enough(BaseException):
    """Ends a search. Hypothesis would shrink an ordinary exception."""


def search(
    check: Callable[[Case], None],
    cases: SearchStrategy[Case],
    examples: int,
    seed: int,
    shrink: int,
) -> None:
    """Check `examples` cases. A refutation is shrunk, with at most `shrink` more checks."""
    refutation: RefutedError | None = None
    spare = _PATIENCE * examples + _FIRST_TRIES
    first_tries: float = _FIRST_TRIES

    def attempt(case: Case) -> None:
        nonlocal refutation, shrink, spare, first_tries
        if refutation and (shrink := shrink - 1) < 0:
            raise _Enough
        try:
            check(case)
            first_tries = math.inf
        except RefutedError as error:
            refutation = error
            # One failure, whichever requirement it was, so that Hypothesis shrinks among them all.
            raise RefutedError from None
        except SkippedError:
            spare, first_tries = spare - 1, first_tries - 1
            if not refutation and min(spare, first_tries) < 0:
                raise _Enough from None
            hypothesis.reject()

    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    # From Python 3.12, `suppress` would also swallow the group that reports a flaky check.
    try:
        with _temporary_home():
            hypothesis.seed(seed)(settings(hypothesis.given(cases)(attempt)))()
    except (_Enough, RefutedError):
        pass
    if refutation:
        raise refutation


@contextmanager
def _temporary_home() -> Iterator[None]:
    """Hypothesis writes a cache even without a database."""
    storage: Any = configuration.storage_directory(intent_to_write=False)
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            # Early versions give the path itself.
            configuration.set_hypothesis_home_dir(getattr(storage, "path", storage))
