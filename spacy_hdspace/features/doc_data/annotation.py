"""Reading token annotation as arrays, and fingerprinting it to detect modified Docs."""

import zlib
from collections.abc import Sequence

import numpy as np
from spacy.attrs import IDS
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span

# The token attributes that a family can depend on, besides ORTH and SPACY.
ANNOTATIONS = ("TAG", "POS", "MORPH", "LEMMA", "DEP", "HEAD", "SENT_START", "ENT_IOB", "ENT_TYPE")

_MORPH = IDS["MORPH"]
_EMPTY_MORPH = get_string_id("_")


def read_annotation(tokens: Doc | Span, attrs: Sequence[int]) -> np.ndarray:
    """Read token attributes, in time proportional to the number of tokens.

    tokens (Doc | Span): The tokens to read.
    attrs (Sequence[int]): Attribute ids from `spacy.attrs`.
    RETURNS (np.ndarray): uint64 values of shape (token_count, len(attrs)). For a Doc and a
        single attribute, spaCy returns the shape (token_count,).
    """
    array = tokens.to_array(attrs)  # type: ignore[arg-type, union-attr]
    if _MORPH in attrs:
        # JSON and some components turn an empty analysis into an unset one.
        morphs = array[:, attrs.index(_MORPH)]
        morphs[morphs == _EMPTY_MORPH] = 0
    return array


def compute_fingerprint(annotation: np.ndarray, context: str | None) -> int:
    """Compute the CRC-32 of a Doc's annotation array and its serialized context."""
    return zlib.crc32(annotation.data, zlib.crc32(context.encode()) if context else 0)
