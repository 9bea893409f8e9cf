import io
import sys
import threading
import warnings

import pytest

from unmix.cli import progress
from unmix.core.progress import report


class Stderr(io.StringIO):
    """Signals once it has been shown an iteration."""

    def __init__(self, terminal):
        super().__init__()
        self.isatty = lambda: terminal
        self.shown = threading.Event()

    def write(self, text):
        if "iteration" in text:
            self.shown.set()
        return super().write(text)


@pytest.mark.parametrize("terminal", [False, True])
def test_slow_work_shows_its_stage(monkeypatch, terminal):
    stderr = Stderr(terminal)
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0.01)
    with progress.working("Fitting"):
        report("refining", 7, -1.5)
        assert stderr.shown.wait(30)
    assert "Fitting: refining, iteration 7" in stderr.getvalue()
    assert ("\x1b[2K" in stderr.getvalue()) == terminal  # The live line is erased.


def test_quick_work_shows_only_its_warnings(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 600)
    with progress.working("Fitting"):
        report("refining", 7, -1.5)
        for _ in range(2):
            warnings.warn("No convergence.", stacklevel=1)
    assert capsys.readouterr() == ("", "Warning: No convergence.\n")
