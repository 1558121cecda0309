from typing import Annotated

from kernlim.cli import options, output
from kernlim.cli.options import option

_FORMATS = ("text", "latex", "json")


def command(
    dim: Annotated[int, option("--dim", "D", "The dimension of the points.", "Model")],
    p: Annotated[str, option("--p", "P", "The ridge is λ̃σ^(−2p); any rational p ≥ 0.", "Model")],
    kernel: options.Kernel = "gaussian",
    format: Annotated[str | None, option("--format", "F", f"{', '.join(_FORMATS)}.")] = None,
    out: options.Out = None,
    unlimited: options.Unlimited = False,
) -> None:
    """Derive R_p, the regularizer that is left as σ → ∞, step by step."""
    chosen = output.choose_format("text" if format == "table" else format, _FORMATS, out)

    from kernlim.theory.regularizer import regularizer
    from kernlim.workflows import derivation, formats

    with output.working("Deriving"):
        R = regularizer(kernel, dim, p, unlimited=unlimited)
        if chosen == "json":
            text = formats.as_json(derivation.as_json(R))
        else:
            text = derivation.as_text(R) if chosen == "text" else derivation.as_latex(R)
    output.emit(text, out)
