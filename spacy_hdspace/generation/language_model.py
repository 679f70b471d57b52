"""The log-bilinear language model: training, scoring and sampling."""

from collections.abc import Iterable
from typing import NamedTuple, override

import numpy as np
from spacy.language import Language

from ..layers.persistence import PersistentModel, check_language
from ..serialization import Content
from ..validation import check_int, check_number
from .corpus import Corpus
from .decoding import MAX_LENGTH, sample_sequence
from .network import Network
from .settings import MAX_SEED, ModelSettings, TrainingSettings
from .training import EpochResult, train_network
from .vocabulary import InputText, Vocabulary, tokenize_texts


class _State(NamedTuple):
    settings: ModelSettings
    lang: str
    vocabulary: Vocabulary
    network: Network


class LanguageModel(PersistentModel[_State]):
    """A log-bilinear language model. Each text is modelled on its own, with a start and an end.

    nlp (Language): The pipeline whose tokenizer splits strings. Its components do not run.
    width (int): The number of dimensions of a word embedding.
    context_size (int): The number of preceding words that have a context matrix each, at most 32.
    history (bool): Whether the sum of the 32 preceding embeddings has one more context matrix.
    nonlinearity (str | None): None for the log-bilinear model, "tanh" to apply tanh to the
        predicted embedding, or "relu" to predict it through a hidden layer.
    hidden_width (int): The width of the hidden layer of "relu".
    min_count (int): The training frequency below which a word counts as the unknown word.
    RAISES (ValueError): If a setting is out of range.
    """

    _file_kind = "language_model"

    def __init__(
        self,
        nlp: Language,
        *,
        width: int = 128,
        context_size: int = 5,
        history: bool = True,
        nonlinearity: str | None = None,
        hidden_width: int = 256,
        min_count: int = 2,
    ) -> None:
        self.nlp = nlp
        self._settings = ModelSettings(
            width=width,
            context_size=context_size,
            history=history,
            nonlinearity=nonlinearity,
            hidden_width=hidden_width,
            min_count=min_count,
        )

    @property
    def words(self) -> tuple[str, ...]:
        """RETURNS (tuple[str, ...]): The known words, most frequent first."""
        return self._get_state().vocabulary.words

    def train(
        self,
        texts: Iterable[InputText],
        *,
        dev_texts: Iterable[InputText] | None = None,
        epoch_count: int | None = None,
        dropout: float = 0.15,
        seed: int = 0,
    ) -> list[EpochResult]:
        """Learn a new vocabulary and new weights. After an exception the model is unchanged.

        texts (Iterable[str | Doc | Span]): The training texts.
        dev_texts (Iterable[str | Doc | Span] | None): Held-out texts. If given, the epoch with
            their lowest perplexity is kept.
        epoch_count (int | None): The number of passes over `texts`. By default 4, or as many as
            a small corpus needs for 200 updates.
        dropout (float): The dropout rate, in [0, 0.9].
        seed (int): The random seed. Equal inputs and seeds give equal weights on one machine.
        RETURNS (list[EpochResult]): The loss and the dev perplexity of each epoch.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If a setting is out of range, or no word occurs `min_count` times.
        """
        training_settings = TrainingSettings(epoch_count=epoch_count, dropout=dropout, seed=seed)
        tokenized = list(tokenize_texts(self.nlp, "texts", texts))
        vocabulary = Vocabulary.build(tokenized, self._settings.min_count)
        corpus = Corpus.build(vocabulary.encode_words(text.words) for text in tokenized)
        dev_corpus = None
        if dev_texts is not None:
            dev_corpus = self._read_corpus(vocabulary, "dev_texts", dev_texts)
        rng = np.random.default_rng(seed)
        network = Network.build(self._settings, len(vocabulary), None, rng)
        results = train_network(network, corpus, dev_corpus, training_settings, rng)
        self._state = _State(self._settings, str(self.nlp.lang), vocabulary, network)
        return results

    def score(self, texts: Iterable[InputText]) -> np.ndarray:
        """Compute the natural log probability of each text, including its end.

        texts (Iterable[str | Doc | Span]): The texts. All unknown words count as one word.
        RETURNS (np.ndarray): One float64 value per text.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If the model is not trained.
        """
        state = self._get_state()
        return state.network.score_texts(self._read_corpus(state.vocabulary, "texts", texts))

    def compute_perplexity(self, texts: Iterable[InputText]) -> float:
        """Compute the perplexity per token. The end of each text counts as a token.

        texts (Iterable[str | Doc | Span]): At least one text.
        RETURNS (float): The perplexity, normalized exactly over the vocabulary.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If the model is not trained, or there is no text.
        """
        state = self._get_state()
        return state.network.compute_perplexity(self._read_corpus(state.vocabulary, "texts", texts))

    def sample(
        self,
        count: int = 1,
        *,
        prefix: InputText = "",
        temperature: float = 1.0,
        max_length: int = 100,
        seed: int | None = None,
    ) -> list[str]:
        """Draw texts from the model's distribution over the known words.

        count (int): The number of texts.
        prefix (str | Doc | Span): The words that every text starts with.
        temperature (float): Divides the logits. 0 takes the most probable word in each step.
        max_length (int): The maximum number of words after the prefix.
        seed (int | None): The random seed, or None for other texts in each call.
        RETURNS (list[str]): The texts, including the prefix.
        RAISES (ValueError): If the model is not trained, or a parameter is out of range.
        """
        state = self._get_state()
        check_int("count", count, 0)
        check_number("temperature", temperature, 0, 100)
        check_int("max_length", max_length, 0, MAX_LENGTH)
        if seed is not None:
            check_int("seed", seed, 0, MAX_SEED)
        (tokenized,) = tokenize_texts(self.nlp, "prefix", [prefix])
        prefix_ids = state.vocabulary.encode_words(tokenized.words)
        rng = np.random.default_rng(seed)
        sequences = (
            sample_sequence(
                state.network.score_next_words,
                prefix_ids,
                max_length=max_length,
                temperature=temperature,
                rng=rng,
            )
            for _ in range(count)
        )
        return [state.vocabulary.decode_ids(word_ids, prefix=tokenized) for word_ids in sequences]

    def _read_corpus(self, vocabulary: Vocabulary, name: str, texts: Iterable[InputText]) -> Corpus:
        tokenized = tokenize_texts(self.nlp, name, texts)
        return Corpus.build(vocabulary.encode_words(text.words) for text in tokenized)

    @override
    def _dump_state(self, state: _State) -> Content:
        return {
            "settings": state.settings.to_dict(),
            "lang": state.lang,
            "vocabulary": state.vocabulary.to_dict(),
            "parameters": state.network.dump_parameters(),
        }

    @override
    def _parse_state(self, content: Content) -> _State:
        settings = ModelSettings.from_dict(content["settings"])
        vocabulary = Vocabulary.from_dict(content["vocabulary"])
        network = Network.build(settings, len(vocabulary), None, np.random.default_rng(0))
        network.load_parameters(content["parameters"])
        return _State(settings, content["lang"], vocabulary, network)

    @override
    def _restore_state(self, state: _State) -> None:
        check_language("nlp", self.nlp, state.lang)
        self._settings = state.settings
        self._state = state
