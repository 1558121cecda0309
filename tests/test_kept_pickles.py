"""What users pickled with a release loads, and answers as it did. The samples are never remade."""

import io
import pickle
from pathlib import Path

import pytest

import kernlim
from tests.pickled import SAMPLES

# scikit-learn warns of every estimator that another version of it has pickled.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

KEPT = {
    f"{path.stem}: {name}": (name, *sample)
    for path in sorted((Path(__file__).parent / "workflows" / "kept").glob("*.pickle"))
    for name, sample in pickle.loads(path.read_bytes()).items()
}


def _same(found, expected):
    """Text and labels are equal, and float64 results agree in the ten digits that are promised."""
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(_same, found, expected))
    if isinstance(expected, float):
        return found == pytest.approx(expected, rel=1e-10, abs=0)
    return found == expected


def test_every_sample_is_kept():
    assert {name for name, _, _ in KEPT.values()} == set(SAMPLES)


@pytest.mark.parametrize("key", KEPT)
def test_a_kept_pickle_answers_as_it_did(key):
    name, data, expected = KEPT[key]
    loaded = pickle.loads(data)
    for thing in (loaded, pickle.loads(pickle.dumps(loaded))):
        found = SAMPLES[name][1](thing)
        assert _same(found, expected), (found, expected)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_new_pickle_names_only_public_classes(name):
    """So everything else may move. A kept sample stands in for making the thing again."""
    named = []

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.append((module, name.split(".")[0]))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(pickle.loads(KEPT[f"0.1.0: {name}"][1])))).load()
    own = {name for module, name in named if module.startswith("kernlim")}
    assert own
    assert own <= set(kernlim.__all__)
