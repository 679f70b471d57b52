"""The training loop: a sampled softmax, Adam for dense weights and Adagrad for embedding rows."""

import math
from typing import NamedTuple

import numpy as np
from thinc.api import Adam

from ..layers.dense_layers import set_parameter
from ..layers.sparse_embedding import EMBEDDING_NAME, RowAdagrad
from .corpus import Corpus
from .network import Network
from .settings import TrainingSettings
from .softmax import compute_inclusion_probabilities

_BATCH_SIZE = 1024
_NEGATIVE_COUNT = 512
_DENSE_LEARN_RATE = 4e-3
_EMBEDDING_LEARN_RATE = 0.1
_DENSE_WEIGHT_DECAY = 0.1
# The fraction by which embeddings shrink per update. It acts mostly on those of rare words.
_MAX_EMBEDDING_DECAY = 5e-4
# In a large corpus, this keeps a rare word's embedding from vanishing between its occurrences.
_MAX_EMBEDDING_DECAY_PER_EPOCH = 0.5
# Decay visits whole tables, so it is applied once in this many updates.
_EMBEDDING_DECAY_INTERVAL = 16
_WARMUP_STEP_COUNT = 50
_DEFAULT_EPOCH_COUNT = 4
# A small corpus has few batches, so by default it gets more epochs.
_DEFAULT_MIN_STEP_COUNT = 200
# Keeps the log frequency of the unknown word finite if it does not occur.
_COUNT_SMOOTHING = 0.1


class EpochResult(NamedTuple):
    """The result of one pass over the training texts.

    loss (float): The mean sampled softmax loss per token. It is not a log perplexity.
    dev_perplexity (float | None): The perplexity of the dev texts, if there are any.
    """

    loss: float
    dev_perplexity: float | None


class _NetworkOptimizer:
    """Updates all parameters, at a rate that rises briefly and then falls linearly to zero."""

    def __init__(self, network: Network, epoch_count: int, batch_count: int) -> None:
        self._layers = network.list_layers()
        self._adam = Adam(grad_clip=0.0, use_averages=False)
        self._embeddings = [layer for layer in self._layers if layer.name == EMBEDDING_NAME]
        self._row_optimizers = [RowAdagrad(layer) for layer in self._embeddings]
        self._decay = min(_MAX_EMBEDDING_DECAY, _MAX_EMBEDDING_DECAY_PER_EPOCH / batch_count)
        self._step_count = epoch_count * batch_count
        self._step = 0

    def update_parameters(self) -> None:
        scale = min((self._step + 1) / _WARMUP_STEP_COUNT, 1 - self._step / self._step_count)
        self._step += 1
        for row_optimizer in self._row_optimizers:
            row_optimizer.update_rows(scale * _EMBEDDING_LEARN_RATE)
        if self._step % _EMBEDDING_DECAY_INTERVAL == 0:
            for embedding in self._embeddings:
                table = np.asarray(embedding.get_param("E"))
                table *= 1 - scale * self._decay * _EMBEDDING_DECAY_INTERVAL
        self._adam.learn_rate = scale * _DENSE_LEARN_RATE
        for layer in self._layers:
            # An embedding table has no dense gradient. Decay would flatten the unigram biases.
            for name in filter(layer.has_grad, layer.param_names):
                self._adam.L2 = _DENSE_WEIGHT_DECAY if name == "W" else 0.0
                weights, gradient = self._adam(
                    (layer.id, name), layer.get_param(name), layer.get_grad(name)
                )
                layer.set_param(name, weights)
                layer.set_grad(name, gradient)


def train_network(
    network: Network,
    corpus: Corpus,
    dev_corpus: Corpus | None,
    settings: TrainingSettings,
    rng: np.random.Generator,
) -> list[EpochResult]:
    """Train a new network in place.

    network (Network): The network.
    corpus (Corpus): The training texts.
    dev_corpus (Corpus | None): If given, the epoch with its lowest perplexity is kept.
    settings (TrainingSettings): The epoch count and the dropout rate.
    rng (np.random.Generator): The source of the token order and of the negatives.
    RETURNS (list[EpochResult]): One result per epoch.
    RAISES (ValueError): If `dev_corpus` has no text.
    """
    word_count = len(network.softmax.get_param("b"))
    counts = np.bincount(corpus.word_ids, minlength=word_count) + _COUNT_SMOOTHING
    # Training starts from the unigram model.
    set_parameter(network.softmax, "b", np.log(counts / counts.sum()).astype(np.float32))
    inclusion_probabilities = compute_inclusion_probabilities(counts, _NEGATIVE_COUNT)
    for layer in network.list_layers():
        if "dropout_rate" in layer.attrs:
            layer.attrs["dropout_rate"] = settings.dropout
    batch_count = math.ceil(len(corpus.word_ids) / _BATCH_SIZE)
    epoch_count = settings.epoch_count or max(
        _DEFAULT_EPOCH_COUNT, math.ceil(_DEFAULT_MIN_STEP_COUNT / batch_count)
    )
    optimizer = _NetworkOptimizer(network, epoch_count, batch_count)

    results = []
    best_perplexity = math.inf
    best_parameters = None
    for _ in range(epoch_count):
        losses = []
        for token_indices in np.array_split(corpus.shuffle_tokens(rng), batch_count):
            negatives = np.flatnonzero(rng.random(word_count) < inclusion_probabilities)
            batch = corpus.get_batch(token_indices)
            losses.append(network.accumulate_gradients(batch, negatives, inclusion_probabilities))
            optimizer.update_parameters()
        perplexity = None if dev_corpus is None else network.compute_perplexity(dev_corpus)
        results.append(EpochResult(float(np.mean(losses)), perplexity))
        if perplexity is not None and perplexity < best_perplexity:
            best_perplexity = perplexity
            best_parameters = network.dump_parameters()
    if best_parameters:
        network.load_parameters(best_parameters)
    return results
