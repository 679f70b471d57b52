"""Beam search and sampling on a trigram table, against exhaustive enumeration."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax

from spacy_hdspace.generation.decoding import sample_sequence, search_beam

KNOWN_IDS = [2, 3, 4]
NO_PREFIX = np.zeros(0, np.int32)


def build_table(seed):
    """Build log probabilities by previous word, the word before it (or padding) and next word."""
    return log_softmax(np.random.default_rng(seed).normal(size=(5, 6, 5)), axis=-1)


def build_scorer(table):
    return lambda windows: table[windows[:, 0], windows[:, 1]]


def compute_log_probability(table, word_ids):
    padded = [-1, 0, *word_ids, 0]
    return sum(table[b, a, c] for a, b, c in zip(padded, padded[1:], padded[2:]))


@pytest.mark.parametrize("seed", range(5))
def test_wide_beam_finds_most_probable_sequences(seed):
    table = build_table(seed)
    sequences = [list(ids) for length in range(5) for ids in product(KNOWN_IDS, repeat=length)]
    expected = sorted(sequences, key=lambda ids: -compute_log_probability(table, ids))
    beam = search_beam(build_scorer(table), beam_size=200, max_length=4, length_penalty=0)
    expected_scores = [compute_log_probability(table, ids) for ids in expected]
    assert [sequence.log_probability for sequence in beam] == pytest.approx(expected_scores)
    assert beam[0].word_ids == expected[0]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("beam_size", [1, 2, 5])
def test_beam_reports_true_scores_in_descending_order(seed, beam_size):
    table = build_table(seed)
    beam = search_beam(build_scorer(table), beam_size=beam_size, max_length=6, length_penalty=1)
    scores = [sequence.score for sequence in beam]
    assert len({tuple(sequence.word_ids) for sequence in beam}) == beam_size
    assert scores == sorted(scores, reverse=True)
    for word_ids, log_probability, score in beam:
        assert set(word_ids) <= set(KNOWN_IDS)
        assert len(word_ids) <= 6
        assert log_probability == pytest.approx(compute_log_probability(table, word_ids))
        assert score == pytest.approx(log_probability / (len(word_ids) + 1))


@pytest.mark.parametrize("seed", range(10))
def test_beam_of_one_equals_sampling_at_temperature_zero(seed):
    scorer = build_scorer(build_table(seed))
    (best,) = search_beam(scorer, beam_size=1, max_length=6, length_penalty=0)
    rng = np.random.default_rng(0)
    assert best.word_ids == sample_sequence(scorer, NO_PREFIX, max_length=6, temperature=0, rng=rng)


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_sample_frequencies_follow_tempered_distribution(temperature):
    table = build_table(0)
    scorer = build_scorer(table)
    rng = np.random.default_rng(0)
    prefix = np.array([4, 2], np.int32)
    counts = Counter(
        tuple(sample_sequence(scorer, prefix, max_length=1, temperature=temperature, rng=rng))
        for _ in range(2000)
    )
    expected = np.exp(log_softmax(table[2, 4, [0, *KNOWN_IDS]] / temperature))
    frequencies = [counts[key] / 2000 for key in [(), (2,), (3,), (4,)]]
    assert frequencies == pytest.approx(expected, abs=0.035)
