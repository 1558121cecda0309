"""Nothing is overwritten but the file that was named, and a refusal comes before the work."""

import json
import os
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

import kernlim as kl
from kernlim.cli import output
from kernlim.core.files import check_destination, check_folder, write_whole
from tests.cli.processes import COMMAND, shell, without_progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, /dev/full and modes")

REFERENCE = "kernlim reference data.csv --sigma 1 --point 0.5 --format csv"
# The table is missing, so only a check that comes before reading it can name the destination.
EARLY = ["reference", "missing.csv", "--sigma", 1, "--out"]
NOBODY = 65534


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("x,y\n0,1\n1,2\n")
    return tmp_path


@pytest.fixture
def result(cli):
    return cli(*REFERENCE.split()[1:]).out


def refusal(run):
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1), run
    return run.err


@pytest.mark.parametrize(
    "ending",
    [
        "/dev/stdout >> log",
        "/dev/stderr 2>> log",
        "/dev/fd/7 7>> log",
        "/proc/thread-self/fd/7 7>> log",
        "to_seven 7>> log",
        "log >> log",
        "hard >> log",
        "- >> log",
    ],
)
def test_a_log_that_the_shell_opened_is_added_to(ending, folder, result):
    Path("log").write_text("earlier\n")
    os.link("log", "hard")
    os.symlink("/proc/self/fd/7", "to_seven")
    assert shell(f"{REFERENCE} --out {ending}", folder).returncode == 0
    # Where the log is standard error, it also gets the progress and the lines about the table.
    logged = without_progress(Path("log").read_bytes())
    assert logged.partition("# data")[0] == f"earlier\n{result}"
    assert Path("log").samefile("hard")
    assert not Path("-").exists()


def test_the_result_takes_its_turn_in_a_shared_redirection(folder, result):
    shell(f"(echo a; {REFERENCE} --out /dev/stdout; echo b) > log", folder)
    assert Path("log").read_text() == f"a\n{result}b\n"


def test_a_file_that_another_process_holds_open_is_added_to(folder, result):
    with Path("log").open("w") as log:
        print("earlier", file=log, flush=True)
        shell(f"{REFERENCE} --out /proc/{os.getpid()}/fd/{log.fileno()}", folder)
    assert Path("log").read_text() == f"earlier\n{result}"


def test_a_named_pipe_gets_the_whole_result(cli, result):
    os.mkfifo("pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    assert cli(*REFERENCE.split()[1:], "--out", "pipe").status == 0
    reader.join()
    assert read == [result]


def test_a_replaced_file_keeps_its_link_and_mode_and_spares_its_other_names(cli, result):
    Path("old").write_text("old")
    Path("old").chmod(0o600)
    os.link("old", "backup")
    os.symlink("old", "link")
    assert cli(*REFERENCE.split()[1:], "--out", "link").status == 0
    assert (Path("old").read_text(), Path("backup").read_text()) == (result, "old")
    assert (Path("link").is_symlink(), stat.S_IMODE(os.stat("old").st_mode)) == (True, 0o600)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("kept", "read-only"),
        ("to_kept", "read-only"),
        ("locked/new", "read-only"),
        ("locked/open", "read-only"),
        ("loop", "symbolic links"),
        ("loop/below", "symbolic links"),
        ("nowhere/new", "does not exist"),
        ("nowhere/../kept", "does not exist"),
        ("kept/below", "Not a directory"),
        ("locked", "is a folder"),
        ("n" * 300, "too long"),
        ("/dev/full", "No space"),
        ("/dev/fd/987", "Bad file descriptor"),
        ("/proc/new", "Cannot write /proc/new"),
    ],
    ids=lambda text: text[:20],
)
def test_a_destination_that_cannot_be_written_is_refused_first(name, words, cli, folder):
    Path("locked").mkdir()
    for path in ("kept", "locked/open"):
        Path(path).write_text("mine")
    Path("kept").chmod(0o444)
    Path("locked").chmod(0o555)
    os.symlink("kept", "to_kept")
    os.symlink("loop", "loop")
    before = set(folder.rglob("*"))
    assert words in refusal(cli(*EARLY, name))
    assert set(folder.rglob("*")) == before
    assert Path("kept").read_text() == Path("locked/open").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs two users")
def test_what_belongs_to_another_user_is_refused_first():
    with tempfile.TemporaryDirectory() as name:
        closed, shared = Path(name), Path(name) / "shared"
        shared.mkdir()
        modes = {closed: 0o755, shared: 0o1777, shared / "kept": 0o644, shared / "open": 0o666}
        for path, mode in modes.items():
            path.touch()
            path.chmod(mode)
        os.seteuid(NOBODY)
        try:
            for path in (closed / "new", shared / "kept", shared / "open"):
                with pytest.raises(kl.InputError, match=r"denied|only its owner"):
                    check_destination(path)
            with pytest.raises(kl.InputError, match="denied"):
                check_folder(closed / "new" / "report")
            write_whole(shared / "own", "first")
        finally:
            os.seteuid(0)
        write_whole(shared / "own", "second")
        assert (shared / "own").stat().st_uid == NOBODY


def test_an_input_is_refused_under_any_name(cli):
    os.link("data.csv", "hard.csv")
    os.symlink("data.csv", "soft.csv")
    for name in ("hard.csv", "soft.csv"):
        assert "is an input" in refusal(cli("reference", "data.csv", "--sigma", 1, "--out", name))


