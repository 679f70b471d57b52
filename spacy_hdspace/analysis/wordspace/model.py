"""Random indexing: a word's vector is the sum of its neighbours' permuted seeds."""

from collections.abc import Callable, Iterable
from functools import update_wrapper, wraps
from pathlib import Path
from types import MethodType
from typing import Any, Concatenate, NamedTuple

import numpy as np
from spacy.tokens import Doc, Span
from spacy.vectors import Vectors
from spacy.vocab import Vocab

from ...features.extraction.normalization import normalize_token
from ...serialization import deserialize_content, read_content, serialize_content, write_content
from ...validation import check_int, describe_differences
from ...vsa.algebra import cosine, normalize_l2
from ...vsa.space import Space
from .context_vectors import compute_context_vectors, compute_distance_weights
from .cooccurrence import CooccurrenceCounts, check_word_type
from .settings import WordSpaceSettings

MAX_TABLE_BYTES = 2**31
_FILE_KIND = "wordspace"


class _VectorTable(NamedTuple):
    """The words that reach `min_count`, with their vectors. A zero vector has the norm 1."""

    words: tuple[str, ...]
    rows_by_word: dict[str, int]
    vectors: np.ndarray
    norms: np.ndarray


class _LoaderMethod[**P]:
    """A method that loads in place, as spaCy's do. Called on the class, it loads a new instance."""

    def __init__(self, method: Callable[Concatenate[WordSpace, P], WordSpace]) -> None:
        self._method = method
        update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, instance: WordSpace | None, owner: type[WordSpace]) -> Callable[P, WordSpace]:
        if instance is not None:
            return MethodType(self._method, instance)

        # One instance per call, since `map(WordSpace.from_bytes, ...)` reads the attribute once.
        @wraps(MethodType(self._method, owner))
        def load_new_instance(*args: P.args, **kwargs: P.kwargs) -> WordSpace:
            return self._method(owner(), *args, **kwargs)

        return load_new_instance


