import os
import socket
import sys
import threading
import time

import dask
import pytest

from kernlim.core.errors import InputError, SingularError, WorkerError
from kernlim.core.jobs import cluster
from kernlim.core.jobs.parallel import run_jobs
from tests.clusters import local_cluster


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as running:
        yield running.scheduler_address


@pytest.fixture(params=["jobs", "scheduler"])
def where(request):
    if request.param == "jobs":
        return {"jobs": 2}
    return {"scheduler": request.getfixturevalue("address")}


def test_jobs_run_in_other_processes(where):
    results = dict(run_jobs(lambda x: (x * x, os.getpid()), range(200), **where))
    assert [results[i][0] for i in range(200)] == [i * i for i in range(200)]
    assert os.getpid() not in {pid for _, pid in results.values()}


def test_a_result_arrives_while_another_job_still_runs(where, tmp_path):
    def job(waits):
        deadline = time.monotonic() + 60
        while waits and not (tmp_path / "go").exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    results = run_jobs(job, [True, False], **where)
    assert next(results)[0] == 1
    (tmp_path / "go").touch()
    assert list(results) == [(0, None)]


def test_an_error_in_a_job_keeps_its_type_and_words(where):
    def job(_):
        raise SingularError("Rows 1 and 2.")

    with pytest.raises(SingularError, match=r"^Rows 1 and 2\.$"):
        list(run_jobs(job, range(3), **where))


def test_work_that_cannot_be_sent_is_refused(where):
    with pytest.raises(InputError, match="pickled"):
        list(run_jobs(bool, [threading.Lock()] * 2, **where))


def test_a_dead_process_is_one_clear_error():
    with pytest.raises(WorkerError, match="died"):
        list(run_jobs(os._exit, [1, 1], jobs=2))


def test_a_job_that_kills_every_worker_and_a_lost_scheduler_do_not_hang(monkeypatch):
    # Closing a cluster whose scheduler is gone waits for one connection to time out.
    config = {
        "distributed.scheduler.allowed-failures": 0,
        "distributed.comm.timeouts.connect": "4s",
    }
    with dask.config.set(config), local_cluster(1) as alone:
        with pytest.raises(WorkerError, match="killed every"):
            list(run_jobs(os._exit, [1], scheduler=alone.scheduler_address))
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
        results = run_jobs(time.sleep, [0.2] * 20, scheduler=alone.scheduler_address)
        next(results)
        alone.sync(alone.scheduler.close)
        with pytest.raises(WorkerError, match="was lost"):
            list(results)


def test_a_scheduler_that_does_not_answer_or_has_no_workers(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach"):
            list(run_jobs(abs, [1], scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 30)
    with local_cluster(0) as empty, pytest.raises(WorkerError, match="no workers"):
        list(run_jobs(abs, [1], scheduler=empty.scheduler_address))


def test_a_missing_dask_names_the_extra(monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"kernlim\[dask\]"):
        list(run_jobs(abs, [1], scheduler=address))


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"jobs": -2}, {"jobs": 1.5}, {"jobs": 2, "scheduler": ""}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(InputError, match="jobs"):
        run_jobs(abs, [1], **options)
