"""Recovering features from a hypervector."""

from .capacity import width_for
from .probe import Probe, Reading

__all__ = ["Probe", "Reading", "width_for"]
