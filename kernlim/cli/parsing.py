"""No option is passed over in silence: neither a second value, nor one that has no effect."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from kernlim.cli import progress
from kernlim.core.errors import InputError

# What a shell reports of a program that a closed pipe has ended.
CLOSED_PIPE_STATUS = 141
_GIVEN = "kernlim.given"


class Command(TyperCommand):
    """Every subcommand. Left to itself, Typer keeps the last value of an option given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = list(args)
        rest = super().parse_args(ctx, args)
        _, _, order = self.make_parser(ctx).parse_args(list(words))
        times = Counter(each for each in order if isinstance(each, TyperOption))
        for option, count in times.items():
            if count == 1 or option.multiple:
                continue
            name, opposites = option.opts[0], option.secondary_opts
            if not option.is_flag:
                raise InputError(f"{name} takes one value, but is given {count} times; keep one.")
            if opposites and name in words and opposites[0] in words:
                raise InputError(f"{name} and {opposites[0]} contradict each other; keep one.")
        ctx.meta[_GIVEN] = {option.opts[0] for option in times}
        return rest

    def invoke(self, ctx: Any) -> Any:
        try:
            with progress.shown():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise typer.Exit(CLOSED_PIPE_STATUS) from None


def refuse_given(context: typer.Context, names: str, cause: str) -> None:
    """Refuse any of these options that was typed, even with its default value."""
    for name in names.split():
        if name in context.meta[_GIVEN]:
            raise InputError(f"{name} has no effect {cause}; drop it.")
