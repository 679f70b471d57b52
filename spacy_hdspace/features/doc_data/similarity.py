"""The cosine similarity of two encoded texts."""

import numpy as np
from spacy.tokens import Doc, Span

from .encoding import encode_docs


def compute_similarity(
    first: Doc | Span, second: Doc | Span, encoder_name: str | None = None
) -> float:
    """Compute the cosine of two hypervectors, in time independent of the width.

    first (Doc | Span): An encoded Doc, or a span of one.
    second (Doc | Span): Another, encoded in the same space.
    encoder_name (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (float): The cosine in [-1, 1], or 0 if either item has no features.
    RAISES (TypeError): If an item is neither a Doc nor a Span.
    RAISES (ValueError): If a record is missing or stale, or the spaces differ.
    """
    vectors = encode_docs([first, second], encoder_name=encoder_name).vectors
    first_entries = vectors.get_row(0)
    second_entries = vectors.get_row(1)
    _, first_indices, second_indices = np.intersect1d(
        first_entries["coordinate"],
        second_entries["coordinate"],
        assume_unique=True,
        return_indices=True,
    )
    first_values = first_entries["value"][first_indices].astype(float)
    return float(np.clip(first_values @ second_entries["value"][second_indices], -1, 1))
