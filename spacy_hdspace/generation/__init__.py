"""A log-bilinear language model, and text generation conditioned on a source text."""

from .decoding import Hypothesis
from .generator import ConditionalGenerator
from .language_model import LanguageModel
from .training import EpochResult

__all__ = ["ConditionalGenerator", "EpochResult", "Hypothesis", "LanguageModel"]
