"""Paraphrase detection: a trainable classifier of text pairs."""

from .classifier import ParaphraseClassifier

__all__ = ["ParaphraseClassifier"]
