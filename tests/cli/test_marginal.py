import json

import pytest

import kernlim as kl


@pytest.fixture
def run(cli, tmp_path):
    def invoke(vectors, *options):
        (tmp_path / "data.csv").write_text("x,label\n-1,edge\n0,middle\n1,edge\n")
        (tmp_path / "z.csv").write_text(vectors)
        files = tmp_path / "data.csv", "--vectors", tmp_path / "z.csv"
        return cli("marginal", *files, "--sigma", 1, *options)

    return invoke


def test_json_holds_what_python_computes(run):
    document = json.loads(run("0.1\n", "--C", 100, "--format", "json", "--digits", 40).out)
    w = kl.Marginal([-1, 0, 1], [0, 1, 0], ["0.1"], sigma=1, C=100)
    assert document["differentiable"] is True
    assert document["results"] == {
        "W": w.value(40).text,
        "intercept": w.intercept(40).text,
        "coefficients": w.coefficients(40).map(str),
        "gradient": w.gradient(40).map(str),
    }
    assert document["problem"]["y"] == ["edge", "middle", "edge"]


def test_a_kink_has_slopes_and_no_gradient(run, tmp_path):
    (tmp_path / "move.csv").write_text("x\n-2\n")
    options = "--C", 100, "--digits", 6, "--direction", tmp_path / "move.csv"
    document = json.loads(run("x\n0\n", *options, "--format", "json").out)
    assert (document["differentiable"], document["results"]["gradient"]) == (False, None)
    assert document["results"]["left_slopes"] == [["-3.98272e+1"]]
    assert document["results"]["right_slopes"] == [["3.98272e+1"]]
    assert document["results"]["derivative"] == "7.96545e+1"
    assert "it has a kink" in run("x\n0\n", *options).out


def test_an_interval_of_intercepts_is_no_single_result(cli, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n0,-1\n1,1\n")
    (tmp_path / "z.csv").write_text("1\n")
    files = tmp_path / "data.csv", "--vectors", tmp_path / "z.csv", "--out", tmp_path / "w.json"
    cli("marginal", *files, "--kernel", "1/(1+r^2)", "--sigma", 1, "--C", 0.1, "--digits", 4)
    document = json.loads((tmp_path / "w.json").read_text())
    assert document["results"]["intercept"] is None
    assert document["ranges"] == {"intercept": ["-1.025e+0", "9.500e-1"]}


def test_fisher_takes_mu_for_its_vectors_and_c_for_its_coefficients(run):
    w = kl.Marginal([-1, 0, 1], [0, 1, 0], ["0.1"], sigma=1, machine="kfd", mu="0.5", C=100)
    found = json.loads(
        run("0.1\n", "--machine", "kfd", "--mu", 0.5, "--C", 100, "--format", "json").out
    )
    assert found["results"]["coefficients"] == w.coefficients().map(str)


def test_fisher_as_latex(run):
    w = kl.Marginal([-1, 0, 1], [0, 1, 0], ["0.1"], sigma=1, machine="kfd", mu="0.5")
    printed = run("0.1\n", "--machine", "kfd", "--mu", 0.5, "--format", "latex").out
    assert f"W & ${str(w.value()).split('e')[0]}" in printed


@pytest.mark.parametrize(
    ("vectors", "options", "status", "message"),
    [
        ("0\n", (), 2, "give C"),
        ("0\n0\n", ("--C", 1), 2, "same point"),
        ("0,1.5\n2,3\n", ("--C", 1), 2, "2 columns"),
        ("0\n", ("--C", 100, "--kernel", "matern12"), 3, "no derivative"),
    ],
)
def test_refusals(run, vectors, options, status, message):
    result = run(vectors, *options)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
