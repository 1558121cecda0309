import json
import warnings

import mpmath
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kernlim as kl
from kernlim.workflows.auditing.accuracy import correct_digits
from tests.clusters import local_cluster

SOLVER = """
import numpy as np
from scipy.spatial.distance import cdist

def plain(X, y, at, sigma, alpha):
    print("chatter")
    kernel = lambda A: np.exp(-cdist(A, X, "sqeuclidean") / (2 * sigma**2))
    return kernel(at) @ np.linalg.solve(kernel(X) + alpha * np.eye(len(X)), y)
"""


def textbook(X, y, at, gamma, alpha):
    def kernel(A):
        return np.exp(-gamma * cdist(A, X, "sqeuclidean"))

    return kernel(at) @ np.linalg.solve(kernel(X) + alpha * np.eye(len(X)), y)


def exact(X, y, at, sigma):
    return kl.Tikhonov(X, y, sigma=sigma).predict(at).to_numpy()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("scipy", "rounding"), ("kernel_ridge", "rounding"), ("gp", "jitter"), ("svc", "rounding")],
)
def test_each_adapter_starts_right_and_fails_silently(name, cause):
    audit = kl.audit(name, sigma="0.1:1e4:21")
    assert audit.trials[0].digits > (6 if name == "svc" else 10)
    assert audit.first_silent_failure.cause == cause
    assert audit.first_silent_failure.digits < 4


@pytest.mark.parametrize("problem", ["wave", "grid", "scatter"])
def test_stable_ridge_never_fails(problem):
    trials = kl.audit("stable", problem=problem, sigma="0.1:1e12").trials
    assert min(trial.digits for trial in trials) >= 10


@pytest.mark.parametrize(
    ("name", "model"),
    [
        *(
            ("scipy", {"kernel": kernel, "bias": bias})
            for kernel in ("gaussian", "inverse_quadratic", "inverse_multiquadric", "multiquadric")
            for bias in (True, False)
        ),
        *(("gp", {"kernel": f"matern{order}"}) for order in (12, 32, 52)),
        *(("gp", {"quantity": quantity}) for quantity in ("variance", "log_likelihood")),
        ("stable", {"quantity": "variance"}),
        ("KernelRidge", {}),
    ],
)
def test_conventions_match_where_float64_is_enough(name, model):
    audit = kl.audit(name, problem="scatter", sigma=0.3, lam=0.01, p=1, **model)
    assert audit.trials[0].digits > 11
    assert audit.jitter == 0


def test_the_reference_is_for_the_floats_that_the_solver_got():
    def by_gamma(X, y, at, gamma, lam):
        return kl.Tikhonov(X, y, gamma=gamma, lam=lam).predict(at).to_numpy()

    # So far out, one unit in the last place of γ costs two digits.
    audit = kl.audit(by_gamma, ["0.1", "1/3"], [1, 2], ["20.1"], sigma="0.7", lam="0.1", p=1)
    assert audit.trials[0].digits == 16
    assert audit.problem["X"] == [[0.1], [1 / 3]]


def test_jitter_is_told_apart_from_rounding():
    def jittered(size):
        return lambda X, y, at, gamma: textbook(X, y, at, gamma, size)

    biased = kl.audit(jittered(1e-4), sigma=10, jitter=1e-4).trials[0]
    assert (biased.cause, biased.rounding_digits > 9) == ("jitter", True)
    assert biased.jitter_digits == pytest.approx(biased.digits, abs=0.02)
    both = kl.audit(jittered(1e-15), sigma=1e3, jitter=1e-15).trials[0]
    assert both.cause == "rounding and jitter"


def test_a_warning_or_an_error_is_not_silent_but_nan_and_a_deprecation_are():
    def moody(X, y, at, sigma):
        answer = exact(X, y, at, sigma)
        X[:] = 0  # Must not reach the reference, or the next trial.
        if sigma in (2, 4):
            warnings.warn("careful", RuntimeWarning if sigma == 2 else FutureWarning, stacklevel=1)
        if sigma == 3:
            raise ArithmeticError("no")
        return answer * {1: 1 + 3e-8, 5: np.nan}.get(sigma, 1.01)

    audit = kl.audit(moody, sigma=[5, 4, 3, 2, 1])
    assert [(trial.status, trial.digits) for trial in audit.trials] == [
        ("accurate", 7.52),
        ("warned", pytest.approx(2, abs=0.011)),
        ("raised", None),
        ("silent", pytest.approx(2, abs=0.011)),
        ("silent", 0),
    ]
    firsts = [audit.to_json()[f"first_{key}"] for key in ("warning", "error", "silent_failure")]
    assert firsts == [2, 3, 4]
    assert "Raised at σ = 3: ArithmeticError: no" in str(audit)


