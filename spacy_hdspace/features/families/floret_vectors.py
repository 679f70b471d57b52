"""Floret vectors, which are computed from a word's character n-grams and have no row per word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, override

import numpy as np
from spacy.util import get_lang_class
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ...vsa.algebra import normalize_l2
from ...vsa.hashing import hash_role
from ...vsa.space import EncodingKind
from ..base import ExtractedFeatures, Family
from ..doc_data.word_vector_cache import get_table_fingerprint, has_floret_vectors
from ..extraction.token_batch import TokenBatch, get_words

# Not a content role: every string has a floret vector, so it is no evidence of known content.
_ROLE = "subword_meaning"


@dataclass
class FloretVectors(Family):
    """The sum of the floret vectors of all words, as document-level features.

    fingerprint (str): A checksum of the vector table. It is set for a new encoder, and verified
        on every use.
    centre (Sequence[float]): What is subtracted from each word's unit vector. For a new encoder
        it is set to the mean over the language's stop words.
    """

    kind: ClassVar[EncodingKind] = EncodingKind.AXIS
    fingerprint: str = ""
    centre: Sequence[float] = ()

    @override
    def prepare(self, vocab: Vocab) -> None:
        if not has_floret_vectors(vocab):
            raise ValueError(
                "A FloretVectors family needs floret vectors, and this pipeline has none. Use a "
                "pipeline such as sv_core_news_md, or remove the family."
            )
        self.fingerprint = get_table_fingerprint(vocab)
        # The empty string has a zero vector, and keeps the mean defined without stop words.
        stop_words = sorted(get_lang_class(vocab.lang or "xx").Defaults.stop_words) or [""]
        # Rounded, so that the settings digest does not depend on the order of float additions.
        self.centre = _embed_words(vocab, stop_words).mean(axis=0, dtype=float).round(3).tolist()

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        actual = get_table_fingerprint(batch.vocab) if has_floret_vectors(batch.vocab) else "none"
        if actual != self.fingerprint:
            raise ValueError(
                f"The encoder was set up with floret vectors {self.fingerprint}, but this "
                f"vocabulary has {actual}. Restore those vectors, or set up a new encoder."
            )
        words = batch.get_or_compute(get_words)
        word_lists = [
            list(filter(None, words[start:end])) for start, end in batch.iter_doc_ranges()
        ]
        if not any(word_lists):
            return None
        row_by_word = {word: row for row, word in enumerate({*items for items in word_lists})}
        table = _embed_words(batch.vocab, list(row_by_word)) - np.array(self.centre, np.float32)
        sums = [
            table[[row_by_word[word] for word in doc_words]].sum(axis=0)
            for doc_words in word_lists
            if doc_words
        ]
        dimension = table.shape[1]
        return ExtractedFeatures.from_arrays(
            offsets=np.cumsum([0, *(dimension if doc_words else 0 for doc_words in word_lists)]),
            role_ids=hash_role(_ROLE),
            symbols=np.tile(np.arange(dimension, dtype=np.uint64), len(sums)),
            weights=np.concatenate(sums),
            token_ranges=np.full((dimension * len(sums), 2), -1, np.int32),
            get_name=lambda index: (_ROLE, "embedding"),
        )


def _embed_words(vocab: Vocab, words: list[str]) -> np.ndarray:
    """Return a unit vector for each word, without adding the words to the vocabulary."""
    return normalize_l2(to_numpy(vocab.vectors.get_batch(words)).astype(np.float32))
