import os
import subprocess
import sys

import psutil
import pytest

from kernlim.core import bounds
from kernlim.core.bounds import Work
from kernlim.core.errors import LimitError
from kernlim.core.memory import memory_limit

V2 = "30 24 0:26 {top} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = "40 36 0:36 {top} /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory"
CPU = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu"
NO_LIMIT = "9223372036854771712"
JOB = "slurm/uid_7/job_42"
LIMIT = 123_456_789

LAYOUTS = {
    "docker, version 2": ("0::/", V2.format(top="/"), {"memory.max": LIMIT}),
    "docker, version 1": (
        "5:cpu:/docker/ab\n4:memory:/docker/ab",
        CPU + "\n" + V1.format(top="/docker/ab"),
        {"memory/memory.limit_in_bytes": LIMIT, "cpu/memory.limit_in_bytes": 1},
    ),
    "slurm, version 2": (
        f"0::/{JOB}/step_0/task_0",
        V2.format(top="/"),
        {
            f"{JOB}/step_0/task_0/memory.max": "max",
            f"{JOB}/step_0/memory.max": 2 * LIMIT,
            f"{JOB}/memory.max": LIMIT,
            "slurm/uid_7/job_43/memory.max": 1,
        },
    ),
    "slurm, version 1, beside version 2": (
        f"4:hugetlb,memory:/{JOB}/step_0\n0::/other",
        V1.format(top="/") + "\n" + V2.format(top="/"),
        {
            f"memory/{JOB}/step_0/memory.limit_in_bytes": NO_LIMIT,
            f"memory/{JOB}/memory.limit_in_bytes": LIMIT,
            "memory/other/memory.limit_in_bytes": 1,
        },
    ),
    "a limit above what the container sees": (
        "4:memory:/pod/ab",
        V1.format(top="/pod/ab"),
        {
            "memory/memory.limit_in_bytes": NO_LIMIT,
            "memory/memory.stat": f"cache 5\nhierarchical_memory_limit {LIMIT}\nrss 7",
        },
    ),
    "throttling": ("0::/a", V2.format(top="/"), {"a/memory.max": "max", "a/memory.high": LIMIT}),
    "a space in a name": ("0::/a b/c", V2.format(top=r"/a\040b"), {"c/memory.max": LIMIT}),
}


def mock(root, groups, mounts, files):
    texts = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    for name, text in (texts | {f"sys/fs/cgroup/{k}": v for k, v in files.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_least_limit_along_the_own_hierarchy_counts(tmp_path, name):
    assert memory_limit(mock(tmp_path, *LAYOUTS[name])) == LIMIT


@pytest.mark.parametrize(
    "layout",
    [
        ("0::/", V2.format(top="/"), {"memory.max": "max"}),
        ("4:memory:/", V1.format(top="/"), {"memory/memory.limit_in_bytes": NO_LIMIT}),
        ("0::/mine", V2.format(top="/theirs"), {"memory.max": 1}),
        ("0::/../mine", V2.format(top="/"), {"memory.max": 1}),
        ("nonsense", "more nonsense", {"memory.max": 1}),
    ],
)
def test_no_limit_or_that_of_another_group_changes_nothing(tmp_path, layout):
    without = memory_limit(tmp_path / "nothing")
    assert memory_limit(mock(tmp_path, *layout)) == without <= psutil.virtual_memory().total


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems may refuse these limits.")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_resource_limit_counts(kind):
    script = (
        f"import resource; resource.setrlimit(resource.{kind}, (2**29, 2**29))\n"
        "from kernlim.core.memory import memory_limit; print(memory_limit())"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert float(output) == 2**29


def test_work_is_judged_by_a_small_container(monkeypatch):
    monkeypatch.setattr(bounds, "memory_limit", lambda: 2e8)
    Work(1, 0.9e8).require()
    with pytest.raises(LimitError, match=r"0\.12 GB.*\(0\.1 GB\)\. Give --unlimited"):
        Work(1, 1.2e8).require()
    with pytest.raises(LimitError, match="Even with --unlimited"):
        Work(1, 3e8).require()
