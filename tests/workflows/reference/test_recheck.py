"""The files in kept/ are as format version 1 wrote them. They must never be rewritten."""

import copy
import json
import re
from pathlib import Path

import pytest

import kernlim as kl
from kernlim.workflows.reference.document import compute_reference

KEPT = Path(__file__).parents[1] / "kept"


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.json")), ids=lambda path: path.stem)
def test_a_kept_file_opens_and_still_holds(path):
    result = kl.recheck(path)
    assert (result.differences, result.values > 1) == ([], True)


@pytest.mark.parametrize(
    "options",
    [
        "--sigma 1e10000 --lam 1e10000",
        "--gamma 1/3 --p 0.3 --bias --reading simplest",
        "--sigma 1e-9 --point 0.5",
        "--sigma 2 --kernel sin(r)/r --engine mpmath",
        "--sigma 2 --loss huber --delta 0.1 --C 5",
    ],
)
def test_whatever_is_written_can_be_rechecked(options, cli, tmp_path):
    (tmp_path / "data.csv").write_text("0,1\n0.3333333333333333,2\n1,0\n")
    out = tmp_path / "out.json"
    assert cli("reference", tmp_path / "data.csv", *options.split(), "--out", out).status == 0
    assert cli("recheck", out).status == 0


def changed(tmp_path, path, value, name="v1-interpolation"):
    document = cell = json.loads((KEPT / f"{name}.json").read_text())
    for key in path[:-1]:
        cell = cell[key]
    cell[path[-1]] = value(cell[path[-1]]) if callable(value) else value
    (tmp_path / "changed.json").write_text(json.dumps(document))
    return tmp_path / "changed.json"


@pytest.mark.parametrize(
    ("path", "value", "place"),
    [
        (["results", "predict", 0], lambda text: text[:-4] + "0e-1", "results.predict[0]"),
        (["float64", "logdet"], lambda number: number + 1e-12, "float64.logdet"),
        (["enclosures", "predict", 1], ["0.1", "0.2"], "enclosures.predict[1]"),
        (["enclosures", "predict", 1], ["2", "-2"], "enclosures.predict[1]"),
        (["results", "predict"], lambda values: values[:1], "results.predict[1]"),
        (["problem", "y", 3], "0.73", "results.predict[0]"),
    ],
)
def test_every_difference_is_reported(path, value, place, cli, tmp_path):
    result = cli("recheck", changed(tmp_path, path, value))
    assert result.status == 1
    assert place in result.out


def test_a_changed_range_is_reported(tmp_path):
    path = changed(tmp_path, ["ranges", "bias", 0], "0", "v1-ranges")
    assert [difference.place for difference in kl.recheck(path).differences] == ["ranges.bias"]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format_version"], 3, "Upgrade kernlim"),
        (["problem"], {}, "lacks the key"),
        (["problem", "sigma_squared"], "-1", "sigma_squared"),
        (["problem", "kernel"], "__import__('os')", "formula"),
        (["results"], [], "not a reference file"),
    ],
)
def test_a_broken_file_gets_a_message(path, value, message, tmp_path):
    with pytest.raises(kl.InputError, match=message):
        kl.recheck(changed(tmp_path, path, value))


def written(quantities, X=(0, 1, 3), y=(1, 0, 2), **model):
    fit = kl.Tikhonov(X, y, **model)
    return compute_reference(fit, quantities.split(), [X[0], X[1]], 8).to_json()


FILES = {
    "process": lambda: written(
        "variance inverse", [[0, 1], [1, 2]], [1, 2], sigma=[2, 0.5], alpha=0.25, reading="float64"
    ),
    "indefinite": lambda: written("predict logdet", kernel="multiquadric", sigma=2),
    "mpmath": lambda: written("coefficients", kernel="sin(r)/r", sigma=2, engine="mpmath"),
    "tube": lambda: written("predict", sigma=2, loss="epsilon_insensitive", C=3),
    "ranges": lambda: written(
        "bias support", [-1, 1], ["ham", "spam"], sigma=2, loss="hinge", C="1e-3", bias=True
    ),
}
# It tells how the file came about, which no computation can confirm.
HISTORY = re.compile(r"provenance\.(versions|quantities\.\w+)\.")
GONE = object()


def recheck(document, tmp_path):
    (tmp_path / "file.json").write_text(json.dumps(document))
    return kl.recheck(tmp_path / "file.json")


def places(node, path=()):
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*path, key), child
            yield from places(child, (*path, key))


def replacements(old):
    new = [GONE, None, True, 3, "3", "x", [], {}, [old]]
    if isinstance(old, bool):
        new += [False, int(old)]
    elif isinstance(old, str):
        new += ["inf", "1" if old == "0" else f"-{old}"]
    elif isinstance(old, list):
        new += [old[::-1], old * 2]
    return [each for each in new if each is GONE or json.dumps(each) != json.dumps(old)]


