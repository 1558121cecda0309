"""What an audit found, as a record, a table and JSON."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from kernlim.core.data import Document
from kernlim.core.display import ShownAsText, Summary
from kernlim.core.errors import count
from kernlim.theory.losses import LOSS_PARAMETERS
from kernlim.workflows.render import formats

Status = Literal["accurate", "silent", "warned", "raised", "unjudged"]


@dataclass(frozen=True)
class Trial:
    """What a solver did at one width.

    Attributes
    ----------
    sigma : float
    inputs : dict
        The floats that the solver was given for the width and the ridge.
    status : str
        An `unjudged` width has no single certified answer.
    digits : float or None
        Those that are correct for the problem as it was posed.
    rounding_digits, jitter_digits : float or None
        Those correct for that problem with the solver's jitter added, and those that the jitter
        alone would leave.
    cause, message : str or None
        Why there are too few digits, and what the solver warned or raised.
    """

    sigma: float
    inputs: dict[str, float | list[float]]
    status: Status
    digits: float | None = None
    rounding_digits: float | None = None
    jitter_digits: float | None = None
    cause: str | None = None
    message: str | None = None

    def _repr_html_(self) -> str:
        known = {name: x for name, x in vars(self).items() if x is not None}
        return Summary(f"σ = {known.pop('sigma'):g}: {known.pop('status')}", known).html()


@dataclass(frozen=True, repr=False)
class Audit(ShownAsText):
    """One solver on one problem, as `audit` returns it.

    Attributes
    ----------
    solver, version : str
    problem : dict
        The problem in its JSON form.
    digits : int
        A trial with fewer correct digits failed.
    jitter : float
        What the solver adds to the diagonal.
    trials : list of Trial
        By rising σ.
    """

    solver: str
    version: str | None
    problem: Document
    digits: int
    jitter: float
    trials: list[Trial]

    def first(self, status: Status) -> Trial | None:
        """The trial of least σ with this status."""
        return next((trial for trial in self.trials if trial.status == status), None)

    @property
    def first_silent_failure(self) -> Trial | None:
        """The least σ at which the solver was wrong, and neither warned nor raised."""
        return self.first("silent")

    @property
    def judged(self) -> bool:
        """Whether any answer was held against a certified one."""
        return any(trial.digits is not None for trial in self.trials)

    @property
    def title(self) -> str:
        """The problem in a few words."""
        problem, amplitude = self.problem, self.problem.get("amplitude", "1")
        ridge = "an α for each row" if isinstance(problem["lam"], list) else f"λ = {problem['lam']}"
        ridge += f", p = {problem['p']}" if problem["p"] != "0" else ""
        first_row = (problem["y"] or [None])[0]
        parts = [
            f"{problem['name']} (n = {len(problem['X'])}, d = {len(problem['X'][0])})",
            problem["kernel"],
            "interpolation" if problem["lam"] == "0" else ridge,
            *([f"{problem['loss']} loss"] if problem["loss"] != "square" else []),
            *(f"{name} = {problem[name]}" for name in LOSS_PARAMETERS if name in problem),
            *([f"amplitude {amplitude}"] if amplitude != "1" else []),
            *(f"{key} {problem[key]}" for key in ("degree", "neighbors") if key in problem),
            *(key.replace("_", " ") for key in ("sample_weight", "operators") if key in problem),
            *([count(len(first_row), "target")] if isinstance(first_row, list) else []),
            *([f"operator {problem['operator']}"] if "operator" in problem else []),
            *([problem["quantity"]] if problem["quantity"] != "predict" else []),
        ]
        return ", ".join(parts)

    def to_json(self) -> Document:
        """What `kernlim audit --format json` writes for it."""
        firsts: dict[str, Status] = {
            "first_silent_failure": "silent",
            "first_warning": "warned",
            "first_error": "raised",
        }
        found = {key: self.first(status) for key, status in firsts.items()}
        return asdict(self) | {key: trial and trial.sigma for key, trial in found.items()}

    def __str__(self) -> str:
        jitter = ["rounding", "jitter"] if self.jitter else []
        rows = [
            [
                f"{trial.sigma:g}",
                _digits(trial.digits),
                *([_digits(trial.rounding_digits), _digits(trial.jitter_digits)] if jitter else []),
                f"SILENT FAILURE ({trial.cause})" if trial.status == "silent" else trial.status,
            ]
            for trial in self.trials
        ]
        notes = [", with a bias"] * (self.problem["bias"] and "degree" not in self.problem)
        notes += [f", jitter {self.jitter:g}"] * bool(self.jitter)
        heading = f"{self.solver} on {self.title}{''.join(notes)}\n"
        table = formats.aligned(["sigma", "digits", *jitter, "status"], rows)
        return heading + table + "\n".join(self._findings())

    def _findings(self) -> list[str]:
        failure, wanted = self.first_silent_failure, count(self.digits, "correct digit")
        if failure:
            lines = [f"First silent failure: σ = {failure.sigma:g} (under {wanted})."]
        elif self.judged:
            lines = [f"No silent failure (under {wanted})."]
        else:
            lines = ["No answer could be judged."]
        for status in ("warned", "raised", "unjudged"):
            if trial := self.first(status):
                lines.append(f"{status.capitalize()} at σ = {self._runs(status)}: {trial.message}")
        return lines

    def _runs(self, status: str) -> str:
        groups = itertools.groupby(self.trials, lambda trial: trial.status)
        runs = [[f"{trial.sigma:g}" for trial in run] for key, run in groups if key == status]
        return ", ".join(" to ".join(dict.fromkeys([run[0], run[-1]])) for run in runs)


def _digits(digits: float | None) -> str:
    return "" if digits is None else f"{digits:.2f}"[:-1].rjust(4)


def as_csv(audits: Sequence[Audit]) -> str:
    keys = ["sigma", "status", "digits", "rounding_digits", "jitter_digits", "cause", "message"]
    rows = [
        [each.solver, each.problem["name"]]
        + ["" if getattr(trial, key) is None else str(getattr(trial, key)) for key in keys]
        for each in audits
        for trial in each.trials
    ]
    return formats.as_csv(["solver", "problem", *keys], rows)
