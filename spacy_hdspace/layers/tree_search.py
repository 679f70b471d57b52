"""Greedy construction of the binary trees of a batch of sentences.

All sentences advance by one merge per step, so each step is a few matrix products. A priority
queue per sentence keeps the time of a sentence of n tokens at O(n log n).
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# A repeated phrase gives errors that differ only by batch-dependent rounding errors. Ranking at
# this precision makes them ties, so the earlier pair is merged in any batch.
_RANKING_DECIMALS = 5
_NO_NODE = -1


class Merges(NamedTuple):
    """One item per merge. The values of `parents` and `children` are node indices."""

    parents: np.ndarray
    # Shape (merge_count, 2): the left and the right child.
    children: np.ndarray


class Forest(NamedTuple):
    """The nodes of a batch. A sentence has its n leaves, then its n - 1 parents in merge order."""

    vectors: np.ndarray
    node_counts: np.ndarray
    leaf_indices: np.ndarray
    # The number of leaves below each node.
    sizes: np.ndarray
    # A step's children are leaves, or parents of earlier steps.
    steps: list[Merges]

    def concatenate_steps(self) -> Merges:
        """Return the merges of all steps, in order."""
        return Merges(
            parents=np.concatenate([np.zeros(0, int), *(step.parents for step in self.steps)]),
            children=np.vstack([np.zeros((0, 2), int), *(step.children for step in self.steps)]),
        )


class _Candidate(NamedTuple):
    """Two adjacent nodes. The order of the fields is the order of the priority queue."""

    error: float
    start: int
    left: int
    right: int


def build_forest(
    leaves: np.ndarray,
    lengths: np.ndarray,
    compose: Callable[[np.ndarray], np.ndarray],
    compute_errors: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Forest:
    """Merge the adjacent nodes with the least error until each sentence has one root.

    leaves (np.ndarray): The token vectors of all sentences, of shape (token_count, width).
    lengths (np.ndarray): The number of tokens in each sentence.
    compose (Callable): Maps children of shape (n, 2, width) to parents of shape (n, width).
    compute_errors (Callable): Maps children and their sizes, of shape (n, 2), to n errors.
    RETURNS (Forest): The nodes and merges.
    """
    node_counts = np.maximum(2 * lengths - 1, 0)
    first_nodes = node_counts.cumsum() - node_counts
    first_tokens = lengths.cumsum() - lengths
    leaf_indices = np.arange(len(leaves)) + np.repeat(first_nodes - first_tokens, lengths)
    vectors = np.zeros((node_counts.sum(), leaves.shape[1]), leaves.dtype)
    vectors[leaf_indices] = leaves
    sizes = np.ones(len(vectors), int)
    frontier = _Frontier(first_nodes.tolist(), lengths.tolist(), len(vectors))
    steps = []
    for step in range(lengths.max(initial=0) - 1):
        pairs = frontier.get_unscored_pairs()
        errors = compute_errors(vectors[pairs], sizes[pairs])
        frontier.enqueue_pairs(np.round(errors.astype(float), _RANKING_DECIMALS).tolist())
        sentences = np.flatnonzero(lengths > step + 1)
        parents = first_nodes[sentences] + lengths[sentences] + step
        children = np.array(list(map(frontier.merge_pair, sentences.tolist(), parents.tolist())))
        vectors[parents] = compose(vectors[children])
        sizes[parents] = sizes[children].sum(axis=1)
        steps.append(Merges(parents, children))
    return Forest(vectors, node_counts, leaf_indices, sizes, steps)


class _Frontier:
    """The nodes that have no parent yet: a doubly linked list and a queue per sentence."""

    def __init__(self, first_nodes: list[int], lengths: list[int], node_count: int) -> None:
        self._previous = [_NO_NODE] * node_count
        self._next = [_NO_NODE] * node_count
        # The index of each node's first leaf.
        self._starts = list(range(node_count))
        self._queues: list[list[_Candidate]] = [[] for _ in lengths]
        self._unscored_pairs: list[tuple[int, int]] = []
        self._unscored_sentences: list[int] = []
        for sentence, (first_node, length) in enumerate(zip(first_nodes, lengths)):
            for leaf in range(first_node, first_node + length - 1):
                self._link_nodes(sentence, leaf, leaf + 1)

    def get_unscored_pairs(self) -> np.ndarray:
        """Return the pairs that became adjacent after the last call of `enqueue_pairs`."""
        return np.array(self._unscored_pairs)

    def enqueue_pairs(self, errors: list[float]) -> None:
        """Make the unscored pairs candidates for a merge, with one error each."""
        for sentence, pair, error in zip(self._unscored_sentences, self._unscored_pairs, errors):
            heapq.heappush(self._queues[sentence], _Candidate(error, self._starts[pair[0]], *pair))
        self._unscored_pairs.clear()
        self._unscored_sentences.clear()

    def merge_pair(self, sentence: int, parent: int) -> tuple[int, int]:
        """Replace the best candidate of `sentence` with the node `parent`, and return its nodes."""
        _, start, left, right = heapq.heappop(self._queues[sentence])
        # A candidate is stale if one of its nodes has since been merged with another node.
        while self._next[left] != right:
            _, start, left, right = heapq.heappop(self._queues[sentence])
        self._starts[parent] = start
        if self._previous[left] != _NO_NODE:
            self._link_nodes(sentence, self._previous[left], parent)
        if self._next[right] != _NO_NODE:
            self._link_nodes(sentence, parent, self._next[right])
        self._next[left] = _NO_NODE
        self._next[right] = _NO_NODE
        return left, right

    def _link_nodes(self, sentence: int, left: int, right: int) -> None:
        self._next[left] = right
        self._previous[right] = left
        self._unscored_pairs.append((left, right))
        self._unscored_sentences.append(sentence)
