"""The pipeline's static word vectors, bound to roles like any other symbol."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import ClassVar, override

import numpy as np
from spacy.attrs import ORTH
from spacy.vocab import Vocab

from ...validation import check_choice
from ...vsa.hashing import hash_role
from ...vsa.space import EncodingKind
from ..base import ExtractedFeatures, Family, locate_positions
from ..doc_data.word_vector_cache import check_has_word_vectors
from ..extraction.token_batch import TokenBatch, get_words
from ..linguistics.dependency_parse import PARSE_ATTRS
from .roles import FILLER_ROLES, find_role_fillers


def _find_vector_rows(batch: TokenBatch) -> np.ndarray:
    """Find each position's row in the table: by its text, else by its normalized word, else -1."""
    vectors = batch.vocab.vectors
    strings = batch.docs[0].vocab.strings
    words = batch.get_or_compute(get_words)
    keys = batch.get_ids("ORTH").tolist() if vectors.attr == ORTH else repeat(0)
    get_row = vectors.key2row.get
    rows = [
        -1 if not word else row if (row := get_row(key)) is not None else get_row(strings[word], -1)
        for key, word in zip(keys, words)
    ]
    return np.array(rows, np.int64)


@dataclass
class Vectors(Family):
    """The word vectors of all words, or of the words that fill one role.

    role (str): "word" for all words, or a semantic role such as "predicate".
    """

    kind: ClassVar[EncodingKind] = EncodingKind.WORD_VECTOR
    role: str = "word"

    @property
    @override
    def reads(self) -> Sequence[str]:
        return () if self.role == "word" else PARSE_ATTRS

    @override
    def prepare(self, vocab: Vocab) -> None:
        check_choice("role", self.role, ("word", *FILLER_ROLES))
        check_has_word_vectors(vocab)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures:
        rows = batch.get_or_compute(_find_vector_rows)
        words = batch.get_or_compute(get_words)
        if self.role == "word":
            positions = np.flatnonzero(rows >= 0)
        else:
            filler_positions = sorted(
                filler.position
                for filler in batch.get_or_compute(find_role_fillers)
                if filler.role == self.role and rows[filler.position] >= 0
            )
            positions = np.array(filler_positions, np.int64)
        offsets, token_ranges = locate_positions(batch.boundary_indices, positions)
        role = f"{self.role}_meaning"
        return ExtractedFeatures.from_arrays(
            offsets=offsets,
            role_ids=hash_role(role),
            symbols=rows[positions].astype(np.uint64),
            weights=1,
            token_ranges=token_ranges,
            get_name=lambda index: (role, words[positions[index]]),
        )