def test_the_file_behind_standard_input_is_an_input_too():
    saved = os.dup(0)
    try:
        with Path("data.csv").open() as data:
            os.dup2(data.fileno(), 0)
        with pytest.raises(kl.InputError, match="is an input"):
            output.Output(None, ["csv"], Path("data.csv"), Path("-"))
        with pytest.raises(kl.InputError, match="Bad file descriptor"):
            check_destination(Path("/dev/stdin"))
    finally:
        os.dup2(saved, 0)
        os.close(saved)


@pytest.mark.parametrize(
    "ending",
    [
        *("x.xlsx", "x.XLS", "x.tsv", "x.npy", "x.json.gz", "x.pdf", "x.html", "x.parquet"),
        *("x.json --format csv", "x.csv --format table", "x.tex --format json"),
    ],
)
def test_a_name_that_promises_another_format_is_refused(ending, cli):
    assert "is named as" in refusal(cli(*EARLY, *ending.split()))


@pytest.mark.parametrize("name", ["x", "x.txt", "x.json", "sigma_0.5"])
def test_any_other_name_is_taken(name, cli):
    cli("reference", "data.csv", "--sigma", 1, "--format", "json", "--out", name)
    assert json.loads(Path(name).read_text())["format_version"] == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("kernlim reference missing.csv --sigma 1 > /dev/full", b"No space"),
        ("kernlim reference missing.csv --sigma 1 >&-", b"closed"),
        ("kernlim notes > /dev/full", b"No space"),
        ("kernlim verify > /dev/full", b"No space"),
        ("kernlim --help > /dev/full", b"No space"),
        ("kernlim --version > /dev/full", b"No space"),
        ("ulimit -f 1; PYTHONUNBUFFERED= kernlim notes errata --markdown > big", b"too large"),
        ("ulimit -f 1; PYTHONUNBUFFERED=1 kernlim notes errata --markdown > big", b"too large"),
    ],
)
def test_standard_output_that_fails_gets_one_line(line, words, folder):
    run = shell(line, folder)
    assert (run.returncode, run.stderr.count(b"\n")) == (2, 1), run.stderr
    assert words in run.stderr


@pytest.mark.parametrize("ending", ["2> /dev/full", "2>&-"])
def test_standard_error_that_fails_changes_nothing_else(ending, folder):
    run = shell(f"kernlim notes nothing {ending}", folder)
    assert (run.returncode, run.stdout) == (2, b"")


def into_a_closed_pipe(line):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        run = subprocess.run([*COMMAND, *line.split()], stdout=pipe, stderr=subprocess.PIPE)
    return run.returncode, without_progress(run.stderr)


@pytest.mark.parametrize(
    "line", ["notes", "derive --dim 1 --p 1 --out /dev/stdout", "verify limits --jobs 2"]
)
def test_a_closed_pipe_ends_the_command_quietly(line):
    assert into_a_closed_pipe(line) == (141, "")


def test_a_closed_pipe_does_not_cost_the_plot():
    assert into_a_closed_pipe("sweep data.csv --sigma 1 --no-cache --plot plot.svg")[0] == 0
    assert Path("plot.svg").read_text().endswith("</svg>\n")


def test_a_plot_and_a_result_cannot_share_a_file(cli):
    os.symlink("plot.png", "link")
    assert "both name" in refusal(cli("audit", "--plot", "plot.png", "--out", "link"))


def test_a_read_only_plot_is_kept(cli):
    Path("plot.png").write_text("mine")
    Path("plot.png").chmod(0o444)
    assert "read-only" in refusal(cli("sweep", "missing.csv", "--sigma", 1, "--plot", "plot.png"))
    with pytest.raises(kl.InputError, match="read-only"):
        kl.sweep([0, 1], [1, 2], sigma=1).plot("plot.png")
    assert Path("plot.png").read_text() == "mine"


def test_the_cache_replaces_only_its_own_damaged_entries():
    def sweep():
        return kl.sweep([0, 1], [1, 2], sigma="1,2,3", cache="cache")

    first = sweep()
    mine, link, damaged = sorted(Path("cache").iterdir())
    mine.write_text("mine")
    link.unlink()
    link.symlink_to("../data.csv")
    damaged.write_text(damaged.read_text()[:40])
    assert (sweep(), sweep().reused) == (first, 1)
    assert (mine.read_text(), link.read_text()) == ("mine", "x,y\n0,1\n1,2\n")


def test_a_read_only_cache_is_used_but_refused_before_any_new_cell():
    kl.sweep([0, 1], [1, 2], sigma=1, cache="cache")
    Path("cache").chmod(0o555)
    assert kl.sweep([0, 1], [1, 2], sigma=1, cache="cache").reused == 1
    with pytest.raises(kl.InputError, match="read-only"):
        kl.sweep([0, 1], [1, 2], sigma=2, cache="cache", progress=lambda *_: pytest.fail("began"))


def test_a_solvers_file_is_an_input(cli):
    Path("mine.py").write_text(source := "def f(X, y, at, sigma): return at[:, 0]")
    os.symlink("mine.py", "result.txt")
    assert "is an input" in refusal(cli("audit", "mine.py:f", "--out", "result.txt"))
    assert Path("mine.py").read_text() == source
