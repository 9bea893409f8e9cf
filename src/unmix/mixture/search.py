"""The default fit: race starts on a sample, repair the best, and finish on all the rows."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import distinct_rows
from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit, run_em
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import FAMILIES, Gaussians
from unmix.mixture.passes import FLOAT64, Evaluator, arithmetic, per_row
from unmix.mixture.repair import Repairer, Verdict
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
    size = sample.shape[0]
    judge = _judge(sample, sample, model, k, rng)
    best, verdict = _race(judge, sample, k, None, extra_starts, last=size == rows.shape[0])
    if size == rows.shape[0]:
        return best.gaussians
    del judge, sample
    room = max(_SAMPLE_BYTES // (8 * d), size)
    if verdict is Verdict.DOUBTFUL:  # The sample could not decide: race again on more rows.
        whole = rows.shape[0] <= 8 * size
        arena = rows if whole else rows.sample(max(min(6 * size, 2 * room), 2 * size), rng)
        judge = _judge(arena, 2 * room, model, k, rng)
        best, _ = _race(judge, arena.sample(room, rng), k, best.gaussians, 0, last=True)
        if whole:
            return best.gaussians
        del judge, arena
    judge = replace(_judge(rows, min(4 * size, room), model, k, rng), patience=2)
    fit = run_em(rows, model, best.gaussians, 1e-5, 30, "fitting all rows")
    return judge.repair(fit)[0].gaussians


def _judge(
    rows: Rows, evidence: ArrayRows | int, model: Model, k: int, rng: np.random.Generator
) -> Repairer:
    """Return a repairer for these rows, whose patience is greater the less a pass costs."""
    n, d = rows.shape
    work = n * k * (d + 8) ** (2 if model.family.dense else 1)
    patience = 4 if work < 3e7 else 3 if work < 3e8 else 2
    if isinstance(evidence, ArrayRows):
        return Repairer(rows, model, lambda _: evidence, patience, rng)
    return Repairer(
        rows, model, lambda fitted: _evidence(rows, fitted, evidence, rng), patience, rng
    )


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
    judge: Repairer,
    sample: ArrayRows,
    k: int,
    holder: Gaussians | None,
    extra_starts: int,
    last: bool,
) -> tuple[Fit, Verdict]:
    """Return the best fit to the judge's rows, from `holder` and from starts on `sample`.

    Rounds of starts go on until the fit is settled or they stop helping. If this is not the
    `last` race, doubts are left to the next.
    """
    starts = Starts(sample, judge.model, k, judge.rng)

    def heat(partitions: Iterable[Array], best: Fit | None = None) -> Fit:
        for labels in partitions:
            fit = judge.climb(from_labels(sample, judge.model, labels, k), best)
            best = fit if best is None or judge.improves(fit, best) else best
        assert best is not None
        return best

    best, verdict = judge.repair(heat(starts.first(), holder and judge.climb(holder)))
    failures = 0
    while verdict is not Verdict.SETTLED and failures < judge.patience - 1:
        if verdict is Verdict.DOUBTFUL and not last:
            break
        labels = per_row(sample, best.gaussians, "labels")
        informed = () if failures else starts.informed(labels)
        winner = heat(chain(informed, starts.further(judge.patience)))
        failures += 1
        if judge.improves(winner, best) or judge.improves(best, winner):
            winner, said = judge.repair(winner)
            if judge.improves(winner, best):
                best, verdict, failures = winner, said, 0
    if extra_starts:
        winner, said = judge.repair(heat(starts.further(extra_starts)))
        if judge.improves(winner, best):
            best, verdict = winner, said
    return best, verdict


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
