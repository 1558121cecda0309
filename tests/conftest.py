from types import SimpleNamespace

import hypothesis
import pytest

from kernlim.cli import run

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: cli("notes", "certificates").out"""

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=captured.out, err=captured.err)

    return invoke


@pytest.fixture
def own_claims(monkeypatch):
    """Claims that the test registers are forgotten after it."""
    from kernlim.proofs_check.runner import registry

    monkeypatch.setattr(registry, "_CLAIMS", {claim.id: claim for claim in registry.select()})
