import json
import re
import shutil
from xml.etree import ElementTree

import pytest

import kernlim as kl
from tests.sites import broken_links

IDS = ["limits.erratum-figure-2", "limits.figure-2", "sparse.fisher", "beyond.limit-jumps"]


def test_the_report_has_verdicts_coverage_plots_and_notes(cli, tmp_path):
    folder = tmp_path / "new" / "report"
    result = cli("verify", *IDS, "--report", folder, "--jobs", "1", "--format", "json")
    assert result.status == 0
    assert json.loads((folder / "verdicts.json").read_text()) == json.loads(result.out)
    page = (folder / "index.html").read_text(encoding="utf-8")
    for text in [
        "the epi-limit is 1, not 0",
        'href="#limits.figure-2"',
        "notes/errata.html",
        "gaussian <b>",
    ]:
        assert text in page
    assert broken_links(folder) == []
    plots = list((folder / "plots").iterdir())
    assert {"figure-2", "figure-3", "figure-4", "error-against-sigma"} <= {p.stem for p in plots}
    assert all(ElementTree.parse(plot).getroot().tag.endswith("svg") for plot in plots)


def test_a_users_text_stays_text(tmp_path, own_claims):
    markup = '<b onclick="x">&'
    fields = dict.fromkeys(["statement", "hypotheses", "source", "note", "correction"], markup)

    @kl.claim("mine.markup", cases=[{"x": 0}, {"x": 1}, {"x": markup}], **fields)
    def check(x):
        if x == 1:
            kl.skip(markup)
        kl.require(x == 0, markup)
        return [markup, f"group={markup}"]

    page = kl.write_report(kl.verify("mine"), tmp_path).read_text(encoding="utf-8")
    assert "<b onclick" not in page
    assert page.count("&lt;b onclick=&quot;x&quot;&gt;&amp;") == 9
    assert "Not as expected" in page
    assert broken_links(tmp_path) == []


def test_someone_elses_page_is_not_overwritten(cli, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    for destination in (tmp_path, tmp_path / "index.html", tmp_path / "index.html" / "below"):
        result = cli("verify", "--report", destination)
        assert (result.status, result.out) == (2, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


# Its suite has only one plot, so its report is quick to draw.
CLAIM = "sparse.fisher"


@pytest.fixture(scope="module")
def first_report(tmp_path_factory):
    return kl.write_report(kl.verify(CLAIM), tmp_path_factory.mktemp("report")).parent


@pytest.fixture(params=["with digests", "as 0.1.0 wrote it"])
def report(request, first_report, tmp_path):
    folder = shutil.copytree(first_report, tmp_path / "report")
    if request.param != "with digests":
        for path, content in contents(folder).items():
            path.write_bytes(re.sub(rb".*kernlim-sha256.*\n", b"", content))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(cli, folder, *arguments):
    before = contents(folder)
    result = cli(*arguments, folder)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert contents(folder) == before


def test_a_report_is_written_again_and_spares_what_lies_beside_it(report, cli):
    (report / "notes" / "mine.html").write_text("mine")
    assert cli("verify", CLAIM, "--seed", 1, "--report", report).status == 0
    assert json.loads((report / "verdicts.json").read_text())["seed"] == 1
    assert (report / "notes" / "mine.html").read_text() == "mine"


def test_the_book_and_a_report_may_take_turns(first_report, cli, tmp_path):
    folder = shutil.copytree(first_report, tmp_path / "report")
    for path, content in contents(folder).items():
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    assert cli("notes", "--html", folder).status == 0
    assert cli("verify", CLAIM, "--report", folder).status == 0


@pytest.mark.parametrize("name", ["verdicts.json", "notes/errata.html", "plots/kink.svg"])
@pytest.mark.parametrize("change", ["replaced", "added to", "read-only", "linked"])
def test_a_file_of_the_users_in_an_old_report_is_kept(name, change, report, cli, tmp_path):
    path = report / name
    if change == "read-only":
        path.chmod(0o444)
    elif change == "linked":
        path.symlink_to(path.rename(tmp_path / "elsewhere"))
    else:
        path.write_bytes(path.read_bytes() * (change == "added to") + b"{}")
    assert_refused(cli, report, "verify", CLAIM, "--report")


def test_the_saved_verdicts_of_another_run_are_the_users(report, cli):
    (report / "verdicts.json").write_text(cli("verify", IDS[0], "--format", "json").out)
    assert_refused(cli, report, "verify", CLAIM, "--report")


def test_an_edited_page_is_the_users(first_report, cli, tmp_path):
    page = shutil.copytree(first_report / "notes", tmp_path / "book") / "errata.html"
    page.write_bytes(page.read_bytes().replace(b"<main>", b"<main>My remark."))
    assert_refused(cli, page.parent, "notes", "--html")


@pytest.mark.parametrize("name", ["verdicts.json", "notes/errata.html", "plots/kink.svg"])
def test_a_file_of_the_users_in_a_new_folder_is_kept(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(kl.InputError, match="would be lost"):
        kl.write_report(kl.verify(CLAIM), tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


@pytest.mark.parametrize("name", ["locked", "locked/new", "loop", "dangling", "new/..", "-"])
@pytest.mark.parametrize("command", ["verify --report", "notes --html"])
def test_a_folder_that_cannot_be_filled_is_refused(command, name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "locked").mkdir(0o555)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("nowhere")
    result = cli(*command.split(), name)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert len(list(tmp_path.rglob("*"))) == 3
