"""Gaussian mixtures: the estimator, and methods that work from moments alone."""

from unmix.mixture.estimator import GaussianMixture
from unmix.mixture.gaussians import Mixture
from unmix.mixture.spherical_moments import hsu_kakade

__all__ = ["GaussianMixture", "Mixture", "hsu_kakade"]
