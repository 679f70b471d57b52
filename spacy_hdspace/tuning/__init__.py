"""Choosing family weights and classifier settings by cross-validation."""

from .report import TuningReport
from .tune import tune_pipeline as tune_pipeline  # Documented as `spacy_hdspace.tune_pipeline`.

__all__ = ["TuningReport"]
