import pytest

from unmix.files import read_table


@pytest.fixture
def table_of(tmp_path):
    """Save text as a file and read it."""

    def read(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return read_table(path)

    return read
