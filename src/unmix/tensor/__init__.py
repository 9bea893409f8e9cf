"""Decompositions of symmetric third-order tensors."""

from unmix.tensor.decomposition import Decomposition, decompose

__all__ = ["Decomposition", "decompose"]
