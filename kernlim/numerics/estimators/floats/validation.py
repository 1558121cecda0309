"""Check the rows that an estimator is given, as scikit-learn does."""

from collections.abc import Iterator
from contextlib import contextmanager

from kernlim.core.errors import InputError, InputTypeError, KernlimError


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about the input as kernlim's errors, in the same words."""
    try:
        yield
    except KernlimError:
        raise
    except TypeError as error:
        raise InputTypeError(str(error)) from None
    except ValueError as error:
        raise InputError(str(error)) from None
