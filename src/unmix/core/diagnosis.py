"""Whether to trust a fit: the `diagnosis_` of every estimator."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    """One test of a fit.

    Attributes
    ----------
    name : str
        What was tested.
    value : float
        The figure that the verdict rests on.
    ok : bool
        Whether the fit passed.
    message : str
        What was found and, on failure, what to do.
    """

    name: str
    value: float
    ok: bool
    message: str


@dataclass(frozen=True)
class Diagnosis:
    """All the tests of a fit.

    Attributes
    ----------
    checks : tuple of Check
    """

    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return all(check.ok for check in self.checks)

    def __str__(self) -> str:
        return "\n".join(
            f"{'ok  ' if check.ok else 'FAIL'} {check.name}: {check.message}"
            for check in self.checks
        )
