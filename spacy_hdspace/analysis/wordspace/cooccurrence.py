"""The state of a word space: its vocabulary, word frequencies and word pair counts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from spacy.tokens import Doc, Span

from ...features.extraction.normalization import normalize_token
from ...validation import check_unicode
from ..merge_policy import find_merge_start
from .pair_counts import PairCounts, merge_pair_counts, read_counts

MAX_WORDS = 2**24
MAX_PAIRS = 2**27
_BATCH_TOKEN_COUNT = 2**20

type TokenizedText = Doc | Span | Sequence[str]


class _CountUpdate(NamedTuple):
    """Counts to add. `frequencies` is indexed by word id and may omit the highest ids."""

    frequencies: np.ndarray
    pairs: PairCounts


class _Vocabulary(dict[str, int]):
    """Assigns ids to words in order of appearance. Only a new word has to be validated."""

    def __init__(self) -> None:
        self.words: list[str] = []

    def __missing__(self, word: str) -> int:
        check_word_type(word)
        if not word:
            raise ValueError("word must not be empty, got ''.")
        check_unicode("word", word)
        if len(self) >= MAX_WORDS:
            raise ValueError(
                f"The word space would exceed its limit of {MAX_WORDS:,} distinct words. Replace "
                "rare words and numbers with a placeholder."
            )
        word = str(word)
        self.words.append(word)
        return self.setdefault(word, len(self))

    def assign_ids(self, words: Sequence[str]) -> np.ndarray:
        """Return the id of each word, adding the new words."""
        try:
            return np.fromiter(map(self.__getitem__, words), np.int64, len(words))
        except TypeError:
            # An unhashable word, such as a list, fails before `__missing__` can name it.
            for word in words:
                check_word_type(word)
            raise

    def truncate(self, word_count: int) -> None:
        """Remove the words with an id of `word_count` or more."""
        while len(self.words) > word_count:
            self.pop(self.words.pop(), None)


class CooccurrenceCounts:
    """Exact integer counts of words, and of word pairs at each distance up to `window`.

    An update either succeeds completely or changes nothing.
    """

    def __init__(self, window: int) -> None:
        self.window = window
        self.frequencies = np.zeros(0, np.int64)
        self._vocabulary = _Vocabulary()
        self._runs: list[PairCounts] = []

    @property
    def words(self) -> list[str]:
        """The counted words, indexed by id."""
        return self._vocabulary.words[: len(self.frequencies)]

    def get_frequency(self, word: str) -> int:
        """Return the number of occurrences of exactly this string."""
        # During `add_texts`, a word can have an id but no frequency yet.
        word_id = self._vocabulary.get(word, MAX_WORDS)
        return int(self.frequencies[word_id]) if word_id < len(self.frequencies) else 0

    def add_texts(self, texts: Iterable[TokenizedText]) -> None:
        """Count the words and pairs of a stream of texts."""
        self._apply_updates(
            self._count_batch(words, text_ends) for words, text_ends in _iter_word_batches(texts)
        )

    def add_counts(self, others: Iterable[CooccurrenceCounts]) -> None:
        """Add other counts, which must have the same window."""
        self._apply_updates(map(self._remap_counts, others))

    def count_successors(self, word: str) -> dict[str, int]:
        """Return the count of each word that directly follows the counted word `word`."""
        counts_by_id = self._compact_runs().count_successors(self._vocabulary[word])
        return {self._vocabulary.words[word_id]: count for word_id, count in counts_by_id.items()}

    def to_matrix(self, words: Sequence[str], distance_weights: np.ndarray) -> csr_array:
        """Return the weighted count of `words[j]` after `words[i]` in cell (i, j)."""
        word_ids = self._vocabulary.assign_ids(words)
        return self._compact_runs().to_matrix(word_ids, len(self._vocabulary), distance_weights)

    def to_dict(self) -> dict[str, object]:
        """Return the stored form. Its keys are part of the file format."""
        pairs = self._compact_runs()
        return {
            "words": self.words,
            "frequencies": np.asarray(self.frequencies, "<i8").tobytes(),
            "keys": np.asarray(pairs.keys, "<i8").tobytes(),
            "counts": np.asarray(pairs.counts, "<i8").tobytes(),
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any], window: int) -> Self:
        """Read the stored form. Raises ValueError if it is inconsistent."""
        counts = cls(window)
        counts.frequencies = read_counts(content["frequencies"])
        word_count = len(counts._vocabulary.assign_ids(content["words"]))
        if word_count != len(counts._vocabulary):
            raise ValueError("words must be distinct")
        if word_count != len(counts.frequencies):
            raise ValueError(f"{word_count} words have {len(counts.frequencies)} frequencies")
        pairs = PairCounts.from_bytes(
            content["keys"], content["counts"], word_count=word_count, window=window
        )
        counts._runs = [pairs]
        return counts

    def _count_batch(self, words: list[str], text_ends: np.ndarray) -> _CountUpdate:
        word_ids = self._vocabulary.assign_ids(words)
        pairs = PairCounts.from_texts(word_ids, text_ends, self.window)
        return _CountUpdate(np.bincount(word_ids), pairs)

    def _remap_counts(self, other: CooccurrenceCounts) -> _CountUpdate:
        """Express the counts of `other` in this vocabulary's ids."""
        word_ids = self._vocabulary.assign_ids(other.words)
        frequencies = np.zeros(len(self._vocabulary), np.int64)
        frequencies[word_ids] = other.frequencies
        return _CountUpdate(frequencies, other._compact_runs().remap_words(word_ids))

    def _apply_updates(self, updates: Iterator[_CountUpdate]) -> None:
        """Apply all updates or none. Producing an update adds its new words to the vocabulary."""
        frequencies = self.frequencies
        runs = self._runs
        try:
            for update in updates:
                frequencies = np.pad(frequencies, (0, len(self._vocabulary) - len(frequencies)))
                frequencies[: len(update.frequencies)] += update.frequencies
                runs = _append_run(runs, update.pairs)
        except BaseException:
            self._vocabulary.truncate(len(self.frequencies))
            raise
        self.frequencies = frequencies
        self._runs = runs

    def _compact_runs(self) -> PairCounts:
        """Merge all runs into one and return it."""
        self._runs = [merge_pair_counts(self._runs)]
        return self._runs[0]


