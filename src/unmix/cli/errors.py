"""How a command ends: an exit status and at most one message."""

import os
import sys
from collections.abc import Callable

from cyclopts import CycloptsError

from unmix.cli.terminal import note

BAD_INPUT = 2
# What a shell reports for a program killed by SIGINT and by SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


def exit_status(run: Callable[[], object]) -> int:
    """Run a command. The library reports bad input as ValueError, which needs no traceback."""
    try:
        run()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes both streams again on exit, and would complain.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return PIPE_CLOSED
    except CycloptsError as error:
        command = " ".join(["unmix", *(error.command_chain or ())])
        return _fail(f"{error} See '{command} --help'.")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        return _fail("there is not enough memory. Use fewer rows, columns or components.")
    except ValueError as error:
        return _fail(str(error))
    return 0


def _fail(message: str) -> int:
    note(f"Error: {' '.join(message.splitlines())}")
    return BAD_INPUT
