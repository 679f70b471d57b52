"""Comparing encoded texts: directly, or as narrow dense vectors for a vector store."""

from collections.abc import Iterable, Iterator
from itertools import batched

import numpy as np
from spacy.tokens import Doc, Span

from ..features.doc_data.encoding import encode_docs
from ..features.doc_data.similarity import compute_similarity
from ..vsa.ragged import SparseVectors
from ..vsa.space import Space
from .projection import project_batches

_BATCH_SIZE = 500


def similarity(a: Doc | Span, b: Doc | Span, encoder: str | None = None) -> float:
    """Compute the cosine of two hypervectors, in time independent of the width.

    a (Doc | Span): An encoded Doc, or a span of one.
    b (Doc | Span): Another, encoded with the same settings.
    encoder (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (float): The cosine, or 0 if either text has no features.
    RAISES (TypeError): If `a` or `b` is neither a Doc nor a Span.
    RAISES (ValueError): If a text is not encoded, or the two were encoded with different settings.
    """
    return compute_similarity(a, b, encoder)


def export(items: Iterable[Doc | Span], width: int, encoder: str | None = None) -> np.ndarray:
    """Project hypervectors to dense unit vectors, with a cosine error of about 1 / sqrt(width).

    items (Iterable[Doc | Span]): Docs or spans that were encoded with the same settings.
    width (int): The number of dimensions, from 16 to 65536.
    encoder (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (np.ndarray): A float32 array with one row per item.
    RAISES (TypeError): If `items` is a single text, or an item is neither a Doc nor a Span.
    RAISES (ValueError): If `width` is out of range, an item is not encoded, the items' settings
        differ, or the result would exceed 4 GiB.
    """
    if isinstance(items, Doc | Span):
        raise TypeError(f"items must be iterable over texts, got {items!r:.60}. Put it in a list.")
    return project_batches(_iter_vector_batches(items, encoder), width)


def _iter_vector_batches(
    items: Iterable[Doc | Span], encoder_name: str | None
) -> Iterator[tuple[Space, SparseVectors]]:
    space = None
    for batch in batched(items, _BATCH_SIZE, strict=False):
        encoded = encode_docs(batch, encoder_name=encoder_name, expected_space=space)
        space = encoded.space
        yield space, encoded.vectors
