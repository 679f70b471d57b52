"""The optional input of the pair classifier: how the nodes of a recursive autoencoder agree.

As in Socher et al. (2011), "Dynamic Pooling and Unfolding Recursive Autoencoders for Paraphrase
Detection", the leaves are fixed word vectors, the autoencoder is trained without labels, and every
node of one text is compared with every node of the other. Here the distances are pooled by phrase
length instead of by position, so the result is symmetric in the two texts.
"""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple, Self, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab
from thinc.api import Adam, Model, NumpyOps, Ragged
from thinc.types import Floats2d

from ..layers.dense_layers import draw_weights, set_parameter
from ..layers.tree_encoder import build_tree_encoder, encode_forest
from ..pipeline.texts import Text
from ..serialization import Content, read_array
from ..vsa.algebra import normalize_l2
from ..vsa.records import WordVectors
from ..vsa.space import Space

# Time and memory grow with the product of the lengths of a pair's texts.
MAX_TOKEN_COUNT = 1000
_WIDTH = 96
_SEED_SPACE = Space(width=_WIDTH, nonzeros=_WIDTH, seed=0)
# The minimum token count of each group of nodes.
_GROUP_SIZES = (1, 2, 3, 5, 9)
# Two statistics per group and text, and the distance of the roots.
NODE_STATISTIC_COUNT = 4 * len(_GROUP_SIZES) + 1
_BATCH_SIZE = 32
_MAX_UPDATE_COUNT = 200
_LEARN_RATE = 0.003


class Lexicon(NamedTuple):
    """The encoder's word vectors, and the vocabulary that maps words to their rows."""

    vocab: Vocab
    vectors: WordVectors

    def find_row(self, word: str) -> int:
        """Return -1 if the word has no vector, or is a number: all numbers have similar vectors."""
        if any(map(str.isdigit, word)):
            return -1
        get_row = self.vocab.vectors.key2row.get
        return get_row(self.vocab.strings[word], get_row(self.vocab.strings[word.lower()], -1))


class _Tree(NamedTuple):
    vectors: np.ndarray
    sizes: np.ndarray


def tokenize_texts(nlp: Language, texts: Sequence[Text], first_row: int) -> list[list[str]]:
    """Get the words of a batch of pairs. Raises ValueError above `MAX_TOKEN_COUNT` tokens."""
    word_lists = []
    for index, text in enumerate(texts):
        if not isinstance(text, Doc | Span):
            text = nlp.make_doc(text if isinstance(text, str) else text.text)
        if len(text) > MAX_TOKEN_COUNT:
            raise ValueError(
                f"A text in row {first_row + index // 2} has {len(text):,} tokens, and the limit "
                f"with use_autoencoder=True is {MAX_TOKEN_COUNT:,}. Split the text."
            )
        word_lists.append([token.text for token in text if not token.is_space])
    return word_lists


class NodeComparer:
    """A recursive autoencoder over projected word vectors, or over seeds for other words."""

    def __init__(self, vector_width: int) -> None:
        rng = np.random.default_rng(0)
        self._projection = draw_weights(rng, (vector_width, _WIDTH), 1.0)
        self._network: Model = build_tree_encoder(
            _WIDTH,
            reconstruction_weight=1.0,
            init_W=lambda ops, shape: draw_weights(rng, shape, _WIDTH**-0.5),
        )
        self._network.ops = NumpyOps()
        self._network.initialize()

    def train(self, word_lists: Sequence[list[str]], lexicon: Lexicon) -> None:
        """Minimize the reconstruction error for one epoch, on a sample if there are many texts."""
        order = np.random.default_rng(0).permutation(len(word_lists))
        optimizer = Adam(_LEARN_RATE, use_averages=False)
        for indices in batched(order[: _MAX_UPDATE_COUNT * _BATCH_SIZE], _BATCH_SIZE, strict=False):
            leaves = self._embed_words([word_lists[index] for index in indices], lexicon)
            nodes, backprop = self._network.begin_update(leaves)
            backprop(Ragged(np.zeros_like(nodes.data), nodes.lengths))
            self._network.finish_update(optimizer)

    def compute_statistics(self, word_lists: Sequence[list[str]], lexicon: Lexicon) -> np.ndarray:
        """Compare the texts 2i and 2i + 1. Returns shape (pair_count, NODE_STATISTIC_COUNT)."""
        forest = encode_forest(self._network, self._embed_words(word_lists, lexicon))
        ends = forest.node_counts.cumsum()[:-1]
        trees = list(map(_Tree, np.split(forest.vectors, ends), np.split(forest.sizes, ends)))
        return np.array(list(map(_compare_trees, trees[::2], trees[1::2])))

    def to_dict(self) -> Content:
        """Get the stored form."""
        parameters = {name: self._network.get_param(name) for name in self._network.param_names}
        arrays = {**parameters, "projection": self._projection}
        return {name: np.asarray(array, "<f4").tobytes() for name, array in arrays.items()}

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`. Raises ValueError if an array has another shape."""
        comparer = cls(vector_width=0)
        network = comparer._network
        for name in network.param_names:
            shape = network.get_param(name).shape
            set_parameter(network, name, read_array(content[name], "<f4").reshape(shape))
        comparer._projection = read_array(content["projection"], "<f4").reshape(-1, _WIDTH)
        return comparer

    def _embed_words(self, word_lists: Sequence[list[str]], lexicon: Lexicon) -> Ragged:
        words = [*word_list for word_list in word_lists]
        seeds = _SEED_SPACE.get_seed_entries([word.casefold() for word in words])
        leaves = np.zeros((len(words), _WIDTH), np.float32)
        np.put_along_axis(leaves, seeds.coordinates, seeds.signs, axis=1)
        if len(lexicon.vectors.table):
            rows = np.array([lexicon.find_row(word) for word in words], int)
            unit_vectors = normalize_l2(lexicon.vectors.table[rows[rows >= 0]])
            leaves[rows >= 0] = (unit_vectors - lexicon.vectors.centre) @ self._projection
        lengths = self._network.ops.asarray1i(list(map(len, word_lists)))
        return Ragged(cast(Floats2d, leaves), lengths)


def _compare_trees(first: _Tree, second: _Tree) -> np.ndarray:
    """Pool each node's cosine distance to the nearest node of the other tree."""
    distances = 1 - first.vectors @ second.vectors.T
    pooled = [
        _pool_distances(distances.min(axis=1, initial=1), first.sizes),
        _pool_distances(distances.min(axis=0, initial=1), second.sizes),
    ]
    return np.append(np.sort(pooled, axis=0), distances[-1, -1] if distances.size else 1)


def _pool_distances(distances: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    groups = np.searchsorted(_GROUP_SIZES, sizes, side="right") - 1
    sums = np.bincount(groups, distances, minlength=len(_GROUP_SIZES))
    counts = np.bincount(groups, minlength=len(_GROUP_SIZES))
    return np.append(sums / np.maximum(counts, 1), np.log1p(sums))
