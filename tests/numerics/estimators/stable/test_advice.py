import re

import numpy as np
import pytest

from kernlim import StableKernelRidge
from kernlim.core import bounds
from kernlim.core.errors import LimitError
from kernlim.numerics.estimators.stable.fallback import FallbackSolver


class StartedError(Exception):
    """A float64 route is within the limit."""


@pytest.mark.parametrize("fallback", [True, False])
def test_a_fit_past_the_limit_gets_advice_that_passes(monkeypatch, fallback):
    def routes(chain):
        if any(map(chain._is_allowed, chain._plans)):
            raise StartedError
        return []

    def fit(rows, sigma):
        StableKernelRidge(sigma, 1e-3, fallback=fallback).fit(X[:rows], X[:rows, 0])

    monkeypatch.setattr(bounds, "memory_limit", lambda: 16e9)
    monkeypatch.setattr(FallbackSolver, "_routes", routes)
    X = np.random.default_rng(0).random((50_000, 3))
    with pytest.raises(LimitError) as refusal:
        fit(len(X), 0.05)
    assert "digits" not in str(refusal.value)
    rows, sigma = re.search(r"([\d,]+) rows, or with sigma = (.*?),", str(refusal.value)).groups()
    with pytest.raises(StartedError):
        fit(int(rows.replace(",", "")), 0.05)
    with pytest.raises(StartedError):
        fit(len(X), float(sigma))
