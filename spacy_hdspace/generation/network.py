"""The log-bilinear network (Mnih and Hinton 2007).

With embeddings R and context matrices C, the predicted embedding is p = sum_i C_i R(w[n - i]),
and P(w[n] | context) is proportional to exp(R(w[n]) . p + b(w[n])). A source text adds an offset
to the sum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from thinc.api import Model, chain

from ..layers.activations import build_relu, build_tanh
from ..layers.dense_layers import build_dropout, build_linear, draw_weights, set_parameter
from ..layers.sparse_embedding import build_embedding, build_one_hot_rows
from ..serialization import Content, read_array
from ..vsa.ragged import SparseVectors
from .corpus import PADDING_ID, Corpus, TokenBatch
from .settings import ModelSettings
from .softmax import (
    SampledSoftmaxInput,
    build_sampled_softmax,
    compute_log_probabilities,
)

_EMBEDDING_DEVIATION = 0.1
_HISTORY_WEIGHT = 0.3
# These bound the memory of scoring.
_MAX_SCORING_BATCH_SIZE = 1024
_MAX_LOGIT_COUNT = 2**21


class Contexts(NamedTuple):
    """What a prediction depends on.

    windows (np.ndarray): The preceding word ids of each token. See `TokenBatch`.
    source_offsets (np.ndarray | None): The source model's output for each token.
    """

    windows: np.ndarray
    source_offsets: np.ndarray | None


def get_offset_width(settings: ModelSettings) -> int:
    """Return a source model's output width. With a hidden layer, both layers get an offset."""
    return settings.width + (settings.hidden_width if settings.nonlinearity == "relu" else 0)


def build_predictor(
    embedding: Model, settings: ModelSettings, rng: np.random.Generator
) -> Model[Contexts, np.ndarray]:
    """Build the layer that predicts the next word's embedding.

    Its backprop callback returns the gradient of `source_offsets`.
    """
    input_width = settings.width * (settings.context_size + settings.history)
    sum_width = settings.hidden_width if settings.nonlinearity == "relu" else settings.width
    context_layer: Model = chain(build_dropout(rng), build_linear(input_width, sum_width, rng))
    output_layers: list[Model] = []
    if settings.nonlinearity == "tanh":
        output_layers = [build_tanh()]
    elif settings.nonlinearity == "relu":
        activation: Model = build_relu()
        output_linear = build_linear(sum_width, settings.width, rng)
        output_layers = [chain(activation, build_dropout(rng), output_linear)]
    return Model(
        "log_bilinear",
        _forward_predictor,
        layers=[embedding, context_layer, *output_layers],
        attrs={"settings": settings},
    )


def _forward_predictor(model: Model, X: Contexts, is_train: bool) -> tuple[np.ndarray, Callable]:
    embedding, context_layer, *output_layers = model.layers
    settings = model.attrs["settings"]
    selection = _build_context_selection(X.windows, settings, len(embedding.get_param("E")))
    vectors, backprop_embedding = embedding(selection, is_train)
    sums, backprop_context = context_layer(vectors.reshape(len(X.windows), -1), is_train)
    sum_width = sums.shape[1]
    has_output_offset = X.source_offsets is not None and X.source_offsets.shape[1] > sum_width
    if X.source_offsets is not None:
        sums += X.source_offsets[:, :sum_width]
    Y, backprop_output = output_layers[0](sums, is_train) if output_layers else (sums, np.asarray)
    if X.source_offsets is not None and has_output_offset:
        Y += X.source_offsets[:, sum_width:]

    def backprop(dY: np.ndarray) -> np.ndarray:
        d_sums = backprop_output(dY)
        backprop_embedding(backprop_context(d_sums).reshape(vectors.shape))
        return np.hstack([d_sums, dY]) if has_output_offset else d_sums

    return Y, backprop


def _build_context_selection(
    windows: np.ndarray, settings: ModelSettings, word_count: int
) -> csr_array:
    """Build one row per context position of each token, and then one for its history."""
    context = windows[:, : settings.context_size]
    word_ids = context
    weights = np.ones(context.shape, np.float32)
    row_lengths = context != PADDING_ID
    if settings.history:
        word_ids = np.hstack([context, windows])
        weights = np.hstack([weights, np.full(windows.shape, _HISTORY_WEIGHT, np.float32)])
        row_lengths = np.column_stack([row_lengths, (windows != PADDING_ID).sum(axis=1)])
    is_word = word_ids != PADDING_ID
    offsets = np.append(0, row_lengths.cumsum())
    return csr_array(
        (weights[is_word], word_ids[is_word], offsets), shape=(row_lengths.size, word_count)
    )