def mutants(document):
    for path, old in places(document):
        for new in replacements(old):
            mutant = parent = copy.deepcopy(document)
            for key in path[:-1]:
                parent = parent[key]
            if new is GONE:
                del parent[path[-1]]
            else:
                parent[path[-1]] = new
            yield ".".join(map(str, path)), "gone" if new is GONE else new, mutant


def unnoticed(document, tmp_path):
    assert recheck(document, tmp_path)
    missed = []
    for place, new, mutant in mutants(document):
        try:
            if not HISTORY.match(place) and recheck(mutant, tmp_path):
                missed.append((place, new))
        except kl.KernlimError:
            pass
    return missed


@pytest.mark.parametrize("name", FILES)
def test_every_change_to_a_file_is_reported_or_refused(name, tmp_path):
    # Without its checksum it is a true file of 0.1.0.
    assert unnoticed(FILES[name](), tmp_path) == [("checksum", "gone")]


def test_without_a_checksum_only_what_is_listed_as_unchecked_can_change(tmp_path):
    document = json.loads((KEPT / "v1-ranges.json").read_text())
    unchecked = recheck(document, tmp_path).unchecked
    assert unchecked == (
        *("provenance.versions", "provenance.cross_checked", "provenance.quantities"),
        "problem.classes",
    )
    assert [m for m in unnoticed(document, tmp_path) if not m[0].startswith(unchecked)] == []


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("v1-ranges", "classes", ["spam", "ham"]),
        ("v1-ranges", "classes", ["ham", None]),
        ("v1-ranges", "classes", ["ham", "ham"]),
        ("v1-interpolation", "classes", ["a", "b"]),
        ("v1-interpolation", "formula", "exp(-r**2)"),
        ("v1-interpolation", "reading", "float64"),
        ("v1-interpolation", "at", []),
    ],
)
def test_a_problem_that_contradicts_itself_is_reported(name, key, value, tmp_path):
    differences = kl.recheck(changed(tmp_path, ["problem", key], value, name)).differences
    assert f"problem.{key}" in [difference.place for difference in differences]


def test_a_quantity_is_checked_wherever_it_is_mentioned(tmp_path):
    document = json.loads((KEPT / "v1-interpolation.json").read_text())
    del document["results"]["predict"]
    document["float64"]["predict"][0] = 7.0
    found = [difference.place for difference in recheck(document, tmp_path).differences]
    assert found == ["results.predict[0]", "float64.predict[0]", "results.predict[1]"]


@pytest.mark.parametrize("name", ["tube", "mpmath"])
def test_a_file_of_nulls_is_reported_and_counts_nothing(name, tmp_path):
    document = FILES[name]()
    for key in ("results", "enclosures", "float64"):
        document[key] = {name: [None] * len(values) for name, values in document[key].items()}
    result = recheck(document, tmp_path)
    assert (bool(result), result.values) == (False, 0)


@pytest.mark.parametrize(
    ("text", "enclosure", "holds"),
    [
        # The determinant is 1 − exp(−1) = 0.632120558828557678404476229838539132554188868968232…
        ("6.3212056e-1", ["0.632120558", "0.632120559"], True),
        ("6.3212056e-1", ["0.632120555", "0.632120559"], True),
        ("6.3212056e-1", ["0.632120554", "0.632120559"], False),
        ("6.3212056e-1", ["0.63212055882855767840447622983853913255418", "0.632120559"], True),
        ("6.3212056e-1", ["0.63212055882855767840447622983853913255419", "0.632120559"], False),
        (None, ["0.6", "0.7"], True),
        (None, ["0.64", "0.7"], False),
        (None, ["0.632120558", "0.632120559"], False),
        (None, ["-inf", "inf"], False),
    ],
)
def test_another_releases_enclosure_must_hold_the_value(text, enclosure, holds, tmp_path):
    document = written("det", [0, 1], [0, 0], sigma=1)
    document |= {"results": {"det": text}, "enclosures": {"det": enclosure}}
    assert bool(recheck(document | {"float64": {"det": None}}, tmp_path)) == holds


def test_what_is_spelled_otherwise_or_added_is_no_difference(cli, tmp_path):
    document = json.loads((KEPT / "v1-interpolation.json").read_text())
    document["problem"] |= {"formula": "exp(-(r*r)/2)", "sigma_squared": "1000000", "by": "me"}
    document["provenance"]["versions"]["sympy"] = "2.0"
    assert recheck(document, tmp_path)
    assert cli("recheck", tmp_path / "file.json").out.endswith("Not checked: problem.by\n")


@pytest.mark.parametrize("entry", ['"logdet": 1, ', '"det": NaN, ', '"det": 1e999, '])
def test_json_that_readers_would_take_differently_is_refused(entry, tmp_path):
    text = (KEPT / "v1-interpolation.json").read_text()
    (tmp_path / "file.json").write_text(text.replace('"float64": {', '"float64": {' + entry))
    with pytest.raises(kl.InputError, match="not a reference file"):
        kl.recheck(tmp_path / "file.json")
