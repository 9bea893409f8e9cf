"""The parts of a result that every command gives: JSON, the diagnosis, the output file."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from unmix.cli.progress import working
from unmix.cli.terminal import note, show
from unmix.core.diagnosis import Diagnosis
from unmix.files import Selection, Table, write_table
from unmix.files.wording import count


def show_json(fields: Mapping[str, Any]) -> None:
    """Print one object of strict JSON, in ASCII."""
    print(json.dumps(fields, allow_nan=False))


def diagnosis_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    """Return a diagnosis in the types of JSON, which has no infinity."""
    checks = [
        asdict(check)
        | {"value": float(check.value) if math.isfinite(check.value) else None}
        | {"ok": bool(check.ok)}
        for check in diagnosis.checks
    ]
    return {"ok": diagnosis.ok, "checks": checks}


def show_failed_checks(diagnosis: Diagnosis) -> None:
    """Print each check that failed, with its advice."""
    for check in diagnosis.checks:
        if not check.ok:
            show(f"Failed check ({check.name}): {check.message}")


def write_rows(
    output: Path, table: Table, selection: Selection, results: Mapping[str, NDArray[Any]]
) -> None:
    """Write the input's rows with the results of those that were fitted, and say so."""
    with working(f"Writing {output}"):
        added = write_table(output, table, selection.kept, results)
    note(f"Wrote {count(len(table.places), 'row')} to {output}, adding {' and '.join(added)}.")
