"""The default fit: race starts on a sample, repair the best, and finish on all the rows."""

from collections.abc import Callable
from dataclasses import astuple, replace
from functools import partial

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import distinct_rows
from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import FAMILIES, Gaussians
from unmix.mixture.passes import FLOAT64, Evaluator, arithmetic, per_row
from unmix.mixture.race import Race
from unmix.mixture.repair import Repairer, Verdict
from unmix.mixture.soundness import dithered
from unmix.mixture.starts import from_labels

_SAMPLE_BYTES = 10 << 20
_STRAYS = 1000  # The worst-explained rows, which are looked at whatever the sample holds.


def best_fit(
    rows: Rows,
    model: Model,
    k: int,
    extra_starts: int,
    rng: np.random.Generator,
    finish: Callable[[Gaussians, Model], Fit],
) -> Fit:
    """Search for the best mixture of k components, and take it to its optimum with `finish`.

    `extra_starts` random starts join those that the search would try by itself.
    """
    cushioned = replace(model, floored=True, cushioned=True)
    start, verdict = _search(rows, cushioned, k, extra_starts, rng)
    fit, (_, variance, step) = finish(start, model), astuple(model.columns)
    if verdict is Verdict.DOUBTFUL and (variance < 0.7 * step**2).any():
        # Nothing else called for k components, so a column of two or three levels may.
        bare, _ = _search(rows, replace(cushioned, cushioned=False), k, 0, rng)
        levels = finish(bare, model)
        luck = model.family.n_parameters(2, len(step)) / rows.total_weight
        if levels.pinned.all() and dithered(levels, model) > dithered(fit, model) - luck:
            return levels
    if model.floored and fit.pinned.any() and step.any():
        # Without its cushion, a spare component slides onto one level of a rounded column.
        fit = max(fit, finish(start, cushioned), key=lambda each: dithered(each, model))
    return fit


def _search(
    rows: Rows, model: Model, k: int, extra_starts: int, rng: np.random.Generator
) -> tuple[Gaussians, Verdict]:
    """Return a mixture close to the best optimum that can be found, and the verdict on it."""
    size = _sample_size(model, k, rows.shape[1])
    whole = rows.shape[0] <= 1.5 * size  # Leaving out only a few rows would save nothing.
    sample = _draw(rows, rows.shape[0] if whole else size, k, rng)
    n, d = sample.total_weight, rows.shape[1]
    if k == 1:
        return from_labels(sample, model, np.zeros(sample.shape[0], np.int64), 1), Verdict.SETTLED
    if len(distinct_rows(rows, k + 1)) == k:
        return from_labels(
            sample, model, np.unique(sample.X, axis=0, return_inverse=True)[1], k
        ), Verdict.SETTLED
    family = model.family
    if family.dense and n < 1.5 * (d + k if family.shared else k * (d + 1)):
        # Some covariance must be singular, so likelihoods could not rank the candidates.
        simple, verdict = _search(
            rows, replace(model, family=FAMILIES["diag"]), k, extra_starts, rng
        )
        return from_labels(sample, model, per_row(sample, simple, "labels"), k), verdict
    whole = whole or sample.shape[0] < size  # The rest may have no weight.
    if whole and sample.X.size <= 100_000:
        sample = _canonical(sample)
    judge = Repairer(sample, _always(sample), model, k, rng, thorough=whole)
    best, verdict = Race(judge, sample, k).run(None, extra_starts)
    if whole:
        return best.gaussians, verdict
    sound, _ = judge.merit(best)
    del judge, sample
    room = max(_SAMPLE_BYTES // (8 * d), size)
    if verdict is Verdict.DOUBTFUL:  # The sample could not decide: race again on more rows.
        whole = rows.shape[0] <= 8 * size
        arena = rows if whole else rows.sample(max(min(6 * size, 2 * room), 2 * size), rng)
        evidence = partial(_evidence, arena, 2 * room, rng)
        judge = Repairer(arena, evidence, model, k, rng, thorough=True)
        holder = best.gaussians if sound else None
        best, verdict = Race(judge, arena.sample(room, rng), k).run(holder, 0)
        if whole:
            return best.gaussians, verdict
        del judge, arena, evidence
    judge = Repairer(
        rows, partial(_evidence, rows, min(4 * size, room), rng), model, k, rng, thorough=False
    )
    best, verdict = judge.repair(judge.climb(best.gaussians), tries=2)
    return best.gaussians, verdict


def _always(sample: ArrayRows) -> Callable[[Gaussians], ArrayRows]:
    return lambda _: sample


def _sample_size(model: Model, k: int, d: int) -> int:
    own = 2 * model.family.least_rows(d) * k
    return max(min(4000 + 200 * k + 4 * own, _SAMPLE_BYTES // (8 * d)), own + 20 * k, 2 * d)


def _canonical(sample: ArrayRows) -> ArrayRows:
    """Sort the rows and pool repeats, so that neither order nor repetition sways the search."""
    X, inverse = np.unique(sample.X, axis=0, return_inverse=True)
    return ArrayRows(X, np.bincount(inverse, sample.counts()))


def _draw(rows: Rows, size: int, k: int, rng: np.random.Generator) -> ArrayRows:
    """Draw the sample for the race, with at least k distinct rows."""
    sample = rows.sample(size, rng)
    if len(distinct_rows(sample, k)) < k:
        extra = distinct_rows(rows, k)
        sample = ArrayRows(np.vstack([sample.X, extra]), np.append(sample.counts(), np.ones(k)))
    return sample


def _evidence(rows: Rows, size: int, rng: np.random.Generator, gaussians: Gaussians) -> ArrayRows:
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
