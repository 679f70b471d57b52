"""Sampling and beam search. Neither produces the unknown word."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .corpus import advance_windows, build_window
from .vocabulary import BOUNDARY_ID, UNKNOWN_ID

MAX_LENGTH = 10_000
MAX_BEAM_SIZE = 1000

# Maps windows to a new array with the log probability of every word after each window.
type NextWordScorer = Callable[[np.ndarray], np.ndarray]


class Hypothesis(NamedTuple):
    """A generated text.

    text (str): The words, joined with the spacing that they had in training.
    log_probability (float): The natural log probability of the words and the end of the text.
    score (float): The ranking key: `log_probability / (word_count + 1) ** length_penalty`.
    """

    text: str
    log_probability: float
    score: float


class ScoredSequence(NamedTuple):
    """A `Hypothesis` as word ids."""

    word_ids: list[int]
    log_probability: float
    score: float


def sample_sequence(
    score_next_words: NextWordScorer,
    prefix_ids: np.ndarray,
    *,
    max_length: int,
    temperature: float,
    rng: np.random.Generator,
) -> list[int]:
    """Draw at most `max_length` words that continue `prefix_ids`. Temperature 0 is greedy."""
    window = build_window(prefix_ids)
    word_ids: list[int] = []
    for _ in range(max_length):
        scores = score_next_words(window)[0]
        scores[UNKNOWN_ID] = -np.inf
        # The Gumbel-max trick needs no renormalization and no division by the temperature.
        word_id = np.argmax(scores + rng.gumbel(scale=temperature, size=len(scores)))
        if word_id == BOUNDARY_ID:
            break
        word_ids.append(int(word_id))
        window = advance_windows(window, np.array([word_id]))
    return word_ids


def search_beam(
    score_next_words: NextWordScorer, *, beam_size: int, max_length: int, length_penalty: float
) -> list[ScoredSequence]:
    """Search for the texts with the highest length-normalized log probability.

    score_next_words (NextWordScorer): The model.
    beam_size (int): The number of unfinished sequences that are extended in each step.
    max_length (int): The maximum number of words.
    length_penalty (float): The exponent of the length that a log probability is divided by.
    RETURNS (list[ScoredSequence]): 1 to `beam_size` sequences, best first.
    """
    windows = build_window(np.zeros(0, np.int32))
    sequences = np.zeros((1, 0), np.int64)
    totals = np.zeros(1, np.float32)
    finished: list[ScoredSequence] = []
    for length in range(max_length + 1):
        candidates = score_next_words(windows)
        candidates += totals[:, None]
        end_totals = candidates[:, BOUNDARY_ID].copy()
        candidates[:, [BOUNDARY_ID, UNKNOWN_ID]] = -np.inf
        rows, word_ids = _select_largest(candidates, beam_size)
        totals = candidates[rows, word_ids]

        # A sequence ends only if its end mark is as probable as an extension that is kept.
        is_full = len(totals) == beam_size and length < max_length
        divisor = (length + 1) ** length_penalty
        for row in np.flatnonzero(end_totals >= (totals[-1] if is_full else -np.inf)):
            total = float(end_totals[row])
            finished.append(ScoredSequence(sequences[row].tolist(), total, total / divisor))
        finished = sorted(finished, key=lambda sequence: -sequence.score)[:beam_size]
        if len(finished) == beam_size and finished[-1].score >= totals[0] / divisor:
            break
        sequences = np.column_stack([sequences[rows], word_ids])
        windows = advance_windows(windows[rows], word_ids)
    return finished


def _select_largest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of up to `count` largest finite values, in descending order."""
    values = matrix.ravel()
    count = min(count, len(values))
    indices = np.argpartition(values, -count)[-count:]
    indices = indices[np.isfinite(values[indices])]
    return np.divmod(indices[np.argsort(-values[indices], kind="stable")], matrix.shape[1])
