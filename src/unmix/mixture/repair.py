"""Leave a poor optimum: split components that hide two groups, and merge those least missed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from unmix.core.rows import ArrayRows, Rows
from unmix.mixture.em import Fit, run_em
from unmix.mixture.floor import Floor, Model
from unmix.mixture.gaussians import Gaussians
from unmix.mixture.merges import Merge, apply_merges, disjoint, propose_merges, survey
from unmix.mixture.passes import summarise, tempered
from unmix.mixture.soundness import collapsed, merit
from unmix.mixture.splits import Split, propose_splits
from unmix.mixture.starts import groups

#: Fits whose merits differ by less, in nats a row, count as the same optimum.
SAME = 5e-5
_STAGE = "splitting and merging"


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

    def repair(self, fit: Fit) -> tuple[Fit, bool]:
        """Return the best fit that moves lead to, and whether it leaves no move worth trying."""
        for _ in range(10 + 2 * len(fit.gaussians.weights)):
            settled = True
            for start in self._moves(fit):
                settled = False
                if self.improves(moved := self.climb(start, fit), fit):
                    fit = moved
                    break
            else:
                return fit, settled
        return fit, False

    def _moves(self, fit: Fit) -> Iterator[Gaussians]:
        """Yield mixtures that may lie in a better basin than `fit`, most promising first."""
        gaussians, sample = fit.gaussians, self.evidence(fit.gaussians)
        k, d = gaussians.means.shape
        labels, overlaps = survey(sample, gaussians, self.rng)
        splits = propose_splits(sample, groups(labels, k), gaussians, self.model.family)
        merges = disjoint(self._merges(fit, overlaps))
        # About the most that a true Gaussian gains from being split, by chance.
        chance = (2 * d + 10) / sample.shape[0]
        pairs = zip(splits, merges, strict=False)
        paying = [split for split, merge in pairs if split.gain > max(merge.cost, chance)]
        if len(paying) > 1:
            yield self._move(gaussians, sample, paying)
        cheapest = merges[0].cost
        hopeful = [s for s in splits if s.gain > min(chance + cheapest / 20, cheapest / 3)]
        for split in hopeful[: self.patience]:
            yield self._move(gaussians, sample, [split])

    def _merges(self, fit: Fit, overlaps: np.ndarray) -> list[Merge]:
        n = self.rows.total_weight
        broken = [Merge(j, j, -np.inf) for j in np.flatnonzero(collapsed(fit, self.model, n))]
        return broken + propose_merges(fit.gaussians, overlaps, self.model, n)

    def _move(self, gaussians: Gaussians, sample: ArrayRows, splits: list[Split]) -> Gaussians:
        """Make the splits, let EM spread their effect, and merge back to as many components."""
        k = len(gaussians.weights)
        fit = run_em(self.rows, self.model, self._grow(gaussians, sample, splits), 1e-3, 5, _STAGE)
        merges = self._merges(fit, survey(sample, fit.gaussians, self.rng)[1])
        if len(splits) == 1:  # Undoing the only split would test nothing.
            twins = {splits[0].component, k}
            others = [m for m in merges if not {m.first, m.second} <= twins]
            merges = others or merges
        return apply_merges(fit.gaussians, disjoint(merges)[: len(splits)], self.model)

    def _grow(self, gaussians: Gaussians, sample: ArrayRows, splits: list[Split]) -> Gaussians:
        """Return the mixture with each split's second part appended."""
        family, counts = self.model.family, sample.counts()
        k, d = gaussians.means.shape
        parents = np.r_[:k, [split.component for split in splits]]
        weights, means = gaussians.weights[parents], gaussians.means[parents]
        scatter = gaussians.each(gaussians.covariances)[parents]
        for child, split in enumerate(splits, k):
            X, own, pair = sample.X[split.rows], counts[split.rows], [split.component, child]
            sides = (split.shares + 1e-30, 1 - split.shares + 1e-30)
            parts = summarise([(X, own * side) for side in sides], family.dense)
            weights[pair] *= parts.weights / own.sum()
            parts = parts._replace(weights=np.sum(sides, axis=1))
            _, means[pair], scatter[pair] = tempered(parts, family.least_rows(d) - 1)
        return Floor(self.model).lift(weights, means, family.constrain(weights, scatter))
