"""The words that distinguish each cluster from the other texts."""

from collections.abc import Collection

import numpy as np
from scipy.sparse import csr_array

from ...pipeline.record_reader import TextBatch
from ...vsa.hash_table import factorize_keys
from ...vsa.hashing import hash_role
from ...vsa.ragged import RaggedArray
from ...vsa.space import EncodingKind, Space

# Stop word lists include words such as "top", "call" and "where", which can name a topic.
_STOP_WORD_WEIGHT = 0.3


class KeywordExtractor:
    """Collects the words of each text, and then ranks them for groups of those texts."""

    def __init__(self, space: Space, stop_words: Collection[str]) -> None:
        self._stop_words = stop_words
        self._space = space
        self._word_ids_by_word: dict[str, int] = {}
        self._word_id_batches: list[RaggedArray] = []

    def add_batch(self, batch: TextBatch) -> None:
        """Record the words of more texts. An encoder without words supplies its other symbols."""
        features = batch.records.items
        is_word = features["role"] == hash_role("word")
        if not is_word.any():
            is_word = self._space.kinds[features["family"]] == EncodingKind.SEED
        words = batch.records.filter_items(is_word)
        codes, first_indices = factorize_keys(words.items["symbol"].copy())
        names = batch.get_names(np.flatnonzero(is_word)[first_indices])
        word_ids = [
            self._word_ids_by_word.setdefault(word, len(self._word_ids_by_word))
            for _, word in names
        ]
        self._word_id_batches.append(RaggedArray(np.array(word_ids, int)[codes], words.offsets))

    def extract_keywords(self, groups: list[np.ndarray], keyword_count: int) -> list[list[str]]:
        """Rank each group's words by IDF times their excess frequency in the group.

        groups (list[np.ndarray]): The text indices of each group.
        keyword_count (int): The maximum number of words per group.
        RETURNS (list[list[str]]): The words of each group, best first, without punctuation.
        """
        words = list(self._word_ids_by_word)
        rows = RaggedArray.concatenate(self._word_id_batches)
        arrays = np.ones(len(rows.items), bool), rows.items, rows.offsets
        occurrences = csr_array(arrays, shape=(len(rows), len(words)), copy=True)
        occurrences.sum_duplicates()
        text_count = sum(map(len, groups))
        frequencies = np.bincount(occurrences.indices, minlength=len(words))
        idf = np.log1p(text_count / frequencies)
        word_weights = idf * np.array(list(map(self._get_word_weight, words)))

        keywords_by_group = []
        for group in groups:
            word_ids, counts = np.unique(occurrences[group].indices, return_counts=True)
            outside_rates = (frequencies[word_ids] - counts) / max(1, text_count - len(group))
            scores = (counts / len(group) - outside_rates) * word_weights[word_ids]
            best = np.argsort(-scores, kind="stable")[:keyword_count]
            keywords_by_group.append([words[word_ids[i]] for i in best if scores[i] > 0])
        return keywords_by_group

    def _get_word_weight(self, word: str) -> float:
        if not any(map(str.isalnum, word)):
            return 0.0
        return _STOP_WORD_WEIGHT if word in self._stop_words else 1.0
