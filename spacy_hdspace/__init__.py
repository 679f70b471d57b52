"""Hyperdimensional text classification for spaCy.

Pipelines need no import of this package: `nlp.add_pipe("hdspace")` finds it.
"""

# spaCy imports this module for every pipeline, so nothing here may import Numba or SciPy.
from .features.registry import Feature, families
from .pipeline import factories as _factories  # noqa: F401  Registers the extensions.
from .pipeline.export import save
lazy from .tuning import tune_pipeline

__all__ = ["Feature", "families", "save", "tune_pipeline"]
