"""The output layer: a softmax over the vocabulary whose weights are the input embeddings."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from thinc.api import Model
from thinc.types import Floats1d

from ..layers.sparse_embedding import build_one_hot_rows

_SAMPLING_EXPONENT = 0.75


class SampledSoftmaxInput(NamedTuple):
    """The input of the sampled softmax.

    predictions (np.ndarray): The predicted embedding of each token.
    targets (np.ndarray): The word id of each token.
    negatives (np.ndarray): Distinct word ids, which all tokens are contrasted with.
    inclusion_probabilities (np.ndarray): Each word's probability of being in `negatives`.
    """

    predictions: np.ndarray
    targets: np.ndarray
    negatives: np.ndarray
    inclusion_probabilities: np.ndarray


def build_sampled_softmax(embedding: Model, word_count: int) -> Model[SampledSoftmaxInput, float]:
    """Build a layer that returns the mean cross-entropy of the targets against the negatives.

    Each logit is lowered by the log of its word's inclusion probability. The loss is then the
    exact likelihood of the target given the sampled set, and has the same optimum as the full
    softmax (Bengio and Senécal 2008). If every word is a negative, the two are equal.
    """
    return Model(
        "sampled_softmax",
        _forward_sampled_softmax,
        layers=[embedding],
        params={"b": embedding.ops.alloc1f(word_count)},
    )


def _forward_sampled_softmax(
    model: Model, X: SampledSoftmaxInput, is_train: bool
) -> tuple[float, Callable]:
    bias = np.asarray(model.get_param("b"))
    token_count = len(X.targets)
    word_ids = np.concatenate([X.targets, X.negatives])
    vectors, backprop_embedding = model.layers[0](build_one_hot_rows(word_ids, len(bias)), is_train)
    target_vectors, negative_vectors = np.split(vectors, [token_count])
    offsets = bias[word_ids] - np.log(X.inclusion_probabilities[word_ids])
    target_logits = np.vecdot(X.predictions, target_vectors) + offsets[:token_count]
    logits = X.predictions @ negative_vectors.T
    logits += offsets[token_count:]
    logits[X.targets[:, None] == X.negatives] = -np.inf

    maxima = np.maximum(logits.max(axis=1, initial=-np.inf), target_logits)
    logits -= maxima[:, None]
    exponentials = np.exp(logits, out=logits)
    target_exponentials = np.exp(target_logits - maxima)
    totals = exponentials.sum(axis=1) + target_exponentials
    loss = float(np.mean(np.log(totals) + maxima - target_logits))

    def backprop(d_loss: float) -> np.ndarray:
        scale = d_loss / token_count
        d_logits = exponentials * (scale / totals)[:, None]
        d_target_logits = scale * (target_exponentials / totals - 1)
        d_offsets = np.concatenate([d_target_logits, d_logits.sum(axis=0)])
        d_bias = np.bincount(word_ids, d_offsets, len(bias)).astype(bias.dtype)
        model.inc_grad("b", cast(Floats1d, d_bias))
        backprop_embedding(
            np.concatenate([d_target_logits[:, None] * X.predictions, d_logits.T @ X.predictions])
        )
        return d_target_logits[:, None] * target_vectors + d_logits @ negative_vectors

    return loss, backprop


def compute_log_probabilities(softmax: Model, predictions: np.ndarray) -> np.ndarray:
    """Compute the exactly normalized log probability of every word for each prediction."""
    logits = predictions @ np.asarray(softmax.layers[0].get_param("E")).T
    logits += softmax.get_param("b")
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def compute_inclusion_probabilities(counts: np.ndarray, sample_size: int) -> np.ndarray:
    """Compute `min(1, scale * counts ** 0.75)`, with the scale at which the sum is `sample_size`.

    counts (np.ndarray): The positive frequency of each word.
    sample_size (int): The expected number of negatives.
    RETURNS (np.ndarray): float32 probabilities, all 1 if there are at most `sample_size` words.
    """
    if len(counts) <= sample_size:
        return np.ones(len(counts), np.float32)
    weights = counts**_SAMPLING_EXPONENT
    tail_sums = np.sort(weights).cumsum()[::-1][:sample_size]
    # Entry k is the scale if exactly k words have probability 1. The true k gives the largest.
    scale = np.max((sample_size - np.arange(sample_size)) / tail_sums)
    return np.minimum(scale * weights, 1).astype(np.float32)
