"""The arguments that commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token
from cyclopts.validators import Number


def _whole_number(_: type, tokens: Sequence[Token]) -> int:
    """Convert strictly: cyclopts would round 2.5."""
    try:
        return int(tokens[0].value)
    except ValueError:
        raise ValueError("Must be a whole number.") from None


File = Annotated[Path, Parameter(help="A CSV file with any delimiter, or a .npy file.")]
Components = Annotated[
    int,
    Parameter(
        name="-k",
        help="The number of components.",
        converter=_whole_number,
        validator=Number(gte=1),
    ),
]
Columns = Annotated[
    tuple[str, ...],
    Parameter(
        help="The columns to fit: names or positions from 1, separated by commas. "
        "By default, those that hold measurements.",
        show_default=False,
        json_list=False,
    ),
]
Output = Annotated[
    Path | None, Parameter(help="Write every input row and its result to this CSV file.")
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.", show_default=False)]
Seed = Annotated[
    int,
    Parameter(
        help="The seed of all random choices.",
        converter=_whole_number,
        validator=Number(gte=0, lt=2**32),
    ),
]
