"""Write a file completely or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from unmix.files.table import FileError


def check_target(target: Path, source: Path) -> None:
    """Raise FileError unless `target` can be written without harm to `source`."""
    if target.exists():
        if source.exists() and target.samefile(source):
            raise FileError(f"{target} is the input file. Choose another name for the output.")
        if not target.is_file():
            kind = "a folder" if target.is_dir() else "a pipe or a device"
            raise FileError(f"cannot write {target}: it is {kind}. Give the name of a file.")
        if not os.access(target, os.W_OK):
            raise FileError(f"cannot write {target}: it is read-only.")
    with _draft(target):
        pass


@contextmanager
def replacing(target: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file that takes the place of `target` if the block ends without error."""
    with _draft(target) as (draft, destination):
        with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(destination, draft)
        draft.replace(destination)


@contextmanager
def _draft(target: Path) -> Iterator[tuple[Path, Path]]:
    """Yield a new empty file, and the file beside it that `target` names or links to."""
    destination = Path(os.path.realpath(target))
    # Not tempfile, whose files only their owner may read.
    draft = destination.with_name(f".unmix-{secrets.token_hex(8)}.tmp")
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft, destination
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror if destination.parent.is_dir() else "its folder does not exist"
        raise FileError(f"cannot write {target}: {cause}.") from error
