"""The memory that this process may really use: the machine's, its container's or its job's."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Past memory.high a process is throttled nearly to a halt, so it counts as a limit too.
_LIMIT_FILES = {"cgroup": ["memory.limit_in_bytes"], "cgroup2": ["memory.max", "memory.high"]}


def memory_limit(root: Path = Path("/")) -> float:
    """The least, in bytes, of the machine's memory, the cgroups' limits and the resource limits.

    `root` is the folder that holds `proc` and the cgroups' mounts.
    """
    import psutil

    return float(min([psutil.virtual_memory().total, *_cgroup_limits(root), *_rlimits()]))


def _rlimits() -> list[int]:
    if sys.platform == "win32":
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of the process's own cgroup and of each above it, where Slurm puts a job's limit."""
    groups = _own_groups(root)
    for kind, top, mount in _memory_mounts(root):
        if kind not in groups:
            continue
        # A container's mount may start below the hierarchy's top, or at a group that is not ours.
        if not groups[kind].is_relative_to(top) or ".." in groups[kind].parts:
            continue
        own = groups[kind].relative_to(top)
        for group in (own, *own.parents):
            folder = root / mount.relative_to("/") / group
            texts = [line for name in _LIMIT_FILES[kind] for line in _lines(folder / name)]
            # Version 1 also tells the limit of the groups that a container cannot see.
            for line in _lines(folder / "memory.stat") if kind == "cgroup" else ():
                texts.append(line.removeprefix("hierarchical_memory_limit "))
            yield from (int(text) for text in texts if text.isdecimal())


def _own_groups(root: Path) -> dict[str, PurePosixPath]:
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        if found := re.fullmatch(r"\d+:([^:]*):(/.*)", line):
            controllers, path = found.groups()
            if not controllers or "memory" in controllers.split(","):
                groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    return groups


def _memory_mounts(root: Path) -> Iterator[tuple[str, PurePosixPath, PurePosixPath]]:
    """Each mount's file system, the group at its top, and its folder. See proc(5)."""
    for line in _lines(root / "proc/self/mountinfo"):
        if found := re.fullmatch(r"(?:\S+ ){3}(/\S*) (/\S*) .* - (cgroup2?) \S* (\S+)", line):
            top, mount, kind, options = found.groups()
            if kind == "cgroup2" or "memory" in options.split(","):
                yield kind, _unescaped(top), _unescaped(mount)


def _unescaped(path: str) -> PurePosixPath:
    """Spaces and backslashes are written in octal."""
    return PurePosixPath(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path))


def _lines(path: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return path.read_text("utf-8", "surrogateescape").splitlines()
    return []
