"""The real command, in a process of its own."""

import os
import re
import subprocess
import sys

COMMAND = [sys.executable, "-m", "kernlim"]


def shell(line, folder, **variables):
    """Run a line of `sh`, in which `kernlim` is the command. The output is bytes."""
    function = 'kernlim() { "$PYTHON" -m kernlim "$@"; }; '
    environment = os.environ | {"PYTHON": sys.executable} | variables
    return subprocess.run(
        ["sh", "-c", function + line], cwd=folder, env=environment, capture_output=True, timeout=120
    )


def without_progress(stderr):
    """On a busy machine even short work lasts long enough to show its stage."""
    return re.sub(r"(?m)^.* \(\d+:\d\d\)\n", "", os.fsdecode(stderr))
