"""The default fit: race starts on a sample, repair the best, and finish on all the rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from unmix.core.arrays import Array
from unmix.core.columns import distinct_rows
from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit, step_effort
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import FAMILIES, Gaussians
from unmix.mixture.passes import FLOAT64, Evaluator, arithmetic, per_row
from unmix.mixture.repair import Repairer, Verdict
from unmix.mixture.starts import Starts, from_labels

_SAMPLE_BYTES = 10 << 20
_ROUNDS = 4  # Of further starts that may fail in a row.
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
    whole = size == rows.shape[0]
    judge = Repairer(sample, _always(sample), model, k, rng, thorough=whole)
    best, verdict = _race(judge, sample, k, None, extra_starts)
    if whole:
        return best.gaussians
    del judge, sample
    room = max(_SAMPLE_BYTES // (8 * d), size)
    if verdict is Verdict.DOUBTFUL:  # The sample could not decide: race again on more rows.
        whole = rows.shape[0] <= 8 * size
        arena = rows if whole else rows.sample(max(min(6 * size, 2 * room), 2 * size), rng)
        evidence = partial(_evidence, arena, 2 * room, rng)
        judge = Repairer(arena, evidence, model, k, rng, thorough=True)
        best, _ = _race(judge, arena.sample(room, rng), k, best.gaussians, 0)
        if whole:
            return best.gaussians
        del judge, arena, evidence
    judge = Repairer(
        rows, partial(_evidence, rows, min(4 * size, room), rng), model, k, rng, thorough=False
    )
    return judge.repair(judge.climb(best.gaussians), tries=2)[0].gaussians


def _always(sample: ArrayRows) -> Callable[[Gaussians], ArrayRows]:
    return lambda _: sample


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
    judge: Repairer, sample: ArrayRows, k: int, holder: Gaussians | None, extra_starts: int
) -> tuple[Fit, Verdict]:
    """Return the best fit to the judge's rows, from `holder` and from starts on `sample`.

    Rounds of starts go on until the fit is settled or they stop helping.
    """
    starts = Starts(sample, judge.model, k, judge.rng)

    def heat(partitions: Iterable[Array], best: Fit | None = None, thrifty: bool = False) -> Fit:
        for labels in partitions:
            fit = judge.climb(from_labels(sample, judge.model, labels, k), best)
            best = fit if best is None or judge.improves(fit, best) else best
            if thrifty and not judge.eager:
                break
        assert best is not None
        return best

    def challenge(winner: Fit) -> bool:
        nonlocal best, verdict
        if judge.improves(winner, best) or (judge.eager and judge.improves(best, winner)):
            winner, said = judge.repair(winner)
            if judge.improves(winner, best):
                best, verdict = winner, said
                return True
        return False

    # On few rows a poor fit can pass every test, and there the stretched starts cost little.
    cheap = step_effort(judge.rows, judge.model, k) < 1e-3
    best = heat(
        chain(starts.first(), starts.stretched() if cheap else ()), holder and judge.climb(holder)
    )
    judge.spent = 0.0  # The first round is no long shot.
    best, verdict = judge.repair(best)
    if verdict is not Verdict.SETTLED and not cheap:
        challenge(heat(starts.stretched(), best))
    failures = 0
    while verdict is not Verdict.SETTLED and failures < _ROUNDS and judge.eager:
        informed = () if failures else starts.informed(per_row(sample, best.gaussians, "labels"))
        won = challenge(heat(chain(informed, starts.further(4)), thrifty=True))
        failures = 0 if won else failures + 1
    if extra_starts:
        challenge(heat(starts.further(extra_starts)))
    return best, verdict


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
