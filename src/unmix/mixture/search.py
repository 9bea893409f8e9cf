"""The default fit: race starts on a sample, repair the best, and finish on all the rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import distinct_rows
from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit, run_em
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import FAMILIES, Gaussians
from unmix.mixture.passes import FLOAT64, Evaluator, arithmetic, per_row
from unmix.mixture.repair import Repairer
from unmix.mixture.starts import Starts, from_labels

_SAMPLE_BYTES = 10 << 20
_STRAYS = 1000  # The worst-explained rows, which are looked at whatever the sample holds.


def search(
    rows: Rows, model: Model, k: int, extra_starts: int, rng: np.random.Generator
) -> Gaussians:
    """Return a mixture of k components close to the best optimum that can be found.

    `extra_starts` random starts join those that the search would try by itself.
    """
    model = replace(model, floored=True)
    sample = _draw(rows, model, k, rng)
    n, d = sample.total_weight, rows.shape[1]
    if k == 1:
        return from_labels(sample, model, np.zeros(sample.shape[0], np.int64), 1)
    family = model.family
    if family.dense and n < 1.5 * (d + k if family.shared else k * (d + 1)):
        # Some covariance must be singular, so likelihoods could not rank the candidates.
        simple = search(rows, replace(model, family=FAMILIES["diag"]), k, extra_starts, rng)
        return from_labels(sample, model, per_row(sample, simple, "labels"), k)
    best = _race(sample, model, k, extra_starts, rng)
    if sample.shape[0] < _sample_size(model, k, d) or sample.shape[0] == rows.shape[0]:
        return best.gaussians
    size = max(min(4 * sample.shape[0], _SAMPLE_BYTES // (8 * d)), sample.shape[0])
    del sample
    repairer = Repairer(rows, model, lambda fitted: _evidence(rows, fitted, size, rng), 2, rng)
    fit = run_em(rows, model, best.gaussians, 1e-5, 30, "fitting all rows")
    return repairer.repair(fit)[0].gaussians


def _sample_size(model: Model, k: int, d: int) -> int:
    own = 2 * model.family.least_rows(d) * k
    return max(min(4000 + 200 * k + 4 * own, _SAMPLE_BYTES // (8 * d)), own + 20 * k, 2 * d)


def _draw(rows: Rows, model: Model, k: int, rng: np.random.Generator) -> ArrayRows:
    """Draw the sample for the race, with at least k distinct rows."""
    size = _sample_size(model, k, rows.shape[1])
    # A sample that left out only a few rows would save nothing.
    sample = rows.sample(size if rows.shape[0] > 1.5 * size else rows.shape[0], rng)
    if len(distinct_rows(sample, k)) < k:
        extra = distinct_rows(rows, k)
        sample = ArrayRows(np.vstack([sample.X, extra]), np.append(sample.counts(), np.ones(k)))
    return sample


def _race(
    sample: ArrayRows, model: Model, k: int, extra_starts: int, rng: np.random.Generator
) -> Fit:
    """Return the best fit to the sample. Rounds of starts go on while the result is in doubt."""
    starts = Starts(sample, model, k, rng)
    work = sample.shape[0] * k * (sample.shape[1] + 8) ** (2 if model.family.dense else 1)
    patience = 4 if work < 3e6 else 3 if work < 3e7 else 2
    repairer = Repairer(sample, model, lambda _: sample, patience, rng)

    def heat(partitions: Iterable[Array]) -> Fit | None:
        best = None
        for labels in partitions:
            fit = repairer.climb(from_labels(sample, model, labels, k), best)
            best = fit if best is None or repairer.improves(fit, best) else best
        return best

    winner = heat(starts.first())
    assert winner is not None
    best, settled = repairer.repair(winner)
    failures = 0
    while not settled and failures < patience - 1:
        labels = per_row(sample, best.gaussians, "labels")
        winner = heat(
            [*(starts.informed(labels) if not failures else ()), *starts.further(patience)]
        )
        assert winner is not None
        failures += 1
        if repairer.improves(winner, best) or repairer.improves(best, winner):
            winner, calm = repairer.repair(winner)
            if repairer.improves(winner, best):
                best, settled, failures = winner, calm, 0
    if winner := heat(starts.further(extra_starts)):
        winner = repairer.repair(winner)[0]
        best = winner if repairer.improves(winner, best) else best
    return best


def _evidence(rows: Rows, gaussians: Gaussians, size: int, rng: np.random.Generator) -> ArrayRows:
    """Return a weighted sample that holds every one of the rows that the mixture explains worst."""
    sample = rows.sample(size, rng)
    if sample.shape[0] == rows.shape[0]:
        return sample
    evaluator = Evaluator(gaussians, arithmetic(gaussians, rows.dtype))

    def worst(density: Array, X: Array, weights: Array) -> tuple[Array, Array, Array]:
        chosen = np.sort(np.argpartition(density, min(_STRAYS, len(density)) - 1)[:_STRAYS])
        return density[chosen], X[chosen], weights[chosen]

    def block(X: Array, weights: Array | None) -> tuple[Array, Array, Array]:
        density = np.empty(len(X), evaluator.dtype)
        evaluator.fill("log_density", X, density)
        weights = np.ones(len(X)) if weights is None else weights
        return worst(np.where(weights > 0, density, np.inf), X, weights)

    density, X, weights = rows.reduce(
        block, evaluator.cost, lambda a, b: worst(*map(np.concatenate, zip(a, b, strict=True)))
    )
    usual = per_row(sample, gaussians, "log_density") > density.max()
    counts = sample.counts()[usual] * rows.total_weight / sample.total_weight
    return ArrayRows(np.vstack([sample.X[usual], X], dtype=FLOAT64), np.append(counts, weights))
