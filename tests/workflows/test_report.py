import json
from xml.etree import ElementTree

import kernlim as kl
from kernlim.proofs_check import registry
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


def test_a_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.setattr(
        registry, "_CLAIMS", {claim.id: claim for claim in registry.select(["limits"])}
    )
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
