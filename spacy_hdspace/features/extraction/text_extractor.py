"""Extraction for the families that read the text: from strings, or from Docs with token ranges."""

import weakref
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np
from spacy.attrs import IDX
from spacy.vocab import Vocab

from ...text.extraction import compile_text_specs, extract_texts, hash_single_words
from ...text.preparation import map_character_offsets
from ...text.segmentation_kernel import Spelling
from ...text.specs import (
    CompiledSpecs,
    TextSpec,
    build_lookup_table,
    decode_feature_names,
)
from ...vsa.space import Space
from ..base import ExtractedFeatures
from ..doc_data.word_vector_cache import get_word_vectors, parse_row_count
from .token_batch import TokenBatch

# Keyed by the id of the vector table, its number of keys, and the number of rows in use.
_vector_lookups: dict[tuple[int, int, int], np.ndarray] = {}


@runtime_checkable
class TextSource(Protocol):
    """A family that declares its features as a function of the text."""

    @property
    def text_spec(self) -> TextSpec:
        """The features to extract."""


class TextExtractor:
    """Runs the text families in one kernel call. It keeps nothing of the texts.

    specs (dict[int, TextSpec]): The specification of each family, by family index.
    space (Space): The encoder's space.
    """

    def __init__(self, specs: dict[int, TextSpec], space: Space) -> None:
        self._specs = specs
        self._space = space
        self._compiled_specs: CompiledSpecs | None = None

    def __reduce__(self) -> tuple:
        # The compiled specs refer to the character table of this process.
        return type(self), (self._specs, self._space)

    def get_compiled_specs(self, vocab: Vocab) -> CompiledSpecs:
        """Get the kernel's tables, with the word vectors of `vocab` if a family reads them."""
        if self._compiled_specs is None:
            self._compiled_specs = compile_text_specs(self._specs)
        if all(spec.spelling != Spelling.VECTOR_LOOKUP for spec in self._specs.values()):
            return self._compiled_specs
        lookup = _get_vector_lookup(self._space, vocab)
        tables = self._compiled_specs.tables._replace(vector_lookup=lookup)
        return self._compiled_specs._replace(tables=tables)

    def extract_texts(self, texts: Sequence[str], vocab: Vocab) -> ExtractedFeatures:
        """Extract the features of strings. Their ranges count characters instead of tokens."""
        output, offsets, codes = extract_texts(self.get_compiled_specs(vocab), texts)
        ngram_specs = [spec.ngrams for spec in self._specs.values()]
        get_names = partial(decode_feature_names, ngram_specs, codes, output)
        return ExtractedFeatures(output.features, offsets, output.get_source_ranges(), get_names)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures:
        """Extract the features of the Docs' texts, and map their characters to tokens."""
        docs = batch.docs
        texts = [doc.text for doc in docs]
        features = self.extract_texts(texts, batch.vocab)
        # Each Doc's token starts are followed by the length of its text.
        starts = [
            map_character_offsets(text, [*doc.to_array(IDX).tolist(), len(text)])
            for doc, text in zip(docs, texts)
        ]
        token_indices = [*range(len(doc)) for doc in docs]
        lengths = [*(end - start for start, end in pairwise(row)) for row in starts]
        character_tokens = np.repeat(np.array(token_indices, np.int32), lengths)
        text_starts = np.cumsum([0, *(row[-1] for row in starts[:-1])])
        first_characters = np.repeat(text_starts, np.diff(features.offsets))[:, None]
        # The end of a range is exclusive, so it is mapped through the character before it.
        exclusive_end = np.array([0, 1], np.int32)
        characters = first_characters + features.token_ranges - exclusive_end
        return features._replace(token_ranges=character_tokens[characters] + exclusive_end)


def _get_vector_lookup(space: Space, vocab: Vocab) -> np.ndarray:
    """Get the hash table from a normalized word to its row of the word vectors."""
    get_word_vectors(space, vocab)
    vectors = vocab.vectors
    # Rows that were appended after the encoder was set up must not change its output.
    row_count = parse_row_count(space.word_vectors_fingerprint)
    cache_key = (id(vectors.data), len(vectors.key2row), row_count)
    if cache_key not in _vector_lookups:
        _vector_lookups[cache_key] = _build_vector_lookup(vocab, row_count)
        weakref.finalize(vectors.data, _vector_lookups.pop, cache_key, None)
    return _vector_lookups[cache_key]


def _build_vector_lookup(vocab: Vocab, row_count: int) -> np.ndarray:
    strings = vocab.strings
    key_rows = {
        strings[key]: row
        for key, row in vocab.vectors.key2row.items()
        if row < row_count and key in strings
    }
    indices, hashes = hash_single_words(list(key_rows), keeps_accents=True)
    rows = np.fromiter(key_rows.values(), np.int32, len(key_rows))[indices]
    is_lower_case = np.fromiter(map(str.islower, key_rows), bool, len(key_rows))[indices]
    # The last of equal words wins: a lower-case key, or else the most frequent spelling.
    order = np.lexsort((-rows, is_lower_case))
    return build_lookup_table(hashes[order], np.stack([rows, rows + 1], axis=1)[order])
