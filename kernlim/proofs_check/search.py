"""A Hypothesis search that depends on its seed alone, and writes nothing in the user's folder."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import hypothesis
from hypothesis import HealthCheck, Phase, configuration
from hypothesis.internal.conjecture import providers
from hypothesis.strategies import SearchStrategy

from kernlim.proofs_check.registry import Case, RefutedError, SkippedError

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
        with _isolated():
            hypothesis.seed(seed)(settings(hypothesis.given(cases)(attempt)))()
    except (_Enough, RefutedError):
        pass
    if refutation:
        raise refutation


@contextmanager
def _isolated() -> Iterator[None]:
    with ExitStack() as stack:
        # Hypothesis writes a cache even without a database.
        home = vars(configuration).get("__hypothesis_home_directory")
        stack.callback(configuration.set_hypothesis_home_dir, home)
        configuration.set_hypothesis_home_dir(stack.enter_context(tempfile.TemporaryDirectory()))
        # It also draws constants from whichever modules happen to be imported, and has no setting
        # against that. One seed would then give other cases in a worker than in this process.
        with suppress(AttributeError, TypeError):
            none, fresh = type(providers.GLOBAL_CONSTANTS)(), type(providers.CONSTANTS_CACHE)(1024)
            stack.enter_context(
                mock.patch.multiple(
                    providers, _get_local_constants=lambda: none, CONSTANTS_CACHE=fresh
                )
            )
        yield
