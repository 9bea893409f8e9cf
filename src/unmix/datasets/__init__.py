"""Planted problems, whose truth is known."""

from unmix.datasets.mixtures import PlantedMixture, make_mixture, make_pancakes

__all__ = ["PlantedMixture", "make_mixture", "make_pancakes"]
