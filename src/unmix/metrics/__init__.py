"""Errors that ignore the order of components."""

from unmix.metrics.matching import MixtureError, label_error, match_rows, mixture_error

__all__ = ["MixtureError", "label_error", "match_rows", "mixture_error"]
