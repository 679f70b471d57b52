"""Texts as one array of word ids, from which the context of any token can be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..vsa.ragged import SparseVectors
from .vocabulary import BOUNDARY_ID

# The number of preceding tokens that a prediction can depend on.
WINDOW_SIZE = 32
# Fills a window beyond the start of its text.
PADDING_ID = -1


class TokenBatch(NamedTuple):
    """Tokens to predict.

    targets (np.ndarray): The word id of each token.
    windows (np.ndarray): The ids of the WINDOW_SIZE tokens before each token, nearest first.
    sources (SparseVectors | None): The distinct sources of the tokens, if the texts have any.
    source_rows (np.ndarray): Each token's row in `sources`.
    """

    targets: np.ndarray
    windows: np.ndarray
    sources: SparseVectors | None
    source_rows: np.ndarray


@dataclass(frozen=True)
class Corpus:
    """The tokens of consecutive texts. Each text ends in BOUNDARY_ID, which is predicted too.

    word_ids (np.ndarray): The word id of each token.
    text_indices (np.ndarray): The text index of each token.
    starts (np.ndarray): The index of each text's first token.
    sources (SparseVectors | None): The source of each text, if the texts have any.
    """

    word_ids: np.ndarray
    text_indices: np.ndarray
    starts: np.ndarray
    sources: SparseVectors | None

    @classmethod
    def build(cls, texts: Iterable[np.ndarray], sources: SparseVectors | None = None) -> Self:
        """Concatenate the word ids of `texts`. Raises ValueError if `sources` is not as long."""
        rows = [np.append(word_ids, np.int32(BOUNDARY_ID)) for word_ids in texts]
        if sources is not None and len(sources) != len(rows):
            raise ValueError(
                "sources and targets must have the same length, "
                f"got {len(sources):,} and {len(rows):,}."
            )
        lengths = np.array([len(row) for row in rows], np.int64)
        return cls(
            word_ids=np.concatenate([np.zeros(0, np.int32), *rows]),
            text_indices=np.repeat(np.arange(len(rows)), lengths),
            starts=lengths.cumsum() - lengths,
            sources=sources,
        )

    def get_batch(self, token_indices: np.ndarray) -> TokenBatch:
        """Collect the tokens at `token_indices`, with their contexts and sources."""
        text_indices = self.text_indices[token_indices]
        window_indices = token_indices[:, None] - np.arange(1, WINDOW_SIZE + 1)
        # The end mark of the previous text is the start mark. For the first text, index -1 is
        # the end mark of the last.
        start_indices = self.starts[text_indices, None] - 1
        windows = self.word_ids[np.maximum(window_indices, start_indices)]
        windows[window_indices < start_indices] = PADDING_ID
        distinct_texts, source_rows = np.unique(text_indices, return_inverse=True)
        sources = None if self.sources is None else self.sources.take_rows(distinct_texts)
        return TokenBatch(self.word_ids[token_indices], windows, sources, source_rows)

    def shuffle_tokens(self, rng: np.random.Generator) -> np.ndarray:
        """Return the token indices in random order."""
        if self.sources is None:
            return rng.permutation(len(self.word_ids))
        # The tokens of a text stay adjacent, so that its source is encoded once.
        return np.argsort(rng.permutation(len(self.starts))[self.text_indices], kind="stable")


def build_window(prefix_ids: np.ndarray) -> np.ndarray:
    """Build the window, of shape (1, WINDOW_SIZE), of the token that follows `prefix_ids`."""
    return Corpus.build([prefix_ids]).get_batch(np.array([len(prefix_ids)])).windows


def advance_windows(windows: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return the windows after each has been followed by its word in `word_ids`."""
    return np.column_stack([word_ids, windows[:, :-1]])
