"""Truncated backpropagation through time: Adam for dense weights, Adagrad for embedding rows."""

import math

import numpy as np
from scipy.special import log_softmax
from thinc.api import Adam

from ..layers.sparse_embedding import EMBEDDING_NAME, RowAdagrad
from .network import Network
from .recurrence import Turns
from .sentence_model import Sentences

_SEQUENCE_LENGTH = 24
_SEQUENCES_PER_BATCH = 16
_DEFAULT_EPOCH_COUNT = 4
# A small corpus has few batches, so by default it gets more epochs.
_DEFAULT_MIN_STEP_COUNT = 150
_WARMUP_STEP_COUNT = 30
_DENSE_LEARN_RATE = 4e-3
_EMBEDDING_LEARN_RATE = 0.015
_DROPOUT_RATE = 0.25


def train_network(
    network: Network,
    sentences: Sentences,
    turns: Turns,
    act_ids: np.ndarray,
    *,
    epoch_count: int | None,
    rng: np.random.Generator,
) -> list[float]:
    """Train a new network in place.

    network (Network): The network.
    sentences (Sentences): The utterances of all conversations, concatenated.
    turns (Turns): One row per utterance.
    act_ids (np.ndarray): Each utterance's index in `network.acts`.
    epoch_count (int | None): The number of passes, or None to derive it from the corpus size.
    rng (np.random.Generator): The source of the batch order.
    RETURNS (list[float]): The mean cross-entropy of each epoch.
    """
    layers = network.list_layers()
    for layer in layers:
        if "dropout_rate" in layer.attrs:
            layer.attrs["dropout_rate"] = _DROPOUT_RATE
    adam = Adam(L2=0.0, grad_clip=1.0, use_averages=False)
    row_optimizers = [RowAdagrad(layer) for layer in layers if layer.name == EMBEDDING_NAME]
    batch_count = math.ceil(len(act_ids) / (_SEQUENCE_LENGTH * _SEQUENCES_PER_BATCH))
    epoch_count = epoch_count or max(
        _DEFAULT_EPOCH_COUNT, math.ceil(_DEFAULT_MIN_STEP_COUNT / batch_count)
    )
    step_count = epoch_count * batch_count
    batches = (*_draw_batches(len(act_ids), batch_count, rng) for _ in range(epoch_count))
    losses = []
    for step, rows in enumerate(batches):
        output, backprop = network.run_sequences(sentences, turns, rows, is_train=True)
        log_probabilities = log_softmax(output.logits, axis=-1)
        is_gold = act_ids[rows][..., None] == np.arange(len(network.acts))
        losses.append(-log_probabilities[is_gold].mean())
        backprop((np.exp(log_probabilities) - is_gold) / rows.size)
        scale = min((step + 1) / _WARMUP_STEP_COUNT, 1 - step / step_count)
        for row_optimizer in row_optimizers:
            row_optimizer.update_rows(scale * _EMBEDDING_LEARN_RATE)
        adam.learn_rate = scale * _DENSE_LEARN_RATE
        for layer in layers:
            if layer.param_names:
                layer.finish_update(adam)
    return np.reshape(losses, (epoch_count, batch_count)).mean(axis=1).tolist()


def _draw_batches(row_count: int, batch_count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Cut the utterances into sequences at a random offset, as (step, sequence) index arrays.

    A sequence may span conversations and wrap around, because the state is reset at each start.
    """
    starts = np.arange(0, row_count, _SEQUENCE_LENGTH) + rng.integers(_SEQUENCE_LENGTH)
    rows = (np.arange(_SEQUENCE_LENGTH)[:, None] + rng.permutation(starts)) % row_count
    return np.array_split(rows, batch_count, axis=1)
