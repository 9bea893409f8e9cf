import re
from types import SimpleNamespace

import pytest

from unmix.cli import main


@pytest.fixture
def run(capsys, monkeypatch):
    """Run the command in this process, on a terminal 80 columns wide."""
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # Progress lines depend on the speed of the machine.
        return SimpleNamespace(status=status, out=out, err=re.sub(r"(?m)^\[\d+ s\].*\n", "", err))

    return run


@pytest.fixture
def penguins(pytestconfig):
    return pytestconfig.rootpath / "examples" / "penguins.csv"
