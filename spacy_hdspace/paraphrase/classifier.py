"""The public classifier of text pairs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, override

import numpy as np
from spacy.language import Language

from ..layers.persistence import PersistentModel, check_language
from ..pipeline.texts import Text
from ..serialization import Content
from ..validation import check_flags, check_number
from ..vsa.ragged import RaggedArray
from .agreement import STATISTICS_PER_FAMILY, PairFeatures, compute_agreement
from .inputs import Pair, iter_text_batches, validate_labels
from .node_agreement import NODE_STATISTIC_COUNT, Lexicon, NodeComparer, tokenize_texts
from .pair_encoder import PairEncoder
from .regression import LogisticModel


class _State(NamedTuple):
    lang: str
    encoder: PairEncoder
    comparer: NodeComparer | None
    model: LogisticModel


class ParaphraseClassifier(PersistentModel[_State]):
    """A classifier of whether two texts mean the same. Their order within a pair has no effect.

    nlp (Language): The pipeline that annotates the texts. It needs no `hdspace` component, and is
        not modified. Its parser and word vectors are used if it has them.
    encoder_config (Mapping[str, Any] | None): Settings of the `hdspace` factory, for the
        classifier's own encoder.
    use_autoencoder (bool): Whether to also compare the nodes of a recursive autoencoder, which
        `train` fits to the training texts. A text may then have at most 1,000 tokens.
    RAISES (ValueError): If `use_autoencoder` is not a boolean.
    """

    _file_kind = "paraphrase"

    def __init__(
        self,
        nlp: Language,
        *,
        encoder_config: Mapping[str, Any] | None = None,
        use_autoencoder: bool = False,
    ) -> None:
        check_flags(use_autoencoder=use_autoencoder)
        self.nlp = nlp
        self._encoder_config = dict(encoder_config or {})
        self._use_autoencoder = use_autoencoder

    @property
    def families(self) -> tuple[str, ...]:
        """RETURNS (tuple[str, ...]): The feature families that the trained classifier compares."""
        return tuple(family.name for family in self._get_state().encoder.space.families)

    def train(self, pairs: Iterable[Pair], labels: Iterable[bool], *, cost: float = 1.0) -> Self:
        """Learn new weights. After an exception the classifier is unchanged.

        pairs (Iterable[tuple]): Pairs of strings, Docs or spans.
        labels (Iterable[bool]): For each pair, True or 1 for a paraphrase, otherwise False or 0.
        cost (float): The inverse strength of the L2 regularization, in [0.001, 1000].
        RETURNS (Self): This classifier.
        RAISES (TypeError): If an item of `pairs` is not two texts.
        RAISES (ValueError): If a label or setting is invalid, a class has no pair, or a text is
            too long.
        """
        check_number("cost", cost, 1e-3, 1e3)
        batches = list(iter_text_batches(pairs, self.nlp.max_length))
        targets = validate_labels(labels, pair_count=sum(map(len, batches)) // 2)
        encoder = PairEncoder.build(self.nlp, self._encoder_config)
        comparer = None
        if self._use_autoencoder:
            lexicon = Lexicon(self.nlp.vocab, encoder.get_word_vectors())
            word_lists = tokenize_texts(self.nlp, [*texts for texts in batches], first_row=0)
            comparer = NodeComparer(vector_width=len(lexicon.vectors.centre))
            comparer.train(word_lists, lexicon)
        statistics, keys = zip(*self._iter_features(encoder, comparer, batches))
        features = PairFeatures(np.vstack(statistics), RaggedArray.concatenate(keys))
        model = LogisticModel.fit(features, targets, cost)
        self._state = _State(str(self.nlp.lang), encoder, comparer, model)
        return self

    def score(self, pairs: Iterable[Pair]) -> np.ndarray:
        """Compute the probability that each pair is a paraphrase.

        pairs (Iterable[tuple]): Pairs of strings, Docs or spans.
        RETURNS (np.ndarray): One float64 value in [0, 1] per pair.
        RAISES (TypeError): If an item of `pairs` is not two texts.
        RAISES (ValueError): If the classifier is not trained, or a text is too long.
        """
        state = self._get_state()
        batches = iter_text_batches(pairs, self.nlp.max_length)
        features = self._iter_features(state.encoder, state.comparer, batches)
        return np.concatenate([np.zeros(0), *map(state.model.predict_probabilities, features)])

    def predict(self, pairs: Iterable[Pair], *, threshold: float = 0.5) -> list[bool]:
        """Decide whether each pair is a paraphrase.

        pairs (Iterable[tuple]): Pairs of strings, Docs or spans.
        threshold (float): The minimum score of a paraphrase, in [0, 1].
        RETURNS (list[bool]): One decision per pair.
        RAISES (TypeError): If an item of `pairs` is not two texts.
        RAISES (ValueError): If the classifier is not trained, a text is too long, or `threshold`
            is out of range.
        """
        check_number("threshold", threshold, 0, 1)
        return (self.score(pairs) >= threshold).tolist()

    def _iter_features(
        self, encoder: PairEncoder, comparer: NodeComparer | None, batches: Iterable[list[Text]]
    ) -> Iterator[PairFeatures]:
        lexicon = Lexicon(self.nlp.vocab, encoder.get_word_vectors())
        first_row = 0
        for texts in batches:
            # Tokenized first, so that a text above the limit is refused before it is parsed.
            word_lists = tokenize_texts(self.nlp, texts, first_row) if comparer else []
            records = encoder.read_records(texts)
            statistics, keys = compute_agreement(encoder.space, records, lexicon.vectors)
            if comparer:
                node_statistics = comparer.compute_statistics(word_lists, lexicon)
                statistics = np.hstack([statistics, node_statistics])
            yield PairFeatures(statistics, keys)
            first_row += len(statistics)

    @override
    def _dump_state(self, state: _State) -> Content:
        return {
            "lang": state.lang,
            "encoder": state.encoder.to_dict(),
            "autoencoder": state.comparer and state.comparer.to_dict(),
            "model": state.model.to_dict(),
        }

    @override
    def _parse_state(self, content: Content) -> _State:
        encoder = PairEncoder.from_dict(self.nlp, content["encoder"])
        statistic_count = STATISTICS_PER_FAMILY * len(encoder.space.families)
        comparer = None
        if content["autoencoder"] is not None:
            comparer = NodeComparer.from_dict(content["autoencoder"])
            statistic_count += NODE_STATISTIC_COUNT
        model = LogisticModel.from_dict(content["model"], statistic_count)
        return _State(content["lang"], encoder, comparer, model)

    @override
    def _restore_state(self, state: _State) -> None:
        check_language("nlp", self.nlp, state.lang)
        # Raises if the pipeline has other word vectors than in training.
        state.encoder.get_word_vectors()
        self._use_autoencoder = state.comparer is not None
        self._state = state
