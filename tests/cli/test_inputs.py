"""What the five commands that read tables have in common."""

import gzip
import io
import json
from pathlib import Path

import pytest

import kernlim as kl
from kernlim.workflows.tables import numbers

COMMANDS = {
    "reference": "reference data.csv --sigma 1 --at z.csv",
    "limit": "limit data.csv --at z.csv",
    "sweep": "sweep data.csv --sigma 1,2 --no-cache --at z.csv",
    "audit": "audit scipy --data data.csv --sigma 1 --at z.csv",
    "marginal": "marginal data.csv --sigma 1 --C 1 --vectors z.csv",
}
DATA = "Survey\neast,north,height\n0,0,1\n# redone\n1,0,0\n0,1,1\n"
REFERENCE = "reference data.csv --sigma 1"
SWEEP = "sweep data.csv --sigma 1"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(DATA)
    Path("z.csv").write_text("north,east\n0.25,0.5\n")
    return lambda line: cli(*line.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_says_what_was_read(command, run):
    role = "vectors" if command == "marginal" else "at"
    assert run(COMMANDS[command]).out.splitlines()[-2:] == [
        "# data data.csv: 3 rows; coordinates east, north; target height; skipped lines 1, 4",
        f"# {role} z.csv: 1 row; coordinates east, north; no line skipped",
    ]
    files = json.loads(run(f"{COMMANDS[command]} --format json").out)["provenance"]["files"]
    assert (files["data"]["rows"], files["data"]["skipped_lines"]) == (3, [1, 4])
    assert (files["data"]["target"], files[role]["coordinates"]) == ("height", ["east", "north"])


def test_the_account_keeps_out_of_csv_and_latex_and_recheck(run):
    as_csv = run(f"{REFERENCE} --format csv")
    assert "#" not in as_csv.out
    assert as_csv.err.startswith("# data data.csv: 3 rows")
    assert run(f"{REFERENCE} --format latex").out.splitlines()[-1].startswith("% data data.csv")
    run(f"{REFERENCE} --out kept.json")
    assert kl.recheck("kept.json")


@pytest.mark.parametrize("format", ["table", "latex", "csv"])
def test_names_in_the_account_stay_text(format, run):
    Path("data.csv").write_text('x,"\x1b[2J\ny"\n0,1\n')
    result = run(f"{REFERENCE} --format {format}")
    assert r"target \x1b[2J\ny;" in result.out + result.err


def test_columns_given_twice_are_joined(run):
    joined = run(f"{REFERENCE} --columns north --columns east")
    assert joined.out == run(f"{REFERENCE} --columns north,east").out
    assert "coordinates north, east" in joined.out


def test_header_is_the_datas_option_alone(run):
    Path("data.csv").write_text("10,20\n0,1\n1,3\n")
    Path("z.csv").write_text("0.5\n0.25\n")
    document = json.loads(run(f"{REFERENCE} --header --at z.csv --format json").out)
    assert document["problem"]["at"] == [["0.5"], ["0.25"]]


def test_vectors_and_their_direction_have_their_own_options(run):
    Path("move.csv").write_text("dn;de\n0,5;1\n")
    Path("named.csv").write_text("east,north\n1,0.5\n")
    own = run(f"{COMMANDS['marginal']} --direction move.csv --direction-columns de,dn")
    named = run(f"{COMMANDS['marginal']} --direction named.csv")
    assert "derivative" in own.out
    assert own.out.splitlines()[:-1] == named.out.splitlines()[:-1]


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(DATA.encode()))))
    piped = run("reference - --sigma 1 --at z.csv").out
    assert piped == run(COMMANDS["reference"]).out.replace("data.csv", "standard input")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{REFERENCE} --sheet Data", "--sheet has no effect"),
        (f"{REFERENCE} --at z.csv --at-sheet Data", "--at-sheet has no effect"),
        (f"{REFERENCE} --no-at-header", "--no-at-header has no effect without --at"),
        (f"{REFERENCE} --point 0,1 --quantity det", "--point has no effect"),
        (f"{REFERENCE} --at z.csv --quantity norm", "--at has no effect"),
        (f"{REFERENCE} --at z.csv --point 0,1", "only one"),
        (f"{REFERENCE} --bias --quantity det", "--bias has no effect"),
        (f"{REFERENCE} --lam 0 --p 1", "--p has no effect"),
        (f"{REFERENCE} --tube 1", "no meaning"),
        ("reference - --sigma 1 --at -", "only once"),
        ("limit data.csv --point 0,1 --quantity det", "--point has no effect"),
        ("limit data.csv --terms 2 --quantity polynomial", "--terms"),
        (f"{SWEEP} --cache kept --no-cache", "--cache has no effect"),
        (f"{SWEEP} --point 0,1 --quantity det", "--point has no effect"),
        (f"{SWEEP} --alpha 0 --p 1,2", "--p has no effect"),
        (f"{SWEEP} --cache z.csv/kept", "not a folder"),
        (f"{SWEEP} --cache both --out both", "cannot both"),
        (f"{SWEEP} --plot absent/plot.png", "does not exist"),
        ("audit --problem wave --target y", "--target has no effect without --data"),
        ("audit --decimal comma", "--decimal has no effect without --data"),
        ("audit --problem wave --data data.csv", "not both"),
        ("audit --at z.csv", "--at goes with --data"),
        ("audit gp --point 0.5 --quantity log_likelihood", "--point has no effect"),
        (f"{COMMANDS['marginal']} --direction-decimal comma", "without --direction"),
    ],
)
def test_an_option_with_no_effect_is_refused(line, message, run, tmp_path):
    result = run(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "line",
    [
        "reference large.csv --sigma 1 --point 0,0,0,0,0",
        "reference large.csv --gamma 1e4 --lam 1e-3",
        "limit large.csv",
        "marginal large.csv --vectors large.csv --sigma 1 --C 1",
        "sweep large.csv --sigma 1,2 --quantity det --no-cache",
        "audit scipy --data large.csv",
    ],
)
def test_a_hopeless_table_is_refused_before_it_is_converted(line, run, monkeypatch):
    rows = (f"{i},{i % 7},{i % 11},{i % 13},{i % 17},{i % 3}\n" for i in range(1, 200_000))
    Path("large.csv").write_text("".join(rows))
    monkeypatch.setattr(numbers.Body, "__init__", lambda *_: pytest.fail("It was read through."))
    result = run(line)
    assert (result.status, "at least" in result.err) == (2, True)


@pytest.mark.parametrize("name", ["sweep", "audit"])
def test_jobs_are_refused_beside_a_scheduler(name, run):
    refused = run(f"{COMMANDS[name]} --jobs 1 --scheduler=")
    assert (refused.status, "--jobs has no effect" in refused.err) == (2, True)


@pytest.mark.parametrize("role", ["data", "at"])
@pytest.mark.parametrize(("key", "value"), [("rows", 2), ("coordinates", ["east"])])
def test_recheck_compares_the_size_of_each_table(role, key, value, run):
    document = json.loads(run(f"{COMMANDS['reference']} --format json").out)
    document["provenance"]["files"][role][key] = value
    Path("edited.json").write_text(json.dumps(document))
    places = [difference.place for difference in kl.recheck("edited.json").differences]
    assert places == [f"provenance.files.{role}.{key}"]
