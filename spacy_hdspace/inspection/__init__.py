"""Explanations, evaluation and audits of a trained classifier."""
