"""The relation scorers: text classifiers from a masked question to a label."""

import math
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any, NamedTuple, Protocol

import numpy as np
import spacy
from spacy.lang.lex_attrs import LEX_ATTRS
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Adam, Model, set_dropout_rate

from ..layers.sentence_models import build_dcnn, build_max_tdnn, build_nbow
from ..serialization import Content

_SENTENCE_MODELS: frozendict[str, Callable[[], Model]] = frozendict(
    nbow=build_nbow, max_tdnn=build_max_tdnn, dcnn=build_dcnn
)
SCORER_NAMES = ("classifier", *_SENTENCE_MODELS)

# Skip-bigrams link the words on either side of an entity: "was ... born".
_PAIRS_WEIGHT = 0.6
# Frequent words express the relation and rare ones are mostly names, so IDF is off. The most
# probable relation is the goal, so rare relations get no bonus.
_CLASSIFIER_CONFIG = frozendict(rarity=False, cost=3.0, class_balance=0.0)

_BATCH_SIZE = 64
_EPOCH_COUNT = 4
# A small training set has few batches, so it gets more epochs.
_MIN_STEP_COUNT = 100
_LEARN_RATE = 3e-3
_DROPOUT_RATE = 0.2


class LabelScores(NamedTuple):
    """The probability of each of `labels`, one row per text."""

    labels: Sequence[str]
    probabilities: np.ndarray


class RelationScorer(Protocol):
    """The interface of a scorer."""

    def learn_examples(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        """Add examples to the earlier ones, and train."""

    def score_texts(self, texts: Sequence[str]) -> LabelScores:
        """Score one or more texts. The scorer must have examples."""

    def dump_state(self) -> Content:
        """Get the stored form. The scorer must have examples."""

    def load_state(self, content: Content) -> None:
        """Restore the result of `dump_state`."""


def create_scorer(name: str, nlp: Language) -> RelationScorer:
    """Create the untrained scorer with one of `SCORER_NAMES`."""
    return ClassifierScorer(nlp) if name == "classifier" else SentenceModelScorer(name)


class ClassifierScorer:
    """The prototype classifier, in a private pipeline that shares the word vectors of `nlp`."""

    def __init__(self, nlp: Language) -> None:
        pipeline = spacy.blank(nlp.lang or "xx", vocab=nlp.vocab)
        self._encoder: Any = pipeline.add_pipe(
            "hdspace", config={"weights": {"pairs": _PAIRS_WEIGHT}}
        )
        self._classifier: Any = pipeline.add_pipe(
            "hdspace_textcat", config=dict(_CLASSIFIER_CONFIG)
        )

    def learn_examples(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        """See `RelationScorer`."""
        self._classifier.learn(texts, labels)

    def score_texts(self, texts: Sequence[str]) -> LabelScores:
        """See `RelationScorer`."""
        return LabelScores(self._classifier.labels, self._classifier.predict_probabilities(texts))

    def dump_state(self) -> Content:
        """See `RelationScorer`."""
        return {"encoder": self._encoder.to_bytes(), "classifier": self._classifier.to_bytes()}

    def load_state(self, content: Content) -> None:
        """See `RelationScorer`."""
        self._encoder.from_bytes(bytes(content["encoder"]))
        self._classifier.from_bytes(bytes(content["classifier"]))


class SentenceModelScorer:
    """A neural sentence model. It keeps its examples, and trains from scratch on all of them."""

    def __init__(self, architecture: str) -> None:
        self._architecture = architecture
        self._texts: list[str] = []
        self._example_labels: list[str] = []
        self._network: Any = None

    def learn_examples(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        """See `RelationScorer`."""
        all_texts = [*self._texts, *texts]
        all_labels = [*self._example_labels, *labels]
        distinct_labels, label_ids = np.unique(all_labels, return_inverse=True)
        network = self._build_network(len(distinct_labels))
        _train_network(network, _create_docs(all_texts), label_ids)
        self._texts = all_texts
        self._set_network(network, all_labels)

    def score_texts(self, texts: Sequence[str]) -> LabelScores:
        """See `RelationScorer`."""
        batches = batched(_create_docs(texts), _BATCH_SIZE, strict=False)
        probabilities = [self._network.predict(list(docs)) for docs in batches]
        return LabelScores(self._labels, np.concatenate(probabilities))

    def dump_state(self) -> Content:
        """See `RelationScorer`."""
        weights = self._network.to_bytes()
        return {"texts": self._texts, "labels": self._example_labels, "weights": weights}

    def load_state(self, content: Content) -> None:
        """See `RelationScorer`."""
        network = self._build_network(len(set(content["labels"])))
        network.from_bytes(bytes(content["weights"]))
        self._texts = list(content["texts"])
        self._set_network(network, list(content["labels"]))

    def _set_network(self, network: Model, example_labels: list[str]) -> None:
        self._network = network
        self._example_labels = example_labels
        self._labels = sorted(set(example_labels))

    def _build_network(self, label_count: int) -> Model:
        network: Model = _SENTENCE_MODELS[self._architecture]()
        return network.initialize(X=_create_docs(["sample"]), Y=network.ops.alloc2f(1, label_count))


def _create_docs(texts: Sequence[str]) -> list[Doc]:
    """Split at spaces. The vocabulary is new, so the pipeline's does not collect the words."""
    vocab = Vocab(lex_attr_getters=dict(LEX_ATTRS))
    return [Doc(vocab, words=text.split()) for text in texts]


def _train_network(network: Model, docs: list[Doc], label_ids: np.ndarray) -> None:
    """Minimize the cross-entropy with Adam, at a rate that falls linearly to zero."""
    rng = np.random.default_rng(0)
    batch_count = math.ceil(len(docs) / _BATCH_SIZE)
    epoch_count = max(_EPOCH_COUNT, math.ceil(_MIN_STEP_COUNT / batch_count))
    batches = [*np.array_split(rng.permutation(len(docs)), batch_count) for _ in range(epoch_count)]
    optimizer = Adam()
    set_dropout_rate(network, _DROPOUT_RATE)
    for step, rows in enumerate(batches):
        probabilities, backprop = network.begin_update([docs[row] for row in rows])
        d_scores = probabilities.copy()
        d_scores[np.arange(len(rows)), label_ids[rows]] -= 1
        backprop(d_scores / len(rows))
        optimizer.learn_rate = _LEARN_RATE * (1 - step / len(batches))
        network.finish_update(optimizer)
