"""The two representations of a source text: its hypervector, or a sentence model of its words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from spacy.language import Language
from thinc.api import Model, Ragged, chain, reduce_max

from ..analysis.encoders import get_encoder
from ..features.doc_data.word_vector_cache import get_word_vectors
from ..layers.activations import build_relu
from ..layers.convolution import build_wide_convolution
from ..layers.dense_layers import build_dropout, build_linear, draw_weights, set_parameter
from ..layers.sparse_embedding import build_embedding, build_one_hot_rows
from ..pipeline.texts import check_iterable
from ..serialization import Content, read_array
from ..vsa.encoding import encode_records
from ..vsa.ragged import ENTRY_DTYPE, SparseVectors
from ..vsa.space import Space
from .corpus import Corpus
from .vocabulary import InputText, TokenizedText, Vocabulary, tokenize_texts

_SOURCE_WIDTH = 256
_MAX_COORDINATE_COUNT = 2**15
_TOKEN_WIDTH = 128
_CONVOLUTION_WINDOW = 3
# Inputs are multiplied by this, which scales the effective learning rate of their embeddings.
_INPUT_GAIN = 3.0
_NO_ROWS = SparseVectors.from_singleton_rows(np.zeros(0, ENTRY_DTYPE))


@dataclass(frozen=True)
class SourceSetup:
    """The pipeline that reads source texts, the name of its encoder, and `min_count`."""

    nlp: Language
    encoder_name: str
    min_count: int


@dataclass(frozen=True)
class HypervectorSource:
    """A learned linear map of the source's hypervector.

    space (Space): The encoder's space.
    coordinates (np.ndarray): The coordinates that have weights, ascending: those with the largest
        sum of squares in training. The others are mostly rare features, and are ignored.
    """

    space: Space
    coordinates: np.ndarray

    @classmethod
    def fit(cls, setup: SourceSetup, texts: Iterable[InputText]) -> tuple[Self, SparseVectors]:
        """Select the coordinates. Also returns the model's input for `texts`."""
        space = get_encoder(setup.nlp, setup.encoder_name).space
        vectors = _encode_hypervectors(setup, texts)
        if not len(vectors.items):
            raise ValueError(
                f"The encoder finds no feature in the {len(vectors):,} training sources. "
                "Pass texts that are not empty."
            )
        squared_sums = np.bincount(vectors.items["coordinate"], vectors.items["value"] ** 2)
        used = np.flatnonzero(squared_sums)
        largest = used[np.argsort(-squared_sums[used], kind="stable")[:_MAX_COORDINATE_COUNT]]
        source = cls(space, np.sort(largest).astype(np.int32))
        return source, source._select_coordinates(vectors)

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`."""
        space = Space.from_json(content["space"])
        return cls(space, read_array(content["coordinates"], "<i4", below=space.width))

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {"space": self.space.json, "coordinates": self.coordinates.astype("<i4").tobytes()}

    def check_setup(self, setup: SourceSetup) -> None:
        """Raise ValueError unless the pipeline's encoder has the space of the training."""
        space = get_encoder(setup.nlp, setup.encoder_name).space
        if space != self.space:
            raise ValueError(
                f"The encoder {setup.encoder_name!r} has other settings than the generator was "
                f"trained with ({self.space.describe_differences(space)}). Use the pipeline that "
                "it was trained with."
            )

    def read_texts(self, setup: SourceSetup, texts: Iterable[InputText]) -> SparseVectors:
        """Compute the model's input, whose coordinates are indices into `coordinates`."""
        self.check_setup(setup)
        return self._select_coordinates(_encode_hypervectors(setup, texts))

    def build_model(self, output_width: int, rng: np.random.Generator) -> Model:
        """Build the layer from the result of `read_texts` to one row of offsets per text."""
        table = draw_weights(rng, (len(self.coordinates), _SOURCE_WIDTH), 0.02)
        return chain(
            Model("hypervector_projection", _forward_projection, layers=[build_embedding(table)]),
            build_dropout(rng),
            build_linear(_SOURCE_WIDTH, output_width, rng),
        )

    def _select_coordinates(self, vectors: SparseVectors) -> SparseVectors:
        selected = vectors.filter_items(np.isin(vectors.items["coordinate"], self.coordinates))
        selected.items["coordinate"] = self.coordinates.searchsorted(selected.items["coordinate"])
        return selected


def _encode_hypervectors(setup: SourceSetup, texts: Iterable[InputText]) -> SparseVectors:
    check_iterable("sources", texts)
    encoder = get_encoder(setup.nlp, setup.encoder_name)
    word_vectors = get_word_vectors(encoder.space, setup.nlp.vocab)
    parts = [
        encode_records(encoder.space, batch.records, word_vectors)
        for batch in encoder.read_records(texts)
    ]
    return SparseVectors.concatenate([_NO_ROWS, *parts])


def _forward_projection(
    model: Model, X: SparseVectors, is_train: bool
) -> tuple[np.ndarray, Callable]:
    matrix = X.to_csr(len(model.layers[0].get_param("E")))
    matrix.data *= _INPUT_GAIN
    return model.layers[0](matrix, is_train)


@dataclass(frozen=True)
class SentenceModelSource:
    """A Max-TDNN sentence model of the source's lower-cased words, trained with the generator.

    vocabulary (Vocabulary): The known source words.
    """

    vocabulary: Vocabulary

    @classmethod
    def fit(cls, setup: SourceSetup, texts: Iterable[InputText]) -> tuple[Self, SparseVectors]:
        """Collect the vocabulary. Also returns the model's input for `texts`."""
        tokenized = _tokenize_lowercase(setup, texts)
        source = cls(Vocabulary.build(tokenized, setup.min_count))
        return source, source._encode_words(tokenized)

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`."""
        return cls(Vocabulary.from_dict(content))

    def to_dict(self) -> Content:
        """Get the stored form."""
        return self.vocabulary.to_dict()

    def check_setup(self, setup: SourceSetup) -> None:
        """Accept any pipeline, because only its tokenizer is used."""

    def read_texts(self, setup: SourceSetup, texts: Iterable[InputText]) -> SparseVectors:
        """Compute the model's input, whose coordinates are the word ids in text order."""
        return self._encode_words(_tokenize_lowercase(setup, texts))

    def build_model(self, output_width: int, rng: np.random.Generator) -> Model:
        """Build the layer from the result of `read_texts` to one row of offsets per text."""
        table = draw_weights(rng, (len(self.vocabulary), _TOKEN_WIDTH), 0.1)
        convolution = build_wide_convolution(_CONVOLUTION_WINDOW, rows=1, maps=_SOURCE_WIDTH)
        fan_in = _CONVOLUTION_WINDOW * _TOKEN_WIDTH
        filters = draw_weights(rng, (1, fan_in, _SOURCE_WIDTH), 0.5 / fan_in**0.5)
        set_parameter(convolution, "W", filters)
        convolution.set_param("b", convolution.ops.alloc1f(_SOURCE_WIDTH))
        return chain(
            Model("sentence_matrix", _forward_sentence_matrix, layers=[build_embedding(table)]),
            convolution,
            reduce_max(),
            build_relu(),
            build_dropout(rng),
            build_linear(_SOURCE_WIDTH, output_width, rng),
        )

    def _encode_words(self, texts: list[TokenizedText]) -> SparseVectors:
        # With its end mark, no text is empty.
        corpus = Corpus.build(self.vocabulary.encode_words(text.words) for text in texts)
        items = np.ones(len(corpus.word_ids), ENTRY_DTYPE)
        items["coordinate"] = corpus.word_ids
        return SparseVectors(items, np.append(corpus.starts, len(items)))


def _tokenize_lowercase(setup: SourceSetup, texts: Iterable[InputText]) -> list[TokenizedText]:
    return [
        text._replace(words=[word.lower() for word in text.words])
        for text in tokenize_texts(setup.nlp, "sources", texts)
    ]


def _forward_sentence_matrix(
    model: Model, X: SparseVectors, is_train: bool
) -> tuple[Ragged, Callable]:
    selection = build_one_hot_rows(X.items["coordinate"], len(model.layers[0].get_param("E")))
    selection.data *= _INPUT_GAIN
    vectors, backprop_embedding = model.layers[0](selection, is_train)
    lengths = model.ops.asarray1i(np.diff(X.offsets).tolist())
    return Ragged(vectors, lengths), lambda dY: backprop_embedding(dY.data)


type Source = HypervectorSource | SentenceModelSource

SOURCE_TYPES: frozendict[str, type[Source]] = frozendict(
    hypervector=HypervectorSource, sentence_model=SentenceModelSource
)