def test_a_problem_with_many_answers_is_not_judged():
    audit = kl.audit("svc", [0, 1], ["a", "b"], sigma=1, C=1e-3)
    assert (audit.trials[0].status, audit.judged) == ("unjudged", False)


def test_digits_of_zero_and_of_infinity():
    zero, one = np.zeros(2), np.ones(2)
    assert [correct_digits(*pair) for pair in [(zero, zero), (one, zero), (one * np.inf, one)]] == [
        16,
        0,
        0,
    ]


def judged(answer, *data, **options):
    """The trial of a solver that returns this."""
    return kl.audit(lambda X, y, at, sigma: answer, *data, **options).trials[0]


def test_a_determinant_that_underflows_has_no_digits():
    options = {"sigma": 1e20, "quantity": "det"}
    with mpmath.workdps(3000):
        x = [mpmath.mpf(t) / 10**20 for t in np.linspace(0, 1, 12)]
        det = mpmath.det(mpmath.matrix([[mpmath.exp(-((a - b) ** 2) / 2) for a in x] for b in x]))
    assert 0 < det < mpmath.mpf("1e-2600")
    for answer in (0.0, 5e-324, -1e-200):
        assert (judged(answer, **options).status, judged(answer, **options).digits) == ("silent", 0)
    assert judged(det * (1 + 2e-9), **options).digits == pytest.approx(8.7, abs=0.02)


@pytest.mark.parametrize(
    ("answer", "status"),
    [(np.inf, "unjudged"), (-np.inf, "silent"), (1e308, "silent"), (np.nan, "silent")],
)
def test_a_determinant_that_overflows(answer, status):
    assert judged(answer, sigma=1, alpha=1e40, quantity="det").status == status


def test_a_far_tail_is_not_taken_for_zero():
    def status(answer, at):
        return judged([answer], [0, 1], [1, 0], [at], sigma="1/64").status

    tail = np.exp(-(16**2) / 2)
    assert [status(answer, -0.25) for answer in (tail, 0.0)] == ["accurate", "silent"]
    assert [status(answer, -1) for answer in (0.0, 1e-20)] == ["unjudged", "silent"]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (([-2, -1, 1, 2], [-8, -1, 1, 8], [0]), {}),
        (([0.1, 0.2, 0.4, 0.5], [-8, -1, 1, 8], [0.3]), {}),
        (([0, 1, 2], [1, 0, 4], [1]), {}),
        (([0, 1, 2], [1, 0, 4], [1, 2]), {"quantity": "variance"}),
        (([-1, 1], [-1, 1], [0]), {"quantity": "bias", "bias": True}),
        (([-1, 1], [-1, 1], [0]), {"loss": "hinge", "C": 10, "bias": True}),
        (([0, 1, 2], [1, 0, 4], [1]), {"quantity": "objective"}),
        (([0, 100], [1, 0], [1]), {"quantity": "logdet"}),
    ],
)
def test_a_truth_of_zero_is_held_against_what_cancels(data, options):
    count = len(data[2]) if options.get("quantity", "predict") in ("predict", "variance") else 1
    trials = [judged([error] * count, *data, sigma=1, **options) for error in (9e-13, 0.01)]
    assert [trial.status for trial in trials] == ["accurate", "silent"]


def test_a_zero_among_small_predictions_is_held_against_those():
    odd = [-2, -1, 1, 2], [-8, -1, 1, 8], [0]
    trials = [judged([error], *odd, sigma=1, alpha=1e10) for error in (1e-20, 1e-10)]
    assert [trial.status for trial in trials] == ["accurate", "silent"]


@pytest.mark.parametrize(
    "solver",
    [
        lambda X, y, at, eps: textbook(X, y, at, eps**2, 0),
        lambda X, y, at, epsilon: textbook(X, y, at, epsilon**2, 0),
        lambda X, y, at, Gamma: textbook(X, y, at, Gamma, 0),
        lambda X, y, at, length_scale: exact(X, y, at, length_scale),
        lambda *arguments: exact(*arguments),
    ],
)
def test_the_name_of_the_width_says_its_spelling(solver):
    assert kl.audit(solver, sigma=0.1).trials[0].digits > 12


