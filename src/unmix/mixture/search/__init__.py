"""The default fit: race starts on a sample, repair the best, and finish on all the rows."""

from unmix.mixture.search.stages import best_fit

__all__ = ["best_fit"]
