"""The log-bilinear model conditioned on a source text, with beam search."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple, override

import numpy as np
from spacy.language import Language

from ..layers.persistence import PersistentModel, check_language
from ..serialization import Content
from ..validation import check_choice, check_int, check_number
from .corpus import Corpus
from .decoding import MAX_BEAM_SIZE, MAX_LENGTH, Hypothesis, search_beam
from .network import Network, get_offset_width
from .settings import ModelSettings, TrainingSettings
from .sources import SOURCE_TYPES, Source, SourceSetup
from .training import EpochResult, train_network
from .vocabulary import InputText, Vocabulary, tokenize_texts


class _State(NamedTuple):
    settings: ModelSettings
    conditioning: str
    source_lang: str
    target_lang: str
    source: Source
    vocabulary: Vocabulary
    network: Network


class ConditionalGenerator(PersistentModel[_State]):
    """Generates a target text from one vector that represents a source text.

    source_nlp (Language): The pipeline that reads source texts.
    target_nlp (Language): The pipeline whose tokenizer splits target strings.
    conditioning (str): "hypervector" for the vector of the encoder of `source_nlp`, or
        "sentence_model" for a convolutional sentence model, which needs only its tokenizer.
    encoder (str): The name of the `hdspace` component that "hypervector" reads.
    width (int): The number of dimensions of a target word's embedding.
    context_size (int): The number of preceding words that have a context matrix each, at most 32.
    history (bool): Whether the sum of the 32 preceding embeddings has one more context matrix.
        It tells the model which parts of the source it has already expressed.
    nonlinearity (str | None): None for the log-bilinear model, "tanh" to apply tanh to the
        predicted embedding, or "relu" to predict it through a hidden layer.
    hidden_width (int): The width of the hidden layer of "relu".
    min_count (int): The training frequency below which a word counts as the unknown word.
    RAISES (ValueError): If a setting is out of range.
    """

    _file_kind = "generator"

    def __init__(
        self,
        source_nlp: Language,
        target_nlp: Language,
        *,
        conditioning: str = "hypervector",
        encoder: str = "hdspace",
        width: int = 128,
        context_size: int = 3,
        history: bool = True,
        nonlinearity: str | None = "relu",
        hidden_width: int = 384,
        min_count: int = 2,
    ) -> None:
        check_choice("conditioning", conditioning, SOURCE_TYPES)
        self.source_nlp = source_nlp
        self.target_nlp = target_nlp
        self.encoder = encoder
        self._conditioning = conditioning
        self._settings = ModelSettings(
            width=width,
            context_size=context_size,
            history=history,
            nonlinearity=nonlinearity,
            hidden_width=hidden_width,
            min_count=min_count,
        )

    def train(
        self,
        sources: Iterable[InputText],
        targets: Iterable[InputText],
        *,
        dev_sources: Iterable[InputText] | None = None,
        dev_targets: Iterable[InputText] | None = None,
        epoch_count: int | None = None,
        dropout: float = 0.15,
        seed: int = 0,
    ) -> list[EpochResult]:
        """Learn a new vocabulary and new weights. After an exception the model is unchanged.

        sources (Iterable[str | Doc | Span]): The source texts.
        targets (Iterable[str | Doc | Span]): The text to generate for each source.
        dev_sources (Iterable[str | Doc | Span] | None): Held-out sources.
        dev_targets (Iterable[str | Doc | Span] | None): Their targets. If given, the epoch with
            their lowest perplexity is kept.
        epoch_count (int | None): The number of passes over the pairs. By default 4, or as many
            as a small corpus needs for 200 updates.
        dropout (float): The dropout rate, in [0, 0.9].
        seed (int): The random seed. Equal inputs and seeds give equal weights on one machine.
        RETURNS (list[EpochResult]): The loss and the dev perplexity of each epoch.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If a setting is out of range, sources and targets differ in length,
            the encoder is missing, all sources are empty, or no word occurs `min_count` times.
        """
        training_settings = TrainingSettings(epoch_count=epoch_count, dropout=dropout, seed=seed)
        if (dev_sources is None) != (dev_targets is None):
            raise ValueError("dev_sources and dev_targets must be given together, got only one.")
        source, inputs = SOURCE_TYPES[self._conditioning].fit(self._get_source_setup(), sources)
        tokenized = list(tokenize_texts(self.target_nlp, "targets", targets))
        vocabulary = Vocabulary.build(tokenized, self._settings.min_count)
        corpus = Corpus.build((vocabulary.encode_words(text.words) for text in tokenized), inputs)
        rng = np.random.default_rng(seed)
        state = _State(
            settings=self._settings,
            conditioning=self._conditioning,
            source_lang=str(self.source_nlp.lang),
            target_lang=str(self.target_nlp.lang),
            source=source,
            vocabulary=vocabulary,
            network=_build_network(self._settings, source, vocabulary, rng),
        )
        dev_corpus = None
        if dev_sources is not None and dev_targets is not None:
            dev_corpus = self._read_corpus(state, dev_sources, dev_targets)
        results = train_network(state.network, corpus, dev_corpus, training_settings, rng)
        self._state = state
        return results

    def generate(
        self,
        sources: Iterable[InputText],
        *,
        beam_size: int = 5,
        length_penalty: float = 1.3,
        max_length: int = 100,
    ) -> list[str]:
        """Generate the best text of a beam search for each source.

        sources (Iterable[str | Doc | Span]): The source texts.
        beam_size (int): The number of partial texts that are extended in each step.
        length_penalty (float): Texts are ranked by their log probability divided by their length
            to this power. 0 prefers short texts.
        max_length (int): The maximum number of words.
        RETURNS (list[str]): One text per source.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If the model is not trained, or a parameter is out of range.
        """
        beams = self._search_beams(sources, beam_size, length_penalty, max_length)
        return [hypotheses[0].text for hypotheses in beams]

    def generate_hypotheses(
        self,
        source: InputText,
        *,
        beam_size: int = 5,
        length_penalty: float = 1.3,
        max_length: int = 100,
    ) -> list[Hypothesis]:
        """Generate the n-best list of one source.

        source (str | Doc | Span): The source text.
        beam_size (int): The number of partial texts that are extended in each step.
        length_penalty (float): The exponent of the length in a text's score. See `generate`.
        max_length (int): The maximum number of words.
        RETURNS (list[Hypothesis]): Up to `beam_size` texts with their scores, best first.
        RAISES (TypeError): If `source` is not a text.
        RAISES (ValueError): If the model is not trained, or a parameter is out of range.
        """
        return next(self._search_beams([source], beam_size, length_penalty, max_length))

    def score(self, sources: Iterable[InputText], targets: Iterable[InputText]) -> np.ndarray:
        """Compute the natural log probability of each target, including its end, given its source.

        sources (Iterable[str | Doc | Span]): The source texts.
        targets (Iterable[str | Doc | Span]): One text per source.
        RETURNS (np.ndarray): One float64 value per pair.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If the model is not trained, or the lengths differ.
        """
        state = self._get_state()
        return state.network.score_texts(self._read_corpus(state, sources, targets))

    def compute_perplexity(
        self, sources: Iterable[InputText], targets: Iterable[InputText]
    ) -> float:
        """Compute the perplexity per target token. The end of each text counts as a token.

        sources (Iterable[str | Doc | Span]): At least one source text.
        targets (Iterable[str | Doc | Span]): One text per source.
        RETURNS (float): The perplexity, normalized exactly over the vocabulary.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If the model is not trained, the lengths differ or there is no text.
        """
        state = self._get_state()
        return state.network.compute_perplexity(self._read_corpus(state, sources, targets))

    def _search_beams(
        self, sources: Iterable[InputText], beam_size: int, length_penalty: float, max_length: int
    ) -> Iterator[list[Hypothesis]]:
        state = self._get_state()
        check_int("beam_size", beam_size, 1, MAX_BEAM_SIZE)
        check_number("length_penalty", length_penalty, 0, 10)
        check_int("max_length", max_length, 0, MAX_LENGTH)
        inputs = state.source.read_texts(self._get_source_setup(), sources)
        # One source at a time, so that not even rounding depends on the other sources.
        for row in range(len(inputs)):
            offsets = state.network.encode_sources(inputs.take_rows(np.array([row])))
            sequences = search_beam(
                partial(state.network.score_next_words, source_offsets=offsets),
                beam_size=beam_size,
                max_length=max_length,
                length_penalty=length_penalty,
            )
            yield [
                Hypothesis(state.vocabulary.decode_ids(word_ids), log_probability, score)
                for word_ids, log_probability, score in sequences
            ]

    def _get_source_setup(self) -> SourceSetup:
        return SourceSetup(self.source_nlp, self.encoder, self._settings.min_count)

    def _read_corpus(
        self, state: _State, sources: Iterable[InputText], targets: Iterable[InputText]
    ) -> Corpus:
        inputs = state.source.read_texts(self._get_source_setup(), sources)
        tokenized = tokenize_texts(self.target_nlp, "targets", targets)
        word_ids = (state.vocabulary.encode_words(text.words) for text in tokenized)
        return Corpus.build(word_ids, inputs)

    @override
    def _dump_state(self, state: _State) -> Content:
        return {
            "settings": state.settings.to_dict(),
            "conditioning": state.conditioning,
            "source_lang": state.source_lang,
            "target_lang": state.target_lang,
            "source": state.source.to_dict(),
            "vocabulary": state.vocabulary.to_dict(),
            "parameters": state.network.dump_parameters(),
        }

    @override
    def _parse_state(self, content: Content) -> _State:
        settings = ModelSettings.from_dict(content["settings"])
        source = SOURCE_TYPES[content["conditioning"]].from_dict(content["source"])
        vocabulary = Vocabulary.from_dict(content["vocabulary"])
        network = _build_network(settings, source, vocabulary, np.random.default_rng(0))
        network.load_parameters(content["parameters"])
        return _State(
            settings=settings,
            conditioning=content["conditioning"],
            source_lang=content["source_lang"],
            target_lang=content["target_lang"],
            source=source,
            vocabulary=vocabulary,
            network=network,
        )

    @override
    def _restore_state(self, state: _State) -> None:
        check_language("source_nlp", self.source_nlp, state.source_lang)
        check_language("target_nlp", self.target_nlp, state.target_lang)
        state.source.check_setup(self._get_source_setup())
        self._settings = state.settings
        self._conditioning = state.conditioning
        self._state = state


def _build_network(
    settings: ModelSettings, source: Source, vocabulary: Vocabulary, rng: np.random.Generator
) -> Network:
    source_model = source.build_model(get_offset_width(settings), rng)
    return Network.build(settings, len(vocabulary), source_model, rng)
