"""Other processes and a real Dask cluster give what this process gives, for users' claims too."""

import importlib
import json
import os
import threading

import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import kernlim as kl
from kernlim.proofs_check.runner.claim_pickling import pack, unpack
from kernlim.proofs_check.runner.registry import Claim, select
from kernlim.proofs_check.runner.run import run_claim
from tests.clusters import local_cluster

KERNEL = "1/(1 + r**2)**2"
CLAIMS = """
import sympy
from hypothesis import strategies as st
import kernlim as kl

def determinant(kernel, n):
    return kl.Tikhonov(range(n), kernel=kernel, sigma=10).det()

@st.composite
def sizes(draw):
    return {"kernel": "gaussian", "n": draw(st.integers(1, 9))}

@kl.claim("mine.positive", cases=sizes(), examples=5, any_kernel=True)
def positive(kernel, n):
    kl.require(determinant(kernel, n).lower > 0, "It is not positive.")
    yield f"kernel={kernel}"

@kl.claim("mine.large", cases=sizes().filter(lambda c: c["n"]).map(dict), any_kernel=True)
def large(kernel, n):
    return float(determinant(kernel, n)) > 1e-3

x, s = sympy.symbols("x s")
limit = sympy.Piecewise((0, sympy.Eq(x, 0)), (sympy.oo, True))
kl.epi_limit("mine.dip", (x / s - 1) ** 2, limit, x, examples=5)
"""


@pytest.fixture(scope="module")
def scheduler():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("kernel", [[], ["--kernel", KERNEL]])
def test_the_command_gives_the_same_verdicts_anywhere(cli, tmp_path, scheduler, kernel):
    (tmp_path / "claims.py").write_text(CLAIMS)
    arguments = [
        "verify",
        "mine",
        "limits.corollary-3",
        "--claims",
        tmp_path / "claims.py",
        *kernel,
    ]
    here, *others = (
        cli(*arguments, "--format", "json", *where)
        for where in (["--jobs", 1], ["--jobs", 2], ["--scheduler", scheduler])
    )
    assert [(other.status, other.out) for other in others] == [(1, here.out)] * 2
    claims = {claim["id"]: claim for claim in json.loads(here.out)["claims"]}
    assert [id for id, claim in claims.items() if claim["verdict"] != "holds"] == ["mine.large"]
    assert f"kernel={KERNEL if kernel else 'gaussian'}" in claims["mine.positive"]["coverage"]
    assert "load_claims" in claims["mine.large"]["counterexample"]
    with pytest.raises(kl.RefutedError):
        exec(claims["mine.large"]["counterexample"], {})


def test_a_module_that_the_workers_lack_is_sent_whole(tmp_path, monkeypatch, scheduler):
    (tmp_path / "claims_of_my_own.py").write_text(CLAIMS)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("claims_of_my_own")
    assert None not in map(pack, select(["mine"]))
    here, there = kl.verify("mine"), kl.verify("mine", scheduler=scheduler)
    assert "import claims_of_my_own" in here["mine.large"].counterexample
    assert there.to_json() == here.to_json()


def test_a_claim_runs_in_a_worker_unless_it_cannot_be_sent(scheduler):
    lock = threading.Lock()
    kl.claim("mine.free")(lambda: str(os.getpid()))
    kl.claim("mine.locked")(lambda: [str(os.getpid())] * (not lock.locked()))
    for where in ({"jobs": 2}, {"scheduler": scheduler}):
        result = kl.verify("mine", **where)
        assert result
        assert [str(os.getpid()) in outcome.coverage for outcome in result.claims] == [False, True]


@pytest.mark.parametrize(
    "strategy",
    [
        st.floats() | st.none(),
        st.fractions(-1, 1, max_denominator=9),
        st.lists(st.sampled_from("ab"), unique=True),
        st.text(),
        st.integers(1, 3).flatmap(lambda n: arrays(float, n)),
        st.builds(complex, st.integers(0, 9)),
    ],
    ids=range(6),
)
def test_the_usual_strategies_can_be_sent_even_after_use(strategy):
    cases = st.fixed_dictionaries({"x": strategy})
    claim = Claim("mine.any", lambda x: repr(x), "", cases=cases, examples=10)
    fresh, outcome = pack(claim), run_claim(claim)
    assert outcome.verdict == "holds"
    assert [run_claim(unpack(parcel)) for parcel in (fresh, pack(claim))] == [outcome] * 2
