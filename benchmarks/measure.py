"""Timing and printing, for every benchmark."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Sequence


def _cpu_time() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


# KERNLIM_CPU_TIME=1 is for tuning on a busy machine.
CLOCK = _cpu_time if os.environ.get("KERNLIM_CPU_TIME") else time.perf_counter


def median_time(function: Callable[[], object], budget: float = 1.0, repeats: int = 7) -> float:
    """The median of several runs, or the only one that fits the budget of seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = CLOCK()
        function()
        times.append(CLOCK() - start)
    return statistics.median(times)


def seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×"


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(names: Sequence[str]) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_machine() -> None:
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
