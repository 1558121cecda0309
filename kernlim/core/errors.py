"""Every error that kernlim raises on purpose. Each knows its exit status."""


class KernlimError(Exception):
    """The base of all of kernlim's errors."""

    exit_status = 1


class CheckFailedError(KernlimError, AssertionError):
    """Two routes to one value disagree, or a verdict was not the expected one."""


class InputError(KernlimError, ValueError):
    """The input is malformed, contradictory, or asks for what does not apply."""

    exit_status = 2


class InputTypeError(InputError, TypeError):
    """The input is of a type that cannot be read."""


class FileError(InputError, OSError):
    """A file cannot be read or written."""


class LimitError(InputError):
    """The input is past one of the stated limits."""


class SingularError(InputError):
    """The problem is proved to have no solution, or more than one."""


class CertificationError(KernlimError, ArithmeticError):
    """The input is sound, but the answer could not be proved."""

    exit_status = 3


class OutsideMethodError(KernlimError, ValueError):
    """The input is sound, but no method here covers it."""

    exit_status = 3


class WorkerError(KernlimError, RuntimeError):
    """The processes or the cluster that ran the jobs failed."""

    exit_status = 3


def shorten(value: object, width: int = 40) -> str:
    """Quote a user's value for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    r"""A user's text with its control characters spelled out, so that no terminal obeys them.

    >>> print(printable("σ \x1b[2J"))
    σ \x1b[2J
    """
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def suggest(word: str, choices: list[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or all of them."""
    import difflib

    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return printable(
        f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(choices)}."
    )