def test_the_form_of_an_answer():
    data, q = ([0, 1], [1, 0], [0, 1]), np.exp(-0.5)
    assert judged([1 - q, 1 + q], *data, sigma=1, quantity="eigenvalues").status == "accurate"
    assert judged([[1], [0]], *data, sigma=1).status == "accurate"
    assert judged(np.ma.array([1, 0], mask=[0, 1]), *data, sigma=1).status == "silent"
    with pytest.raises(kl.InputError, match="shape"):
        judged([[1, 0], [1, 0]], *data[:2], [0, 1, 0, 1], sigma=1)


@pytest.mark.parametrize(
    ("solver", "options", "words"),
    [
        ("scpy", {}, "Did you mean scipy"),
        (kl.StableKernelRidge(), {}, "must be a function"),
        (lambda X, y: y, {}, "must take"),
        (lambda X, y, at, sigma: y, {}, "shape"),
        (lambda X, y, at, h: y, {}, "'h', which does not say which width"),
        (lambda X, y, at, alpha: y, {}, "Name it sigma, gamma or epsilon"),
        ("scipy", {"digits": True}, "digits"),
        ("missing.py:f", {}, "Cannot read"),
        ("math:nothing", {}, "defines no"),
        ("gp", {"kernel": "multiquadric"}, "kernel must be"),
        ("gp", {"jitter": 1}, "is known"),
        ("svc", {"problem": "wave"}, "loss must be"),
        ("svc", {"X": [0, 1], "y": [0, 1]}, "needs regularization"),
        ("kernel_ridge", {"sigma": "1e200"}, "outside float64"),
        ("scipy", {"digits": 16}, "digits"),
        ("scipy", {"X": [0], "y": [0], "problem": "wave"}, "not both"),
    ],
)
def test_bad_input_is_explained(solver, options, words):
    with pytest.raises(kl.InputError, match=words):
        kl.audit(solver, **options)


def test_the_command_audits_a_file_on_a_table_wherever_it_runs(cli, tmp_path):
    (tmp_path / "mine.py").write_text(SOLVER)
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{i / 9},{i % 4}\n" for i in range(9)))
    arguments = ["audit", f"{tmp_path}/mine.py:plain", "--data", tmp_path / "data.csv"]
    arguments += ["--sigma", "0.1:100", "--alpha", "1e-14", "--format", "json"]
    result = cli(*arguments, "--plot", tmp_path / "digits.svg")
    (audit,) = json.loads(result.out)["audits"]
    assert (result.status, audit["trials"][0]["status"]) == (1, "accurate")
    assert audit["first_silent_failure"] == 1
    assert "silent failure" in (tmp_path / "digits.svg").read_text()
    assert cli(*arguments, "--jobs", 2).out == result.out
    with local_cluster(1) as cluster:
        assert cli(*arguments, "--scheduler", cluster.scheduler_address).out == result.out


def test_the_command_runs_every_adapter_that_fits(cli):
    result = cli("audit", "--sigma", "0.1", "--format", "csv")
    solvers = {line.split(",")[0] for line in result.out.splitlines()[1:]}
    assert (result.status, len(solvers)) == (0, 5)
    only = cli("audit", "--sigma", "0.1", "--kernel", "matern32").out
    assert only.count(" on ") == 1
    assert cli("audit", "--plot", "digits.gif").status == 2


def test_a_small_variance_far_from_the_origin_is_not_taken_for_zero():
    def doubled(X, y, at, sigma):
        return 2 * kl.Tikhonov(X, sigma=sigma).variance(at).to_numpy()

    times = 1.7e9 + np.arange(3)
    audit = kl.audit(
        doubled, times, [1, 2, 1], at=[times[1] + 1e-4], sigma=[100, 1e5], quantity="variance"
    )
    assert [trial.status for trial in audit.trials] == ["silent", "silent"]


def test_what_rounding_leaves_of_a_zero_far_from_the_origin_is_zero():
    def zero(X, y, at, sigma):
        return [0.0]

    X, at = 4096.1 + np.array([-0.7, -0.3, 0.3, 0.7]), [np.nextafter(4096.1, 0)]
    assert kl.Tikhonov(X, [-9, -1, 1, 9], sigma=0.2).predict(at)[0] != 0
    audit = kl.audit(zero, X, [-9, -1, 1, 9], at=at, sigma=[0.2])
    assert audit.trials[0].status == "accurate"


def test_left_out_predictions_that_underflow_are_no_failure():
    def nearest(X, y, at, sigma):
        return kl.Tikhonov(X, y, sigma=sigma).leave_one_out().to_numpy()

    audit = kl.audit(nearest, [0, 1, 2], [1, 2, 3], sigma=[0.01, 1], quantity="leave_one_out")
    assert [trial.status for trial in audit.trials] == ["unjudged", "accurate"]