def check_word_type(word: object) -> None:
    """Raise TypeError unless `word` is a string."""
    if not isinstance(word, str):
        raise TypeError(f"word must be a string, got {word!r:.60}. For a Token, pass its text.")


def _append_run(runs: Sequence[PairCounts], new_run: PairCounts) -> list[PairCounts]:
    runs = [*runs, new_run]
    sizes = [len(run.keys) for run in runs]
    # Runs can share keys, so only a full merge shows whether the limit is exceeded.
    start = 0 if sum(sizes) > MAX_PAIRS else find_merge_start(sizes)
    merged = merge_pair_counts(runs[start:])
    if len(merged.keys) > MAX_PAIRS:
        raise ValueError(
            f"The word space would exceed its limit of {MAX_PAIRS:,} distinct pairs. Use a smaller "
            "window, or replace rare words and numbers with a placeholder."
        )
    return [*runs[:start], merged]


def _iter_word_batches(texts: Iterable[TokenizedText]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield the concatenated words of several texts, and each text's end index among them."""
    words: list[str] = []
    text_ends = []
    for text in [texts] if isinstance(texts, str | Doc | Span) else texts:
        if isinstance(text, list | tuple):
            words += text
        elif isinstance(text, Doc | Span):
            words += filter(None, [normalize_token(token.text) for token in text])
        else:
            raise TypeError(
                f"text must be a Doc, a Span or a list of words, got {text!r:.60}. Pass "
                "nlp.tokenizer.pipe(texts), or split each text into words."
            )
        text_ends.append(len(words))
        if max(len(words), len(text_ends)) >= _BATCH_TOKEN_COUNT:
            yield words, np.array(text_ends, np.int64)
            words = []
            text_ends = []
    yield words, np.array(text_ends, np.int64)
