import csv
import json
import math
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import kernlim as kl
from kernlim.model.grids import read_grid
from kernlim.numerics.arithmetic import precision
from kernlim.workflows.sweeping.plot import flat_values, log_distance
from tests.clusters import local_cluster

X, Y = [0, 1, 2, 4], [1, 0, 2, 5]
BASE = {"X": X, "y": Y, "sigma": [1, 10], "lam": "0.5", "at": ["1/2"], "digits": 12}


def test_each_cell_is_the_reference_value():
    result = kl.sweep(
        X, Y, sigma="1:100", lam=[0, "1e-3"], p=[0, 1.5], at=[3], quantities=["predict", "logdet"]
    )
    assert result.to_numpy().shape == (4, 3, 1)
    for cell, nearest in zip(result, result.to_numpy("logdet").flat, strict=True):
        fit = kl.Tikhonov(X, Y, **cell.labels)
        assert cell.results == {"predict": [str(fit.predict([3])[0])], "logdet": str(fit.logdet())}
        assert nearest == float(fit.logdet())


@pytest.mark.parametrize(
    "change",
    [
        {"X": [0, 1, 2, "4.0000000000000000000000001"]},
        {"y": [1, 0, 2, 6]},
        {"sigma": [2, 20]},
        {"lam": "0.25"},
        {"p": 1},
        {"at": ["1/3"]},
        {"digits": 13},
        {"kernel": "matern32"},
        {"amplitude": 2},
        {"bias": True},
        {"loss": "huber"},
        {"reading": "float64"},
        {"quantities": ["predict", "norm"]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_input_reuses_nothing(change, tmp_path):
    kl.sweep(**BASE, cache=tmp_path)
    changed = kl.sweep(**BASE | change, cache=tmp_path)
    assert changed.reused == 0
    assert changed == kl.sweep(**BASE | change)


def test_nor_does_a_changed_parameter_of_the_loss(tmp_path):
    kl.sweep(**BASE, loss="huber", delta=1, cache=tmp_path)
    assert kl.sweep(**BASE, loss="huber", delta=2, cache=tmp_path).reused == 0


def test_a_wider_grid_reuses_the_old_cells_unless_they_are_damaged(tmp_path):
    first = kl.sweep(**BASE, cache=tmp_path)
    truncated, edited = tmp_path.iterdir()
    assert kl.sweep(**BASE | {"sigma": "0.1:100"}, cache=tmp_path).reused == 2
    truncated.write_text(truncated.read_text()[:50])
    edited.write_text(edited.read_text().replace('"predict": ["', '"predict": ["1'))
    again = kl.sweep(**BASE, cache=tmp_path)
    assert (again.reused, again) == (0, first)


@pytest.fixture
def long_sweep(tmp_path):
    table = tmp_path / "data.csv"
    rows = np.random.default_rng(0).random((30, 3))
    table.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return ["sweep", table, "--sigma", "1:1e3:40", "--p", "1,2.5", "--format", "json"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_sweep_resumes_to_the_same_results(jobs, long_sweep, cli, tmp_path):
    cache = tmp_path / "cells"
    command = [sys.executable, "-m", "kernlim", *long_sweep, "--cache", cache, "--jobs", str(jobs)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while len(list(cache.glob("*.json"))) < 5 and process.poll() is None:
            time.sleep(0.002)
        children = psutil.Process(process.pid).children()
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in cache.glob("*.json")}
    assert 5 <= len(kept) < 80
    assert cli(*long_sweep, "--cache", cache).out == cli(*long_sweep, "--no-cache").out
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    _, alive = psutil.wait_procs(children, timeout=5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []


def test_a_sweep_that_loses_a_worker_ends_with_the_same_results():
    rows = np.random.default_rng(0).random((30, 3))
    inputs = {"X": rows[:, :2], "y": rows[:, 2], "sigma": "1:1e3:40", "p": [1, 2.5]}
    with local_cluster(2) as cluster:
        interrupted = []

        def kill_a_busy_worker(cells, total):
            for count, cell in enumerate(cells):
                if count == 5:
                    busy = max(cluster.scheduler.workers.values(), key=lambda w: len(w.processing))
                    interrupted.append(len(busy.processing))
                    psutil.Process(cluster.workers[busy.name].pid).kill()
                yield cell

        result = kl.sweep(
            **inputs, scheduler=cluster.scheduler_address, progress=kill_a_busy_worker
        )
    assert interrupted[0] > 0
    assert result.to_json() == kl.sweep(**inputs).to_json()


def test_a_failed_cell_is_reported_and_the_others_go_on(cli, tmp_path):
    table = tmp_path / "twice.csv"
    table.write_text("x,y\n0,1\n1,2\n1,3\n")
    arguments = ["sweep", table, "--sigma", 1, "--point", 2, "--cache", tmp_path / "cells"]
    result = cli(*arguments, "--lam", "0,1", "--format", "csv")
    failed, done = csv.DictReader(result.out.splitlines())
    assert (result.status, failed["value"], done["error"]) == (3, "", "")
    assert "Rows 2 and 3" in failed["error"]
    assert "lam = 0, sigma = 1: Rows 2 and 3" in result.err
    assert len(list((tmp_path / "cells").iterdir())) == 1
    assert cli(*arguments).status == 2


def test_a_cell_and_the_header_make_a_reference_file(cli, tmp_path):
    (table := tmp_path / "data.csv").write_text("x,y\n0,1\n1,2\n3,3\n")
    shared = [table, "--sigma", 7, "--C", 2, "--p", 1, "--loss", "absolute", "--format", "json"]
    swept = json.loads(cli("sweep", *shared, "--no-cache").out)
    single, (cell,) = json.loads(cli("reference", *shared).out), swept["cells"]
    own = {key: cell[key] for key in ("sigma_squared", "alpha", "p")}
    assert (swept["problem"] | own, cell["results"]) == (single["problem"], single["results"])


@pytest.mark.parametrize(
    ("model", "rate"),
    [({}, 2), ({"p": 1}, 2), ({"p": 1.5}, 1), ({"p": 1, "loss": "huber", "delta": "0.5"}, 2)],
)
def test_the_distance_to_the_limit_falls_at_the_known_rate(model, rate):
    result = kl.sweep(X, Y, sigma="1e5,1e6,1e90", at=["1/2", 3], **model)
    limits = flat_values(result, result.cells[0][0])
    near, nearer, lost = (log_distance(cell, limits, 30) for cell in result)
    assert near - nearer == pytest.approx(rate, abs=0.01)
    assert math.isnan(lost)


def test_the_plot_says_where_there_is_no_limit(tmp_path):
    points = [(a, b) for a in range(5) for b in range(5)]
    result = kl.sweep(points, [1] + [0] * 24, "inverse_quadratic", sigma="1:1e400:5", at=[0.3, 0.6])
    figure = result.plot(tmp_path / "limit.png")
    assert figure.legends[0].texts[0].get_text() == "interpolation (diverges)"
    assert (tmp_path / "limit.png").read_bytes().startswith(b"\x89PNG")


def test_ranges_are_geometric_and_their_values_distinct():
    assert [value.label for value in read_grid("1e3:1", "sigma")] == ["1e3", "100", "10", "1"]
    assert len(read_grid("1:1.001:500", "sigma")) == 500
    assert len(read_grid([1, "1.0", "2/2"], "sigma")) == 1


@pytest.mark.parametrize(
    "bad",
    [
        *({"sigma": text} for text in ("0:1", "1:2:1", "1:2:x", "1:2:3:4", "1,,2", "1:9:999999")),
        {"sigma": []},
        {"sigma": "1:2:1000", "lam": "1:2:1000"},
        {"alpha": 1},
        {"y": None},
        {"quantities": []},
        {"cache": __file__},
    ],
)
def test_bad_input_is_refused(bad):
    with pytest.raises(kl.InputError):
        kl.sweep(**BASE | bad)


def test_lifting_the_limit_on_work_computes_again_what_it_left_unresolved(tmp_path, monkeypatch):
    def run(**options):
        # At this width, f is below 1e-800 where the line through the data is 0.
        return kl.sweep([0, 1], [1, 2], sigma=[1, "1e200"], at=[-1], cache=tmp_path, **options)

    with monkeypatch.context() as impatient:
        impatient.setattr(precision, "CHASE_SECONDS", 0)
        impatient.setattr(precision, "_CHASE_FACTOR", 0)
        assert run().cells[0][1].results == {"predict": [None]}
    (expected,) = kl.Tikhonov([0, 1], [1, 2], sigma="1e200").predict([-1])
    lifted = run(unlimited=True)
    assert (lifted.reused, lifted.cells[0][1].results["predict"]) == (1, [str(expected)])
    assert run(unlimited=True).reused == run().reused == 2
