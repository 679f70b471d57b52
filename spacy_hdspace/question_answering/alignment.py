"""Weak supervision: which mention and edge explain each training question's answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .knowledge_base import Edge, KnowledgeBase, Mention
from .words import compute_name_keys, iter_word_lists

# Replaces a mention, so that the scorer learns the wording and not the entity.
_ENTITY_MASK = "xentityx"
_EM_ITERATION_COUNT = 5
_WORD_SMOOTHING = 0.1


class Candidate(NamedTuple):
    """A possible reading of a question."""

    mention: Mention
    entity: str
    edge: Edge


def mask_mention(words: Sequence[str], mention: Mention) -> str:
    """Return the scorer's input: the question's words, with a mask in place of `mention`."""
    return " ".join([*words[: mention.start], _ENTITY_MASK, *words[mention.end :]])


def find_candidates(
    knowledge_base: KnowledgeBase, mentions: Sequence[Mention], answers: Sequence[str]
) -> list[Candidate]:
    """Find the readings whose answers have the highest positive F1 against `answers`."""
    keys = set(compute_name_keys(answers))
    expected = [*knowledge_base.get_entities(key) for key in keys]
    scores = {
        Candidate(mention, entity, edge): 2
        * match_count
        / (len(keys) + knowledge_base.count_answers(edge, entity))
        for mention in mentions
        for entity in mention.entities
        for edge, match_count in knowledge_base.count_matches(entity, expected).items()
    }
    best_score = max(scores.values(), default=0)
    return sorted(candidate for candidate, score in scores.items() if score == best_score)


def select_candidates(
    word_lists: Sequence[Sequence[str]], candidate_lists: Sequence[Sequence[Candidate]]
) -> list[Candidate]:
    """Resolve ties, as when a film's director is also its writer.

    A unigram model of each edge is fitted by expectation maximization, so the questions that have
    one reading decide for those that have several. A relation's name counts as one question.

    word_lists (Sequence[Sequence[str]]): The words of each question.
    candidate_lists (Sequence[Sequence[Candidate]]): At least one candidate per question.
    RETURNS (list[Candidate]): The most probable candidate of each question.
    """
    candidates = [*candidate_list for candidate_list in candidate_lists]
    edges = sorted({candidate.edge for candidate in candidates})
    edge_indices = {edge: index for index, edge in enumerate(edges)}
    columns = np.array([edge_indices[candidate.edge] for candidate in candidates])
    masked_questions = [
        mask_mention(words, candidate.mention).split()
        for words, candidate_list in zip(word_lists, candidate_lists)
        for candidate in candidate_list
    ]
    counts = _count_words([*masked_questions, *iter_word_lists(edge.relation for edge in edges)])
    question_counts = counts[: len(candidates)]
    name_counts = counts[len(candidates) :]
    entries = question_counts.tocoo()
    lengths = np.array(list(map(len, candidate_lists)))
    starts = lengths.cumsum() - lengths
    posteriors = 1 / lengths.repeat(lengths)
    for _ in range(_EM_ITERATION_COUNT):
        assignments = csr_array((posteriors, (columns, np.arange(len(candidates)))))
        edge_counts = assignments @ question_counts + name_counts
        totals = edge_counts.sum(axis=1) + _WORD_SMOOTHING * counts.shape[1]
        entry_edges = columns[entries.row]
        probabilities = (edge_counts[entry_edges, entries.col] + _WORD_SMOOTHING) / totals[
            entry_edges
        ]
        log_likelihoods = np.bincount(entries.row, entries.data * np.log(probabilities))
        odds = np.exp(
            log_likelihoods - np.maximum.reduceat(log_likelihoods, starts).repeat(lengths)
        )
        posteriors = odds / np.add.reduceat(odds, starts).repeat(lengths)
    return [
        candidates[start + posteriors[start : start + length].argmax()]
        for start, length in zip(starts, lengths)
    ]


def _count_words(word_lists: Sequence[Sequence[str]]) -> csr_array:
    """Return the count of each distinct word, one row per list."""
    word_ids: dict[str, int] = {}
    columns = [word_ids.setdefault(word, len(word_ids)) for words in word_lists for word in words]
    rows = np.arange(len(word_lists)).repeat(list(map(len, word_lists)))
    shape = (len(word_lists), len(word_ids))
    return csr_array((np.ones(len(columns)), (rows, columns)), shape=shape)