@dataclass(frozen=True)
class Network:
    """The thinc layers of one model.

    predictor (Model): From `Contexts` to predicted embeddings.
    softmax (Model): The output layer, which shares its embeddings with `predictor`.
    source_model (Model | None): From `SparseVectors` to one row of offsets per source.
    """

    predictor: Model
    softmax: Model
    source_model: Model | None

    @classmethod
    def build(
        cls,
        settings: ModelSettings,
        word_count: int,
        source_model: Model | None,
        rng: np.random.Generator,
    ) -> Network:
        """Build a randomly initialized network for a vocabulary of `word_count` ids."""
        table = draw_weights(rng, (word_count, settings.width), _EMBEDDING_DEVIATION)
        embedding = build_embedding(table)
        return cls(
            predictor=build_predictor(embedding, settings, rng),
            softmax=build_sampled_softmax(embedding, word_count),
            source_model=source_model,
        )

    def list_layers(self) -> list[Model]:
        """List each layer once, in the order that is part of the file format."""
        roots = filter(None, [self.predictor, self.softmax, self.source_model])
        return list(dict.fromkeys(*root.walk(order="dfs_pre") for root in roots))

    def accumulate_gradients(
        self, batch: TokenBatch, negatives: np.ndarray, inclusion_probabilities: np.ndarray
    ) -> float:
        """Backpropagate the sampled softmax loss of `batch`, and return the loss."""
        offsets = None
        if self.source_model:
            source_offsets, backprop_source = self.source_model.begin_update(batch.sources)
            offsets = source_offsets[batch.source_rows]
        predictions, backprop_predictor = self.predictor.begin_update(
            Contexts(batch.windows, offsets)
        )
        loss, backprop_softmax = self.softmax.begin_update(
            SampledSoftmaxInput(predictions, batch.targets, negatives, inclusion_probabilities)
        )
        d_offsets = backprop_predictor(backprop_softmax(1.0))
        if self.source_model:
            selection = build_one_hot_rows(batch.source_rows, len(source_offsets))
            backprop_source(selection.T @ d_offsets)
        return loss

    def encode_sources(self, sources: SparseVectors | None) -> np.ndarray | None:
        """Compute one row of offsets per source, or None if the network has no source model."""
        return self.source_model.predict(sources) if self.source_model else None

    def score_next_words(
        self, windows: np.ndarray, source_offsets: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute the log probability of every word after each window. Offsets are broadcast."""
        predictions = self.predictor.predict(Contexts(windows, source_offsets))
        return compute_log_probabilities(self.softmax, predictions)

    def score_texts(self, corpus: Corpus) -> np.ndarray:
        """Compute the log probability of each text, with its end mark."""
        token_count = len(corpus.word_ids)
        batch_size = min(
            _MAX_SCORING_BATCH_SIZE, _MAX_LOGIT_COUNT // len(self.softmax.get_param("b")) + 1
        )
        token_scores = np.zeros(token_count)
        for start in range(0, token_count, batch_size):
            token_indices = np.arange(start, min(start + batch_size, token_count))
            batch = corpus.get_batch(token_indices)
            offsets = self.encode_sources(batch.sources)
            if offsets is not None:
                offsets = offsets[batch.source_rows]
            scores = self.score_next_words(batch.windows, offsets)
            token_scores[token_indices] = scores[np.arange(len(scores)), batch.targets]
        return np.bincount(corpus.text_indices, token_scores).astype(np.float64)

    def compute_perplexity(self, corpus: Corpus) -> float:
        """Compute the perplexity per token. Raises ValueError if `corpus` has no text."""
        if not len(corpus.word_ids):
            raise ValueError("The perplexity needs at least one text, got none.")
        return float(np.exp(-self.score_texts(corpus).sum() / len(corpus.word_ids)))

    def dump_parameters(self) -> Content:
        """Copy each parameter to bytes, under its index."""
        return {
            str(index): np.asarray(layer.get_param(name), "<f4").tobytes()
            for index, (layer, name) in enumerate(self._list_parameters())
        }

    def load_parameters(self, content: Content) -> None:
        """Restore the result of `dump_parameters`. Raises ValueError if a shape differs."""
        for index, (layer, name) in enumerate(self._list_parameters()):
            shape = layer.get_param(name).shape
            set_parameter(layer, name, read_array(content[str(index)], "<f4").reshape(shape))

    def _list_parameters(self) -> list[tuple[Model, str]]:
        return [(layer, name) for layer in self.list_layers() for name in sorted(layer.param_names)]
