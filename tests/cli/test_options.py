"""No option is passed over in silence."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

import kernlim as kl
from kernlim.cli import build_app

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(build_app()).commands
CLAIM = "limits.figure-2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_one_value_refuses_a_second(name, cli):
    parameters = COMMANDS[name].params
    options = [each for each in parameters if each.opts[0].startswith("--")]
    needed = [
        f"{each.opts[0]}=1" if each in options else "1" for each in parameters if each.required
    ]
    single = [
        each for each in options if each.secondary_opts or not (each.multiple or each.is_flag)
    ]
    assert single
    for option in single:
        flag = option.opts[0]
        twice = [flag, *option.secondary_opts] if option.is_flag else [flag, "1", f"{flag}=2"]
        result = cli(name, *needed, *twice)
        assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
        assert result.err.startswith(f"kernlim: {flag} ")
        assert "keep one" in result.err


def test_what_may_be_repeated_still_may(cli):
    twice = ["--point", "0.25", "--point", "0.75", "--bias", "--bias"]
    result = cli("reference", ROOT / "examples" / "wave.csv", "--sigma", 1, *twice)
    assert [line.split()[0] for line in result.out.splitlines()[1:3]] == ["0.25", "0.75"]


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("--list --report out", "--report"),
        ("--list --effort quick", "--effort"),
        ("--list --seed 0", "--seed"),
        ("--list --coverage", "--coverage"),
        ("--list --jobs -1", "--jobs"),
        ("--list --scheduler unused", "--scheduler"),
        (f"{CLAIM} --coverage --format json", "--coverage"),
        (f"{CLAIM} --jobs 1 --scheduler unused", "--jobs"),
    ],
)
def test_an_option_with_no_effect_is_refused(line, option, cli, tmp_path):
    result = cli("verify", *line.split())
    assert (result.status, result.out, list(tmp_path.iterdir())) == (2, "", [])
    assert f"{option} has no effect" in result.err


def test_a_file_whose_claims_are_all_left_out_is_refused(cli, own_claims):
    Path("mine.py").write_text("import kernlim\nkernlim.claim('mine.false')(lambda: False)")
    result = cli("verify", CLAIM, "--claims", "mine.py")
    assert (result.status, result.out) == (2, "")
    assert "such as mine.false" in result.err


def test_the_version_is_the_projects(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert (kl.__version__, cli("--version").out) == (version, f"kernlim {version}\n")
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_the_version_is_looked_up_only_when_it_is_asked_for():
    code = "import sys, kernlim.cli; assert 'importlib.metadata' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
