"""An utterance's vector: a convolution over its words, and a projection of its hypervector."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from thinc.api import Model, Ragged, chain, reduce_max

from ..features.doc_data.word_vector_cache import get_word_vectors
from ..layers.activations import build_relu
from ..layers.convolution import build_wide_convolution
from ..layers.dense_layers import build_dropout, build_linear, draw_weights, set_parameter
from ..layers.sparse_embedding import build_embedding
from ..pipeline.encoder import Encoder
from ..pipeline.texts import Text
from ..text.extraction import compile_word_specs, extract_texts
from ..text.ngram_kernel import SOURCE_START
from ..text.preparation import compose_characters, remove_markup
from ..vsa.encoding import encode_records
from ..vsa.ragged import RaggedArray, SparseVectors

# Saved weights depend on these sizes. Words and coordinates are hashed to the rows of a table.
_WORD_ROW_COUNT = 2**15
_COORDINATE_ROW_COUNT = 2**16
_WORD_WIDTH = 48
_PROJECTION_WIDTH = 32
_WINDOW = 3
_MAP_COUNT = 128
# Inputs are multiplied by this, which scales the effective learning rate of their embeddings.
_INPUT_GAIN = 3.0

# A word's vector is the sum of two rows: the word's, and one for the combination of these flags.
_WORD_DTYPE = np.dtype([("word_row", "i4"), ("flag_row", "i4")])
_IS_CAPITALIZED = 1
_IS_FIRST = 2
_IS_LAST = 4
_FLAG_ROW_COUNT = 8


class Sentences(NamedTuple):
    """The input of the sentence model, with one row per utterance in both fields."""

    words: RaggedArray
    hypervectors: SparseVectors

    def take_rows(self, rows: np.ndarray) -> Sentences:
        """Return a copy of the utterances with the indices `rows`."""
        return Sentences(self.words.take_rows(rows), self.hypervectors.take_rows(rows))


def encode_sentences(encoder: Encoder, texts: Sequence[Text]) -> Sentences:
    """Encode one or more texts, without adding strings to the pipeline's vocabulary."""
    word_vectors = get_word_vectors(encoder.space, encoder.nlp.vocab)
    words = []
    hypervectors = []
    for batch in encoder.read_records(texts):
        words.append(_encode_words(batch.texts))
        hypervectors.append(encode_records(encoder.space, batch.records, word_vectors))
        hypervectors[-1].items["coordinate"] %= _COORDINATE_ROW_COUNT
    return Sentences(RaggedArray.concatenate(words), SparseVectors.concatenate(hypervectors))


def _encode_words(texts: Sequence[str]) -> RaggedArray:
    output, offsets, _ = extract_texts(compile_word_specs(), texts)
    words = RaggedArray(np.zeros(offsets[-1], _WORD_DTYPE), offsets)
    rows = words.get_row_indices()
    # Word offsets refer to this form of the texts.
    prepared = [compose_characters(remove_markup(text)) for text in texts]
    starts = output.locations[:, SOURCE_START].tolist()
    is_capitalized = [prepared[row][start].isupper() for row, start in zip(rows.tolist(), starts)]
    positions = np.arange(len(rows))
    words.items["word_row"] = _FLAG_ROW_COUNT + output.features["symbol"] % _WORD_ROW_COUNT
    words.items["flag_row"] = (
        _IS_CAPITALIZED * np.array(is_capitalized, bool)
        + _IS_FIRST * (positions == offsets[rows])
        + _IS_LAST * (positions == offsets[rows + 1] - 1)
    )
    # An empty text gets one placeholder, because thinc's Ragged loses the width of an empty array.
    is_empty = np.diff(offsets) == 0
    items = np.insert(words.items, offsets[:-1][is_empty], np.zeros(1, _WORD_DTYPE))
    return RaggedArray(items, offsets + np.append(0, is_empty.cumsum()))


def build_sentence_model(width: int, rng: np.random.Generator) -> Model[Sentences, np.ndarray]:
    """Build the layer from utterances to one vector of `width` values each."""
    word_table = draw_weights(rng, (_FLAG_ROW_COUNT + _WORD_ROW_COUNT, _WORD_WIDTH), 0.05)
    coordinate_table = draw_weights(rng, (_COORDINATE_ROW_COUNT, _PROJECTION_WIDTH), 0.02)
    convolution = build_wide_convolution(_WINDOW, rows=1, maps=_MAP_COUNT)
    fan_in = _WINDOW * _WORD_WIDTH
    set_parameter(convolution, "W", draw_weights(rng, (1, fan_in, _MAP_COUNT), 0.5 / fan_in**0.5))
    set_parameter(convolution, "b", np.zeros(_MAP_COUNT, np.float32))
    layers: list[Model] = [
        build_embedding(word_table),
        chain(convolution, reduce_max(), build_relu()),
        build_embedding(coordinate_table),
        chain(build_dropout(rng), build_linear(_MAP_COUNT + _PROJECTION_WIDTH, width, rng)),
    ]
    return Model("dialogue_sentence_model", _forward_sentence_model, layers=layers)


def _forward_sentence_model(
    model: Model, X: Sentences, is_train: bool
) -> tuple[np.ndarray, Callable]:
    word_embedding, time_delay_network, projection, output_layer = model.layers
    table_rows = X.words.items.view(np.int32)
    selection = csr_array(
        (
            np.full(len(table_rows), _INPUT_GAIN, np.float32),
            table_rows,
            np.arange(0, len(table_rows) + 1, 2),
        ),
        shape=(len(X.words.items), _FLAG_ROW_COUNT + _WORD_ROW_COUNT),
    )
    word_vectors, backprop_words = word_embedding(selection, is_train)
    lengths = model.ops.asarray1i(np.diff(X.words.offsets).tolist())
    pooled, backprop_pooled = time_delay_network(Ragged(word_vectors, lengths), is_train)
    hypervectors = X.hypervectors.to_csr(_COORDINATE_ROW_COUNT)
    hypervectors.data *= _INPUT_GAIN
    projected, backprop_projected = projection(hypervectors, is_train)
    Y, backprop_output = output_layer(np.hstack([pooled, projected]), is_train)

    def backprop(dY: np.ndarray) -> None:
        d_pooled, d_projected = np.hsplit(backprop_output(dY), [_MAP_COUNT])
        backprop_words(backprop_pooled(d_pooled).data)
        backprop_projected(d_projected)

    return Y, backprop
