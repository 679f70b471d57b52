"""The normalized words by which entity names are matched in questions."""

from collections.abc import Iterable, Iterator
from itertools import batched, pairwise

import numpy as np

from ..text.extraction import WORD_SPEC, compile_word_specs, extract_texts
from ..text.specs import decode_feature_names

_BATCH_SIZE = 5000


def iter_word_lists(texts: Iterable[str]) -> Iterator[list[str]]:
    """Segment texts as the encoder does: case-folded, without accents, punctuation apart."""
    for batch in batched(texts, _BATCH_SIZE, strict=False):
        output, offsets, codes = extract_texts(compile_word_specs(), batch)
        names = decode_feature_names([WORD_SPEC], codes, output, np.arange(offsets[-1]))
        words = [word for _, word in names]
        yield from (words[start:end] for start, end in pairwise(offsets.tolist()))


def compute_name_keys(names: Iterable[str]) -> list[str]:
    """Return each name's words, joined by spaces. Spellings of one name have the same key."""
    return list(map(" ".join, iter_word_lists(names)))
