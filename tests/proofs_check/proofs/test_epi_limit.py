import pytest
import sympy
from sympy import Eq, Piecewise, oo

import kernlim as kl
from kernlim.proofs_check.oracles.limit_problems import require_close
from kernlim.proofs_check.proofs.epi.constants import constant_sign
from tests.proofs_check.proofs.epi_examples import EXAMPLES, z

x, y, s = sympy.symbols("x y s")
hidden, primed = sympy.symbols("hidden0 x′")
# This is −2.3e−7, which SymPy takes to be positive.
MISJUDGED = sympy.besselj(0, sympy.Rational("2.404826"))
SOFTENED = sympy.log(1 + sympy.exp(x / s)) - sympy.Max(0, x / s)


def only(value, where):
    return Piecewise((value, where), (oo, True))


@pytest.mark.parametrize(
    ("verdict", "family", "limit", "variables", "options"),
    [
        ("holds", (x / s - 1) ** 2, only(0, Eq(x, 0)), x, {}),
        ("refuted", (x / s - 1) ** 2, only(1, Eq(x, 0)), x, {}),
        ("refuted", 2 * x * (x - s) / s + 1, only(0, Eq(x, 0)), x, {}),
        ("holds", (x + y / s) ** 2 + (y / s) ** 2, only(x**2 / 2, Eq(y, 0)), [x, y], {}),
        ("refuted", (x + y / s) ** 2 + (y / s) ** 2, only(x**2, Eq(y, 0)), [x, y], {}),
        ("holds", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + s}),
        ("holds", abs(x / s - 1), only(0, Eq(x, 0)), x, {}),
        ("refuted", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + 2 * s}),
        ("refuted", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + 1}),
        ("refuted", abs(x / s - 1), only(1, Eq(x, 0)), x, {"examples": 40}),
        ("holds", sympy.sqrt(x**2 + s), abs(x), x, {}),
        # The limit is finite only at a point that no search would draw.
        ("refuted", (x - 17) ** 2 / s, oo, x, {}),
        ("holds", (x - 17) ** 2 / s, only(0, Eq(x, 17)), x, {"at": [17]}),
        ("holds", x**2 + 1 / s, oo, x, {}),
        ("refuted", x + s, Piecewise((0, Eq(x, 10**9 + 7)), (x, True)), x, {}),
        ("refuted", x + s, x + sympy.sin(x) / 10**80, x, {}),
        ("refuted", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + s * (2 + x)}),
        ("holds", only(x, x >= s), only(x, x >= 0), x, {}),
        ("holds", (sympy.exp(s * x) - 1) / s, x, x, {}),
        ("refuted", Piecewise((0, (x > 7 * s) & (x < 8 * s)), (1, True)), 1, x, {}),
        ("undecided", (x / s - 1) ** 10**6, only(0, Eq(x, 0)), x, {}),
        ("undecided", x**10**9 / s, oo, x, {}),
        ("undecided", (x + y + z + 1) ** 40 / s, oo, [x, y, z], {}),
        ("holds", sum(x * s**k for k in range(40)) ** 2, x**2, x, {}),
        ("holds", (0.5 * x / s - 1) ** 2.0, only(0, Eq(x, 0)), x, {}),
        # No name of a variable is special.
        ("holds", (hidden - sympy.pi) ** 2 / s, only(0, Eq(hidden, sympy.pi)), hidden, {}),
        ("holds", primed + x + s, primed + x, [x, primed], {}),
        # Signs that SymPy gets wrong.
        ("holds", sympy.Max(MISJUDGED / s, 0), 0, x, {}),
        ("refuted", Piecewise((1, MISJUDGED * s < 0), (0, True)), 0, x, {}),
        ("holds", sympy.sqrt((x + MISJUDGED) ** 2 + s), abs(x + MISJUDGED), x, {}),
        ("holds", x + s + abs(x + MISJUDGED), x + sympy.sqrt((x + MISJUDGED) ** 2), x, {}),
        ("holds", MISJUDGED * only(0, x > 0) + 1 / s, Piecewise((-oo, x <= 0), (oo, True)), x, {}),
        # Infinite values.
        ("holds", only(0, x >= 0) + 1 / s - x / s**2, only(-oo, x >= 0), x, {}),
        ("refuted", sympy.sign(1 / only(1, x > 0)), 1, x, {}),
        ("holds", only(sympy.sqrt(sympy.Max(x, 0)), x >= s), only(sympy.sqrt(x), x >= 0), x, {}),
        # Something is undefined or complex, in a way that simplifying would hide.
        ("undecided", sympy.re(sympy.sqrt(x), evaluate=False) ** 2 + s, x, x, {}),
        ("undecided", Piecewise((0, sympy.sqrt(x) >= 0), (1, True)), 0, x, {}),
        ("undecided", y**2 / s, only(y / x, Eq(y, 0)), [x, y], {}),
        ("undecided", s * sympy.CRootOf(z**3 + z + 1, 1), 0, x, {}),
        # What the method cannot see: oscillation, a family that is not real, a limit with a gap.
        ("undecided", sympy.sin(x / s), -1, x, {}),
        ("undecided", sympy.floor(x / s) * s, x, x, {}),
        ("undecided", sympy.sqrt(x) + s, sympy.sqrt(x), x, {}),
        ("undecided", x + s, Piecewise((x, x > -40)), x, {}),
    ],
)
def test_an_epi_limit_gets_its_verdict(verdict, family, limit, variables, options):
    kl.epi_limit("mine.limit", family, limit, variables, **{"examples": 6} | options)
    (outcome,) = kl.verify("mine").claims
    assert outcome.verdict == verdict, outcome.explanation()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("x/s", 0, x), {}, "SymPy expression"),
        ((x * y / s, 0, x), {}, "holds the symbol y"),
        ((x / s, s, x), {}, "holds the symbol s"),
        ((x / s, 0, "x"), {}, "SymPy symbols"),
        ((x / s, 0, x), {"recovery": [x, x]}, "1 coordinate"),
        ((x / s, 0, x), {"at": 3}, "list of points"),
        ((x / s, 0, sympy.Symbol("x", real=True)), {}, "another symbol"),
        ((1 / s, oo, sympy.Symbol("x", positive=True)), {}, "all real numbers"),
        ((x / sympy.Symbol("s", integer=True), 0, x), {}, "small positive"),
        ((x / s, 0, [x, x]), {}, "different names"),
        ((x / s, 0, x), {"cases": [{"point": [1]}]}, "takes no cases"),
        ((x / s, 0, x), {"any_kernel": "False"}, "True or False"),
    ],
)
def test_a_malformed_epi_limit_is_refused(arguments, options, message):
    with pytest.raises(kl.InputError, match=message):
        kl.epi_limit("mine.limit", *arguments, **options)


