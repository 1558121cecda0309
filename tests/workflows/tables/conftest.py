import pytest

from kernlim.workflows.tables import TableOptions, read_dataset, read_points_like


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    def write_and_read(content, labels=False, **options):
        return read_dataset(save(content), TableOptions(**options), labels=labels)

    return write_and_read


@pytest.fixture
def read_at(save):
    def write_and_read(content, data, **options):
        return read_points_like(
            save(content, "at.csv"), data, TableOptions(prefix="at-", **options)
        )

    return write_and_read
