"""A fitted mixture as `unmix mixture` presents it: as a table, as JSON and row by row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unmix.cli import grid, results, terminal
from unmix.files import Selection
from unmix.files.wording import count
from unmix.mixture.estimator import GaussianMixture

# Probabilities are taken this many at a time, so that no n × k array exists.
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Summary:
    """A fitted model with its verdict on the fitted rows.

    Attributes
    ----------
    model : GaussianMixture
    columns : tuple of d str
    labels, probabilities : ndarray of shape (n,)
        Each row's likeliest component, and the probability of that component.
    log_likelihood, bic : float
        Of all rows together; the first in nats.
    """

    model: GaussianMixture
    columns: tuple[str, ...]
    labels: NDArray[np.intp]
    probabilities: NDArray[np.floating]
    log_likelihood: float
    bic: float

    @classmethod
    def of(cls, model: GaussianMixture, selection: Selection) -> Self:
        """Apply a model to the rows that it was fitted to."""
        X = selection.data
        labels, probabilities = np.empty(len(X), np.intp), np.empty(len(X), X.dtype)
        step = _BLOCK_CELLS // len(model.weights_)
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            posterior = model.predict_proba(X[block])
            labels[block], probabilities[block] = posterior.argmax(axis=1), posterior.max(axis=1)
        log_likelihood = float(model.score(X)) * len(X)
        return cls(
            model, selection.columns, labels, probabilities, log_likelihood, float(model.bic(X))
        )

    @property
    def sizes(self) -> list[int]:
        """The number of rows that each component is the likeliest source of."""
        return [int(size) for size in np.bincount(self.labels, minlength=len(self.model.weights_))]

    def per_row(self) -> dict[str, NDArray[Any]]:
        """Return the columns that `--output` adds."""
        return {"component": self.labels, "probability": self.probabilities}

    def fields(self) -> dict[str, Any]:
        """Return the fields that `--json` prints."""
        mixture = self.model.mixture_
        return {
            "covariance_type": self.model.covariance_type,
            "weights": mixture.weights.tolist(),
            "sizes": self.sizes,
            "means": mixture.means.tolist(),
            "covariances": mixture.covariances.tolist(),
            "log_likelihood": self.log_likelihood,
            "bic": self.bic,
            "converged": bool(self.model.converged_),
            "diagnosis": results.diagnosis_fields(self.model.diagnosis_),
        }

    def show(self) -> None:
        """Print the table of components, the log-likelihood and any failed check."""
        mixture = self.model.mixture_
        k = len(mixture.weights)
        spreads = np.sqrt(np.diagonal(mixture.covariances, axis1=1, axis2=2))
        by_column = [
            ["component", *map(str, range(k))],
            ["weight", *(f"{w:.3f}" if w >= 0.005 else f"{w:.2g}" for w in mixture.weights)],
            ["rows", *(f"{size:,}" for size in self.sizes)],
        ]
        for j, name in enumerate(self.columns):
            cells = grid.means_with_spreads(mixture.means[:, j].tolist(), spreads[:, j].tolist())
            by_column.append([name, *cells])

        terminal.show(
            f"{count(k, 'component')} with {self.model.covariance_type} covariance, fitted to "
            f"{count(len(self.labels), 'row')} and {count(len(self.columns), 'column')}"
        )
        terminal.show()
        for line in grid.lay_out(list(zip(*by_column, strict=True)), terminal.width()):
            terminal.show(line)
        terminal.show()
        terminal.show("Each column is given as mean (standard deviation).")
        terminal.show(f"Log-likelihood {self.log_likelihood:.2f}, BIC {self.bic:.2f}")
        results.show_failed_checks(self.model.diagnosis_)