def outcome_of(family, limit):
    kl.epi_limit("mine.limit", family, limit, [v for v in (x, y, z) if family.has(v)], examples=1)
    return kl.verify("mine")["mine.limit"]


@pytest.mark.parametrize(("family", "true", "false"), EXAMPLES, ids=[str(e[0]) for e in EXAMPLES])
def test_the_true_limit_holds_and_the_false_one_is_refuted(family, true, false):
    assert outcome_of(family, true).verdict == "holds"
    assert outcome_of(family, false).verdict == "refuted"


def test_a_refutation_names_a_point_of_the_thin_set_and_replays():
    outcome = outcome_of((13 * x - 17 * y) ** 2 / s, only(0, Eq(x, 0) & Eq(y, 0)))
    assert outcome.reason == "At (1, 13/17), the epi-limit is 0, not oo."
    with pytest.raises(kl.RefutedError, match="13/17"):
        exec(outcome.counterexample, {})


def test_a_branch_is_chosen_in_balls():
    family = abs(x - MISJUDGED) / s + abs(x)
    assert outcome_of(family, only(-MISJUDGED, Eq(x, MISJUDGED))).verdict == "holds"
    assert outcome_of(family, only(MISJUDGED, Eq(x, MISJUDGED))).verdict == "refuted"


@pytest.mark.parametrize(
    ("family", "limit"),
    [
        ((sympy.sqrt(MISJUDGED**2 + s) + MISJUDGED) / s + x, x - 1 / (2 * MISJUDGED)),
        (sympy.sqrt(MISJUDGED**2 + (x / s - 1) ** 2), only(-MISJUDGED, Eq(x, 0))),
        (sympy.sqrt(MISJUDGED**2 + x**2 / s**2 + x**4 / s**4), only(-MISJUDGED, Eq(x, 0))),
    ],
)
def test_the_root_of_a_square_is_taken_in_balls(family, limit):
    assert outcome_of(family, limit).verdict == "holds"


def test_a_square_that_a_branch_leaves_under_a_root_refutes_no_true_limit():
    family = (sympy.sqrt(MISJUDGED**2 + sympy.Max(x - 1, 0)) + MISJUDGED) / s
    assert outcome_of(family, only(0, x <= 1)).verdict != "refuted"


def test_a_soft_maximum_is_bounded_by_numbers():
    """The epi-limit is 0 everywhere, and the excess over the maximum is at most log 2."""
    outcome = outcome_of(SOFTENED, Piecewise((1, Eq(x, 0)), (0, True)))
    assert outcome.verdict == "refuted"
    assert "nan" not in outcome.reason


def test_a_zero_that_algebra_cannot_show_has_no_sign():
    with pytest.raises(kl.UndecidedError):
        constant_sign(sympy.atan(sympy.S(1) / 2) + sympy.atan(sympy.S(1) / 3) - sympy.pi / 4)


def test_closeness_is_decided_in_balls():
    cancelling = (sympy.exp(sympy.Rational(1, 10**200)) - 1) * 10**200
    require_close(cancelling, 1, "It")
    with pytest.raises(kl.RefutedError):
        require_close(cancelling, 0, "It")
