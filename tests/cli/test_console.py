"""Any console can show the output, and a user's text stays text on it."""

import csv
import io
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer

import kernlim as kl
from kernlim.cli import build_app, run
from kernlim.cli.spelling import spelled
from kernlim.workflows.notes.catalog import all_notes
from kernlim.workflows.notes.views import for_terminal
from kernlim.workflows.render import formats, plots
from tests.cli.processes import shell

NAME = "Höhe σ 東\xa0m"
ENCODINGS = ["ascii", "cp1252", "cp437", "shift_jis", "utf-16"]
HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b31m\x08\u202eb"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(f"{NAME},y\n0,1\n1,-1\n3,1\n", encoding="utf-8")
    Path("z.csv").write_text(f"{NAME}\n0.5\n", encoding="utf-8")
    return tmp_path


@pytest.fixture
def redirected(monkeypatch):
    """The status, and the bytes that reach redirected streams of this encoding."""

    def invoke(encoding, line):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding) for _ in range(2))
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            with pytest.raises(SystemExit) as stopped:
                run(line.split())
        return stopped.value.code, out.detach().getvalue(), err.detach().getvalue()

    return invoke


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize("command", ["", *typer.main.get_command(build_app()).commands])
def test_the_help_is_spelled_out(command, encoding, redirected):
    status, out, _ = redirected(encoding, f"{command} --help")
    assert (status, re.findall(r"\\[ux]\w+", out.decode(encoding))) == (0, [])
    assert b"--help" in out


@pytest.mark.parametrize(
    "line",
    [
        "reference data.csv --sigma 1",
        "limit data.csv --point 2",
        "derive --dim 1 --p 1",
        "verify limits.figure-2",
        "verify --list",
        "notes errata",
        "audit scipy --sigma 1",
        "sweep data.csv --sigma 1 --no-cache",
        "marginal data.csv --vectors z.csv --sigma 1 --C 1",
    ],
)
def test_every_command_prints_the_same_numbers_in_any_encoding(line, redirected):
    def numbers(encoding):
        status, out, _ = redirected(encoding, line)
        assert (status, bool(out)) == (0, True)
        return re.findall(r"-?[0-9]\.[0-9]+e[-+][0-9]+", out.decode(encoding))

    assert list(map(numbers, ENCODINGS)) == [numbers("utf-8")] * len(ENCODINGS)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "shift_jis"])
@pytest.mark.parametrize("format", ["json", "csv", "latex"])
def test_data_is_written_as_in_a_file(format, encoding, redirected):
    line = f"reference data.csv --sigma 1 --format {format}"
    redirected(encoding, f"{line} --out file")
    assert redirected(encoding, line)[:2] == (0, Path("file").read_bytes())


def test_a_name_comes_back_from_csv_as_it_was(folder):
    line = "kernlim reference data.csv --sigma 1 --format csv"
    printed = shell(line, folder, PYTHONIOENCODING="cp1252").stdout
    assert NAME in next(csv.reader(io.StringIO(printed.decode())))


def test_an_error_is_spelled_out_too(redirected):
    status, _, err = redirected("ascii", "notes σ")
    assert (status, b"no note 'sigma'" in err) == (2, True)


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("−1.5 ≤ λ̃·σ² → ∞", "ascii", "-1.5 <= lambda~*sigma^2 -> inf"),
        ("x² + x¹⁰ + S⁻¹", "cp1252", "x² + x^(10) + S^(-1)"),
        ("cᵢK x₁²", "ascii", "c_(i)K x_1^2"),
        ("2·½ 東", "ascii", "2*(1/2) \\u6771"),
        ("σ⁻¹ 東", "utf-8", "σ⁻¹ 東"),
    ],
)
def test_a_formula_keeps_its_meaning(text, encoding, expected):
    assert spelled(text, encoding) == expected


def test_every_sign_in_the_notes_has_a_spelling():
    book = "".join(map(for_terminal, all_notes().values()))
    assert set(re.findall(r"\\u[0-9a-f]{4}", spelled(book, "ascii"))) == set()


@pytest.mark.parametrize("format", ["table", "csv", "latex", "json"])
@pytest.mark.parametrize("command", ["reference --sigma 1", "limit", "sweep --sigma 1 --no-cache"])
def test_escapes_in_a_name_a_label_or_a_file_name_stay_text(command, format, cli):
    path = Path("data.csv" if sys.platform == "win32" else f"{HOSTILE}.csv")
    path.write_text(f"{HOSTILE},y\n0,{HOSTILE}\n1,b\n", encoding="utf-8")
    options = ["--loss", "hinge", "--C", 1, "--p", 1, "--point", 2, "--format", format]
    result = cli(*command.split(), path, *options)
    assert (result.status, CONTROLS.findall(result.out + result.err)) == (0, [])


@pytest.mark.parametrize("view", [formats.aligned, formats.as_csv, formats.as_latex])
def test_a_view_spells_out_escapes_in_any_cell(view):
    text = view([HOSTILE, "\x1c1\r"], [["1\x1f", HOSTILE]])
    assert (CONTROLS.findall(text), text.count("x1b")) == ([], 4)


def test_a_line_break_in_a_name_adds_no_row():
    assert formats.aligned(["a\nb"], [["c\r\nd"]]) == "a b\nc d\n"
    assert formats.as_latex(["1\n\n"], []).splitlines()[1] == r"$1  $ \\"
    assert list(csv.reader(io.StringIO(formats.as_csv(["a\nb", "c"], [])))) == [["a\nb", "c"]]


@pytest.mark.parametrize(
    "line",
    ["recheck {}", "reference {} --sigma 1", "notes {}", "verify --{}", "{}", "verify --seed {}"],
)
def test_escapes_in_an_argument_stay_text_in_its_error(line, cli):
    result = cli(*line.format(HOSTILE.replace("\u202e", "")).split())
    assert (result.status, CONTROLS.findall(result.out + result.err)) == (2, [])


def test_escapes_in_a_claim_stay_text(cli, own_claims):
    text = f"{HOSTILE}\r\udc80"

    @kl.claim("mine.hostile", statement=text, source=text, cases=[{"x": 0}, {"x": 1}])
    def check(x):
        kl.require(x == 0, text)
        return [text]

    shown = cli("verify", "mine.hostile", "--report", "report").out + cli("verify", "--list").out
    page = Path("report/index.html").read_bytes().decode()
    assert (CONTROLS.findall(shown + page), shown.count(r"\x1b[2J")) == ([], 6)
    assert json.loads(Path("report/verdicts.json").read_text())["claims"][0]["reason"] == text


def test_escapes_in_a_label_leave_a_plot_well_formed():
    with plots.drawing() as figure:
        figure.suptitle(plots.plain(HOSTILE))
    assert ElementTree.fromstring(plots.render(figure, "svg")).tag.endswith("svg")
