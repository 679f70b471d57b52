"""The tokens of many Docs in one array, so that a family processes all of them at once."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import IDS
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ...vsa.hashing import compute_offsets
from ..doc_data.annotation import read_annotation
from ..linguistics.language_data import LanguageData
from .normalization import normalize_token


class TokenBatch:
    """Concatenated Docs, with a boundary before each Doc and after the last.

    A *position* is an index into this sequence. Doc d's tokens lie between the positions
    `boundary_indices[d]` and `boundary_indices[d + 1]`. All attributes are 0 at a boundary.

    docs (Sequence[Doc]): At least one Doc. All must share a vocabulary.
    attrs (Sequence[int]): The ids of the token attributes to read.
    vocab (Vocab): The encoder's vocabulary, which may differ from the Docs'.
    language_data (LanguageData): The encoder's label map and word lists.
    """

    def __init__(
        self, docs: Sequence[Doc], attrs: Sequence[int], vocab: Vocab, language_data: LanguageData
    ) -> None:
        self.docs = docs
        self.attrs = attrs
        self.vocab = vocab
        self.language_data = language_data
        self.annotations = [read_annotation(doc, attrs) for doc in docs]
        boundary_row = np.zeros((1, *self.annotations[0].shape[1:]), np.uint64)
        blocks = [boundary_row] * (2 * len(docs) + 1)
        blocks[1::2] = self.annotations
        self.boundary_indices = compute_offsets(blocks)[::2].copy()
        self._array = np.concatenate(blocks).reshape(-1, len(attrs))
        self._cache: dict[Callable, Any] = {}

    def get_or_compute[T](self, compute: Callable[[TokenBatch], T]) -> T:
        """Get `compute(self)`, which is cached so that families can share an analysis."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return self._cache[compute]

    def get_ids(self, attr: str) -> np.ndarray:
        """Get the uint64 value of an attribute, such as "POS", at every position."""
        return self._array[:, self.attrs.index(IDS[attr])]

    def get_strings(self, attr: str, transform: Callable[[str], str] = str) -> list[str]:
        """Get the transformed string value of an attribute at every position, "" if unset."""
        string_ids = self.get_ids(attr).tolist()
        store = self.docs[0].vocab.strings
        strings = {string_id: transform(store[string_id]) for string_id in set(string_ids)}
        return list(map(strings.__getitem__, string_ids))

    def iter_doc_ranges(self) -> Iterator[tuple[int, int]]:
        """Yield the positions [start, end) of each Doc's tokens."""
        return ((start + 1, end) for start, end in pairwise(self.boundary_indices.tolist()))


def get_words(batch: TokenBatch) -> list[str]:
    """Get the normalized word at every position, "" for whitespace and boundaries."""
    return batch.get_strings("ORTH", normalize_token)


def get_lemmas(batch: TokenBatch) -> list[str]:
    """Get the normalized lemmas, or the words if the encoder was set up without a lemmatizer."""
    words = batch.get_or_compute(get_words)
    if IDS["LEMMA"] not in batch.attrs:
        return words
    lemmas = batch.get_strings("LEMMA", normalize_token)
    return [word and (lemma or word) for word, lemma in zip(words, lemmas)]
