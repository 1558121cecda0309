"""The checks can fail. Each fault is an edit to the code under check, never to a check, and a
claim must be refuted by it: a crash, which leaves a claim undecided, does not count."""

import json

import pytest

import kernlim as kl
from kernlim.proofs_check.runner.registry import select
from kernlim.proofs_check.runner.run import run_claim
from tests.faults import planted

CERTIFIED, LIMITS = "numerics.certified", "numerics.limits"

# What is wrong: the module, its text, the faulty text, and the claims that must notice.
FAULTS = {
    "a variance that the data raise": (
        f"{LIMITS}.square.process",
        "(prior - explained)",
        "(prior + explained)",
        "beyond.variance-limit beyond.covariance-limit",
    ),
    "a dropped Schur term": (
        "theory.regularizer",
        " - coupling.transpose() * inner.inv() * coupling",
        "",
        "limits.lemma-13 limits.gaussian-regularizer limits.theorem-12 limits.theorem-14",
    ),
    "the Schur term added": (
        "theory.regularizer",
        "- coupling.transpose()",
        "+ coupling.transpose()",
        "limits.definition-11 limits.theorem-14-rate",
    ),
    "the Schur complement not inverted": (
        "theory.regularizer",
        "over_a_field(schur).to_dense().inv()",
        "over_a_field(schur).to_dense()",
        "limits.lemma-13 limits.theorem-12",
    ),
    "R_p finite on the next degree": (
        "theory.regularizer",
        "sum(monomial) > self.degree and",
        "sum(monomial) > self.degree + 1 and",
        "limits.gaussian-regularizer limits.theorem-12",
    ),
    "R_p without its cross terms": (
        "theory.regularizer",
        "entry * q[i] * q[j] for",
        "entry * q[i] * q[j] * int(i == j) for",
        "limits.invariance limits.invariant-forms",
    ),
    "a sign in the squared distance of M": (
        "theory.expansion",
        "sum((x - z) ** 2 for x, z in pairs)",
        "sum((x + z) ** 2 for x, z in pairs)",
        "limits.expansion limits.valid-kernel",
    ),
    "a zero pivot called valid": (
        "theory.expansion",
        "elif positive <= 0:",
        "elif positive < 0:",
        "limits.mercer-not-valid",
    ),
    "the paper's count of monomials": (
        "theory.monomials",
        "math.comb(dim + degree, dim)",
        "math.comb(dim + degree + 1, degree)",
        "limits.monomial-count",
    ),
    "s^p for s^(2p) in the value form": (
        f"{LIMITS}.value_form",
        ".times(1, 2 * self.p)",
        ".times(1, self.p)",
        "limits.theorem-12",
    ),
    "the pointwise limit for R_p": (
        f"{LIMITS}.value_form",
        "return self._run(read_targets(y, self.problem.n), self._recover)[0]",
        "return self.pointwise_limit(y)",
        "limits.theorem-12 limits.definition-11",
    ),
    "a recovery path that stands still": (
        f"{LIMITS}.value_form",
        "(Laurent.constant(q) + moving)",
        "Laurent.constant(q)",
        "limits.theorem-12",
    ),
    "a sign in solving order by order": (
        f"{LIMITS}.series.laurent",
        "pending.get(e + k, 0) - multiply(",
        "pending.get(e + k, 0) + multiply(",
        "limits.lemma-9 limits.corollary-10 beyond.flat-limit-rate",
    ),
    "σ^(−p) for σ^(−2p) in the ridge": (
        "model.spellings",
        'power = fmpq(0) if p is None else read_positive(p, "p", reading, zero=True)',
        'power = fmpq(0) if p is None else read_positive(p, "p", reading, zero=True) / 2',
        "limits.theorem-14 limits.theorem-14-rate limits.section-8 limits.linear-svm",
    ),
    "λ for nλ": (
        "model.spellings",
        'n * value if name == "lam"',
        'value if name == "lam"',
        "limits.theorem-14 limits.theorem-14-bias limits.linear-svm beyond.duality-gap",
    ),
    "C for 2C": (
        "model.spellings",
        "1 / (2 * value)",
        "1 / value",
        "limits.linear-svm",
    ),
    "a limit that takes the bias for absorbed": (
        f"{LIMITS}.convex.problem",
        "[: int(self.problem.bias)]",
        "[:0]",
        "limits.theorem-14-bias",
    ),
    "a factor of 2 in the limiting penalty": (
        f"{LIMITS}.convex.problem",
        "(2 * self.problem.ridge.alpha)",
        "(self.problem.ridge.alpha)",
        "limits.theorem-14 limits.many-minimisers beyond.convex-any-points",
    ),
    "one of many minimisers given as the limit": (
        f"{LIMITS}.convex.limit",
        "shared = low is not None and low == high",
        "shared = low is not None",
        "beyond.convex-any-points",
    ),
    "a hinge with the same box for both classes": (
        "theory.losses",
        "if self.classifies and target < 0:",
        "if self.classifies and target < -1:",
        "limits.theorem-14 beyond.loss-duals",
    ),
    "the curvature of a loss doubled": (
        "theory.losses",
        "self.curvature * u * u / 2",
        "self.curvature * u * u",
        "beyond.loss-duals",
    ),
    "half the determinant's order": (
        f"{LIMITS}.square.spectrum",
        "e = 2 * sum(scaling.scales)",
        "e = sum(scaling.scales)",
        "beyond.eigenvalue-orders beyond.flat-spectrum",
    ),
    "half an eigenvalue's order": (
        f"{LIMITS}.square.spectrum",
        "exponent(2 * g)",
        "exponent(g)",
        "beyond.eigenvalue-orders beyond.flat-spectrum",
    ),
    "ambiguous points accepted": (
        f"{LIMITS}.layouts",
        "self._rounding.refuse_degenerate(self._basis, self._below)",
        "pass",
        "beyond.limit-jumps",
    ),
    "the bias left out of a prediction": (
        f"{CERTIFIED}.square.routes.base",
        "found[:, k:] - self.system.tail_at(probes)",
        "found[:, k:]",
        "beyond.engines-agree beyond.flat-limit-rate limits.theorem-14-bias limits.bias-absorbed",
    ),
    "leave-one-out that forgets the bias": (
        f"{CERTIFIED}.square.formulas",
        "diagonal - _tail_leverage(route) if",
        "diagonal if",
        "beyond.engines-agree",
    ),
    "a wrong kernel inverse in mpmath": (
        f"{CERTIFIED}.textbook",
        "self.more_alpha = self.mp.zero",
        "self.more_alpha = self.mp.mpf(10) ** -30",
        "limits.corollary-3",
    ),
    "ties rounded up": (
        f"{CERTIFIED}.conversions",
        "_context(digits, mode).divide",
        "_context(digits, decimal.ROUND_HALF_UP).divide",
        "beyond.correct-rounding",
    ),
    "digits taken from one end of a ball": (
        f"{CERTIFIED}.conversions",
        "low == _rounded(upper,",
        "low == _rounded(lower,",
        "beyond.correct-rounding",
    ),
    "a residual left out of the enclosure": (
        f"{CERTIFIED}.square.routes.residual",
        "return widen(solved.guess, self.scales * solved.norms / self.floor)",
        "return solved.guess",
        "beyond.route-symmetric beyond.route-refinement",
    ),
    "a ridge expansion without its truncation error": (
        f"{CERTIFIED}.square.routes.ridge_expansion",
        "widen(product(psi.T, self._beta), errors)",
        "product(psi.T, self._beta)",
        "beyond.route-ridge-expansion",
    ),
    "a low rank without the trace that it leaves out": (
        f"{CERTIFIED}.square.routes.low_rank",
        "self._trace / self._alpha,",
        "arb(0),",
        "beyond.route-low-rank",
    ),
    "an interpolation expansion without its truncation error": (
        f"{CERTIFIED}.square.routes.interpolation_expansion",
        "self._h, tail, self",
        "self._h, tail * 0, self",
        "beyond.route-interpolation-expansion",
    ),
    "a tail's series without its rest": (
        f"{CERTIFIED}.square.routes.features",
        "return length ** sum(own) * _exp",
        "return 0 * _exp",
        "beyond.route-interpolation-expansion",
    ),
    "a graded form without the rest of the series": (
        f"{CERTIFIED}.square.routes.graded",
        "others.T, self._sizes.right(self._bound)",
        "others.T, self._sizes.right(0)",
        "beyond.route-graded",
    ),
    "a test point without the rest of the series": (
        f"{CERTIFIED}.square.routes.graded",
        "ball_matrix(np.vstack([moments, sizes.right(self._bound)]))",
        "ball_matrix(np.vstack([moments, sizes.right(0)]))",
        "beyond.route-graded",
    ),
    "a disc that holds a kink": (
        "theory.series.germs",
        "self.shifted_to(0).values.real",
        "self.shifted_to(0).at_zero[0].real",
        "beyond.analytic-disc",
    ),
    "a kernel bounded at the disc's centre alone": (
        "theory.series.analytic",
        "self._expand(radius, 0).values",
        "self._expand(radius, 0).at_zero[0]",
        "beyond.analytic-disc",
    ),
    "a bordered solve without its residual": (
        f"{CERTIFIED}.square.routes.bordered",
        "widen(entries(rows * ball_matrix(self._solved.guess)), errors)",
        "entries(rows * ball_matrix(self._solved.guess))",
        "beyond.route-bordered",
    ),
    "a variance that takes the tail for known": (
        f"{CERTIFIED}.square.formulas",
        "variance = variance + paired(missed,",
        "variance = variance + 0 * paired(missed,",
        "beyond.tail-engines beyond.tail-is-a-flat-prior",
    ),
    "a restricted likelihood that depends on the tail's basis": (
        f"{CERTIFIED}.square.formulas",
        " / ball_matrix(product(tail.T, tail)).det()",
        "",
        "beyond.restricted-likelihood",
    ),
    "a tail that is not differentiated": (
        f"{CERTIFIED}.system",
        "self.problem.degree), scaled)",
        "self.problem.degree), None)",
        "beyond.derivative-of-the-fit beyond.derivative-as-data",
    ),
    "a duality gap left out of the enclosure": (
        f"{CERTIFIED}.convex.fit",
        "(r * self.gap).abs_upper()",
        "(r * 0).abs_upper()",
        "beyond.convex-enclosures",
    ),
    "a sign in the gradient": (
        "theory.sparse_gradient",
        "[coefficients * penalty, -multipliers]",
        "[coefficients * penalty, multipliers]",
        "sparse.gradient-formula sparse.corollary-2 sparse.equation-63 sparse.float-gradient",
    ),
    "a pair of vectors counted twice in the widths": (
        "theory.sparse_gradient",
        "pull[:own] /= 2",
        "pull[:own] /= 1",
        "sparse.width-formula sparse.width-gradient",
    ),
    "a factor of 2 in the kernel's slope": (
        "theory.kernels.derivatives",
        "sympy.factor_terms(slope) / (2 * r)",
        "sympy.factor_terms(slope) / r",
        "sparse.gradient-formula sparse.danskin",
    ),
    "a kink taken for smooth": (
        f"{CERTIFIED}.sparse_objective.multipliers",
        "return at_most.union(slopes @ move if feasible else arb(0))",
        "return arb(0) if feasible else arb(0)",
        "sparse.danskin",
    ),
    "twice the box in the sparse dual": (
        f"{CERTIFIED}.sparse_objective.large_margin",
        "self.signs * self.sizes * C",
        "self.signs * self.sizes * C * 2",
        "sparse.dual sparse.full-svm sparse.best-coefficients",
    ),
    "a scatter that is not averaged": (
        f"{CERTIFIED}.sparse_objective.fisher",
        "entries(centred.transpose() * centred) / n",
        "entries(centred.transpose() * centred)",
        "sparse.fisher",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_suites_catch_a_planted_fault(fault):
    *edit, ids = FAULTS[fault]
    claims = select(ids.split())
    with planted(*edit):
        outcomes = [run_claim(claim, shrink=False) for claim in claims]
    assert all(outcome.expected == "holds" for outcome in outcomes)
    assert [o.explanation() for o in outcomes if o.verdict != "refuted"] == []


# These claims are about mathematics alone, so it is their statements that are made wrong.
MISSTATEMENTS = [
    (
        "claims.limits.block_identities",
        "block(kept, kept) - block",
        "block(kept, kept) + block",
        "lemma-15 lemma-16 lemma-17",
    ),
    (
        "claims.limits.learning_by_values",
        "K(0, 1) * inverse(K(1, 1))",
        "K(0, 1) * K(1, 1)",
        "theorem-2",
    ),
    ("claims.limits.minimisers", "radius = 1 / (1 + start", "radius = 99 / (1 + start", "lemma-8"),
    (
        "claims.limits.minimisers",
        "family.epi_limit(best) == least",
        "family.pointwise_limit(best) == least",
        "theorem-7",
    ),
    (
        "claims.limits.valid_kernels",
        "dot**c / sympy.factorial(c)",
        "(-dot)**c / sympy.factorial(c)",
        "gaussian-form",
    ),
    (
        "oracles.quadratic_paths",
        "q) + multiply(leading[self.b, self.c], best)",
        "q)",
        "lemma-9 corollary-10",
    ),
]


@pytest.mark.parametrize(("module", "old", "new", "names"), MISSTATEMENTS, ids=range(6))
def test_a_misstated_result_is_refuted(module, old, new, names):
    claims = select([f"limits.{name}" for name in names.split()])
    with planted(f"proofs_check.{module}", old, new):
        assert {run_claim(claim, shrink=False).verdict for claim in claims} == {"refuted"}


def test_a_fault_fails_the_command_with_a_small_case_that_replays(cli):
    with planted(*FAULTS["λ for nλ"][:3]):
        result = cli("verify", "limits.theorem-14-rate", "--format", "json")
        code = json.loads(result.out)["claims"][0]["counterexample"]
        with pytest.raises(kl.RefutedError):
            exec(code, {})
    assert result.status == 1
    assert "points=[[F(0)], [F(-1, 4)], [F(1, 4)]]" in code
    exec(code, {})


def test_a_counterexample_that_a_fault_spoils_is_not_the_expected_refutation():
    edit = (
        f"{CERTIFIED}.square.routes.base",
        "return self.less_tail(self.dep",
        "return 2 * self.less_tail(self.dep",
    )
    with planted(*edit):
        assert kl.verify("limits.misreading-finite").claims[0].verdict == "undecided"
