"""Leave a poor optimum: split components that hide two groups, and merge those least missed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from unmix.core.arrays import Array
from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit, run_em
from unmix.mixture.floor import Model
from unmix.mixture.gaussians import Gaussians
from unmix.mixture.merges import Merge, apply_merges, chance, disjoint, propose_merges, survey
from unmix.mixture.soundness import collapsed, merit
from unmix.mixture.splits import Split, Splitter, apply_splits

#: Fits whose merits differ by less, in nats a row, count as the same optimum.
SAME = 5e-5
_STAGE = "splitting and merging"


class Verdict(Enum):
    """What the moments say of a fit."""

    #: Every component is needed, and none hides two groups.
    SETTLED = auto()
    #: Every component is needed, but some are not Gaussian, as on most real data.
    IMPERFECT = auto()
    #: Some component could be owed to chance, so a real one may be missing.
    DOUBTFUL = auto()


@dataclass(frozen=True)
class Repairer:
    """Improves fits to one set of rows.

    Attributes
    ----------
    rows : Rows
        What EM runs on, and so what decides whether a move is kept.
    model : Model
    evidence : callable
        Returns, for a mixture, the rows in memory from which moves are proposed.
    patience : int
        How many moves in a row may fail.
    rng : numpy.random.Generator
    """

    rows: Rows
    model: Model
    evidence: Callable[[Gaussians], ArrayRows]
    patience: int
    rng: np.random.Generator

    def merit(self, fit: Fit) -> tuple[bool, float]:
        """Rank a fit; see `soundness.merit`."""
        return merit(fit, self.model, self.rows.total_weight)

    def improves(self, new: Fit, old: Fit) -> bool:
        """Say whether `new` is a better optimum than `old`."""
        sound, earned = self.merit(old)
        return self.merit(new) > (sound, earned + SAME)

    def climb(self, start: Gaussians, rival: Fit | None = None) -> Fit:
        """Run EM roughly, and on to a tolerance that can rank fits unless `rival` is far ahead."""
        fit = run_em(self.rows, self.model, start, 1e-3, 15, _STAGE)
        if fit.outcome.remaining < SAME / 5:
            return fit
        if rival is not None:
            sound, earned = self.merit(fit)
            if (sound, earned + max(0.01, 3 * fit.outcome.remaining)) < self.merit(rival):
                return fit
        return run_em(self.rows, self.model, fit.gaussians, SAME / 5, 100, _STAGE)

    def repair(self, fit: Fit) -> tuple[Fit, Verdict]:
        """Return the best fit that moves lead to, and what is left to be said of it."""
        for _ in range(10 + 2 * len(fit.gaussians.weights)):
            moves = _Moves(self, fit)
            better = (new for start in moves if self.improves(new := self.climb(start, fit), fit))
            if (found := next(better, None)) is None:
                break
            fit = found
        return fit, moves.verdict

    def merges(self, fit: Fit, overlaps: Array) -> list[Merge]:
        """Return the ways to lose a component, beginning with those that have collapsed."""
        n = self.rows.total_weight
        broken = np.flatnonzero(collapsed(fit, self.model, n))
        drops = [Merge(j, j, -np.inf, True) for j in broken]
        return drops + propose_merges(fit.gaussians, overlaps, self.model, n)


class _Moves:
    """Mixtures that may lie in a better basin than one fit's, most promising first."""

    def __init__(self, repairer: Repairer, fit: Fit) -> None:
        self.repairer, self.gaussians = repairer, fit.gaussians
        self.sample = repairer.evidence(fit.gaussians)
        labels, overlaps = survey(self.sample, fit.gaussians, repairer.rng)
        self.splitter = Splitter(self.sample, labels, fit.gaussians, repairer.model)
        self.splits = self.splitter.quick()
        merges = repairer.merges(fit, overlaps)
        self.costs = [merge.cost for merge in disjoint(merges)]
        self.chance = chance(self.sample.shape[1], self.sample.shape[0])
        # Estimates are rough, and EM can shift many components, so modest gains count too.
        self.bar = min(self.chance + self.costs[0] / 20, self.costs[0] / 3)
        if any(merge.doubtful for merge in merges):
            self.verdict = Verdict.DOUBTFUL
        elif self.splits and self.splits[0].gain > self.bar:
            self.verdict = Verdict.IMPERFECT
        else:
            self.verdict = Verdict.SETTLED

    def __iter__(self) -> Iterator[Gaussians]:
        if self.verdict is Verdict.IMPERFECT:
            yield from self._from([s for s in self.splits if s.gain > self.bar], 0)
        elif self.verdict is Verdict.DOUBTFUL:
            yield from self._from([s for s in self.splits if s.gain > self.chance], 1)
            yield from self._from(self.splitter.thorough(self.splits, self.repairer.rng), 0)

    def _from(self, splits: list[Split], most: int) -> Iterator[Gaussians]:
        pairs = zip(splits, self.costs, strict=False)
        paying = [split for split, cost in pairs if split.gain > max(cost, self.chance)]
        if len(paying) > 1:
            yield self._move(paying)
        for split in splits[: most or self.repairer.patience]:
            yield self._move([split])

    def _move(self, splits: list[Split]) -> Gaussians:
        """Make the splits, let EM spread their effect, and merge back to as many components."""
        repairer, model = self.repairer, self.repairer.model
        grown = apply_splits(self.gaussians, splits, model)
        fit = run_em(repairer.rows, model, grown, 1e-3, 5, _STAGE)
        merges = repairer.merges(fit, survey(self.sample, fit.gaussians, repairer.rng)[1])
        if len(splits) == 1:  # Undoing the only split would test nothing.
            twins = {splits[0].component, len(self.gaussians.weights)}
            merges = [merge for merge in merges if not {merge.first, merge.second} <= twins]
        return apply_merges(fit.gaussians, disjoint(merges)[: len(splits)], model)
