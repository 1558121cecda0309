"""The files in kept/ are as format version 1 wrote them. They must never be rewritten."""

import json
from pathlib import Path

import pytest

import kernlim as kl

KEPT = Path(__file__).with_name("kept")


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
        (["format_version"], 2, "Upgrade kernlim"),
        (["problem"], {}, "lacks the key"),
        (["problem", "sigma_squared"], "-1", "sigma_squared"),
        (["problem", "kernel"], "__import__('os')", "formula"),
        (["results"], [], "not a reference file"),
    ],
)
def test_a_broken_file_gets_a_message(path, value, message, tmp_path):
    with pytest.raises(kl.InputError, match=message):
        kl.recheck(changed(tmp_path, path, value))