class WordSpace:
    """Learns word vectors from a stream of texts, incrementally.

    It stores integer counts and computes the vectors at the first query after an update. The
    vectors therefore do not depend on the order of the texts, or on their split into shards.

    method (str): How contexts are weighted and summed: "reflective", "ppmi" or "plain".
    width (int): The number of dimensions of a vector.
    nonzeros (int): The number of non-zeros in a seed: even, at most 64.
    seed (int): The random seed of the seed vectors and permutations.
    window (int): The number of context words on each side, at most 16.
    min_count (int): The frequency that a word needs to have a vector and to be a context.
    RAISES (ValueError): If a setting is out of range.
    """

    _table: _VectorTable | None

    def __init__(
        self,
        *,
        method: str = "reflective",
        width: int = 256,
        nonzeros: int = 2,
        seed: int = 0,
        window: int = 3,
        min_count: int = 5,
    ) -> None:
        settings = WordSpaceSettings(
            method=method,
            width=width,
            nonzeros=nonzeros,
            seed=seed,
            window=window,
            min_count=min_count,
        )
        self._set_state(settings, CooccurrenceCounts(window))

    @property
    def space(self) -> Space:
        """The source of the seeds, and of the permutations of the roles "left" and "right"."""
        return self._space

    @property
    def words(self) -> tuple[str, ...]:
        """The words that have a vector, by descending frequency."""
        return self._get_table().words

    def __contains__(self, word: str) -> bool:
        return self.frequency(word) >= self._settings.min_count

    def frequency(self, word: str) -> int:
        """Count the occurrences of a word.

        word (str): The word. If it never occurred as given, its lower-case form is used.
        RETURNS (int): The number of occurrences.
        RAISES (TypeError): If `word` is not a string.
        """
        return self._counts.get_frequency(self._resolve_word(word))

    def add(self, texts: Iterable[Doc | Span | list[str] | tuple[str, ...]]) -> None:
        """Count more texts. A call that fails changes nothing.

        texts (Iterable[Doc | Span | list[str]]): Docs and Spans, which are read in lower case,
            or lists of words, which are read unchanged.
        RAISES (TypeError): If a text or a word has another type.
        RAISES (ValueError): If a word is empty or invalid Unicode, or a size limit is exceeded.
        """
        self._counts.add_texts(texts)
        self._table = None

    def merge(self, *others: WordSpace) -> None:
        """Add the counts of other word spaces, exactly. A call that fails changes nothing.

        *others (WordSpace): Word spaces with the same settings.
        RAISES (TypeError): If an argument is not a WordSpace.
        RAISES (ValueError): If the settings differ, or a size limit is exceeded.
        """
        for other in others:
            if not isinstance(other, WordSpace):
                raise TypeError(f"merge takes WordSpace arguments, got {other!r:.60}.")
            differences = describe_differences(self._settings.to_dict(), other._settings.to_dict())
            if differences:
                raise ValueError(f"Cannot merge a word space with other settings ({differences}).")
        self._counts.add_counts(other._counts for other in others)
        self._table = None

    def vector(self, word: str) -> np.ndarray:
        """Get a word's vector.

        word (str): The word.
        RETURNS (np.ndarray): A 1-D float32 array, not normalized.
        RAISES (KeyError): If the word's frequency is below `min_count`.
        """
        row = self._get_row(word)
        return self._get_table().vectors[row].copy()

    def similarity(self, first: str, second: str) -> float:
        """Compare two words.

        first (str): One word.
        second (str): The other word.
        RETURNS (float): The cosine of their vectors.
        RAISES (KeyError): If a word's frequency is below `min_count`.
        """
        return cosine(self.vector(first), self.vector(second))

    def neighbours(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """Find the most similar other words.

        word (str): The query word.
        k (int): The maximum number of results.
        RETURNS (list[tuple[str, float]]): (word, cosine) pairs, by descending cosine.
        RAISES (KeyError): If the word's frequency is below `min_count`.
        """
        check_int("k", k, 1)
        query_row = self._get_row(word)
        table = self._get_table()
        cosines = table.vectors @ normalize_l2(table.vectors[query_row]) / table.norms
        top_rows = np.argsort(-cosines, kind="stable")[: k + 1].tolist()
        return [(table.words[row], float(cosines[row])) for row in top_rows if row != query_row][:k]

    def following(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """Find the words that most often come directly after a word.

        word (str): The query word.
        k (int): The maximum number of results.
        RETURNS (list[tuple[str, float]]): (word, relative frequency) pairs, most frequent first.
        RAISES (KeyError): If the word never occurred.
        """
        check_int("k", k, 1)
        counts = self._counts.count_successors(self._require_word(word, min_count=1))
        total_count = sum(counts.values())
        successors = sorted(counts, key=lambda successor: (-counts[successor], successor))
        return [(successor, counts[successor] / total_count) for successor in successors[:k]]

    def to_vectors(self, vocab: Vocab) -> Vectors:
        """Export unit vectors, to assign to `vocab.vectors`.

        vocab (Vocab): The vocabulary. The words are added to its string store.
        RETURNS (Vectors): One row for each word that reaches `min_count`.
        RAISES (ValueError): If no word reaches `min_count`.
        """
        table = self._get_table()
        if not table.words:
            raise ValueError(
                f"No word reaches min_count={self._settings.min_count}. Add more texts, or use a "
                "lower min_count."
            )
        keys = [vocab.strings.add(word) for word in table.words]
        return Vectors(strings=vocab.strings, data=normalize_l2(table.vectors), keys=keys)

    def to_bytes(self) -> bytes:
        """Serialize the settings and counts.

        RETURNS (bytes): The data for `from_bytes`.
        """
        return serialize_content(_FILE_KIND, self._build_content())

    def to_disk(self, path: str | Path) -> None:
        """Write the settings and counts to one file, which is replaced atomically.

        path (str | Path): The file's path.
        """
        write_content(Path(path), _FILE_KIND, self._build_content())

    @_LoaderMethod
    def from_bytes(self, data: bytes) -> WordSpace:
        """Replace the settings and counts. `WordSpace.from_bytes(data)` loads a new instance.

        data (bytes): The result of `to_bytes`.
        RETURNS (WordSpace): The loaded word space.
        RAISES (ValueError): If the data is damaged. The word space is then unchanged.
        """
        return deserialize_content(_FILE_KIND, data, self._load_content, "The data")

    @_LoaderMethod
    def from_disk(self, path: str | Path) -> WordSpace:
        """Replace the settings and counts. `WordSpace.from_disk(path)` loads a new instance.

        path (str | Path): A file that `to_disk` wrote.
        RETURNS (WordSpace): The loaded word space.
        RAISES (ValueError): If the file is damaged. The word space is then unchanged.
        """
        return read_content(Path(path), _FILE_KIND, self._load_content)

    def __getstate__(self) -> bytes:
        """Copies and worker processes receive the counts and recompute the vectors."""
        return self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)

    def _build_content(self) -> dict[str, object]:
        return {"settings": self._settings.to_dict(), **self._counts.to_dict()}

    def _load_content(self, content: dict[str, Any]) -> WordSpace:
        settings = WordSpaceSettings.from_dict(content["settings"])
        self._set_state(settings, CooccurrenceCounts.from_dict(content, settings.window))
        return self

    def _set_state(self, settings: WordSpaceSettings, counts: CooccurrenceCounts) -> None:
        # First, because it is the only step that can fail.
        self._space = Space(settings.width, settings.nonzeros, settings.seed)
        self._settings = settings
        self._counts = counts
        self._table = None

    def _get_table(self) -> _VectorTable:
        if self._table is None:
            self._table = _compute_table(self._counts, self._settings, self._space)
        return self._table

    def _resolve_word(self, word: str) -> str:
        """Return `word` if it has occurred, otherwise its normalized form."""
        check_word_type(word)
        return word if self._counts.get_frequency(word) else normalize_token(word)

    def _require_word(self, word: str, min_count: int) -> str:
        """Resolve `word`, and raise KeyError if its frequency is below `min_count`."""
        if (frequency := self.frequency(word)) < min_count:
            raise KeyError(
                f"The frequency of {word!r:.60} is {frequency}, below the required {min_count}. "
                "Add texts that contain it, or check `word in words` first."
            )
        return self._resolve_word(word)

    def _get_row(self, word: str) -> int:
        word = self._require_word(word, self._settings.min_count)
        return self._get_table().rows_by_word[word]


def _compute_table(
    counts: CooccurrenceCounts, settings: WordSpaceSettings, space: Space
) -> _VectorTable:
    word_ids = np.flatnonzero(counts.frequencies >= settings.min_count)
    if 4 * len(word_ids) * settings.width > MAX_TABLE_BYTES:
        raise ValueError(
            f"{len(word_ids):,} vectors of width {settings.width:,} exceed the limit of "
            f"{MAX_TABLE_BYTES / 2**30:g} GiB. Use a higher min_count or a lower width."
        )
    all_words = counts.words
    # Ties are ordered alphabetically, since word ids depend on the order of the texts.
    word_ids = np.array(sorted(word_ids.tolist(), key=all_words.__getitem__), np.int64)
    word_ids = word_ids[np.argsort(-counts.frequencies[word_ids], kind="stable")]
    words = tuple(all_words[word_id] for word_id in word_ids.tolist())
    distance_weights = compute_distance_weights(settings.method, settings.window)
    cooccurrences = counts.to_matrix(words, distance_weights)
    vectors = compute_context_vectors(space, words, cooccurrences, settings.method)
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return _VectorTable(
        words=words,
        rows_by_word={word: row for row, word in enumerate(words)},
        vectors=vectors,
        norms=np.where(norms > 0, norms, 1),
    )
