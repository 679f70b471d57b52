"""spacy_hdspace on each kind of pipeline, with its default settings."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, override

lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.harness.cache import load_parses
from benchmarks.harness.datasets import Dataset, Label, Rows, get_labels, get_texts
from benchmarks.harness.metrics import compute_score
from benchmarks.systems.base import System, get_best_label
from benchmarks.systems.sentence_models import get_sentence_model_name, save_sentence_model

ENCODER = "hdspace"
CLASSIFIER = "hdspace_textcat"
PRETRAINED_COMPONENTS = (
    "tok2vec",
    "tagger",
    "parser",
    "senter",
    "attribute_ruler",
    "lemmatizer",
    "ner",
)


def remove_components(nlp: Language) -> Language:
    for name in (CLASSIFIER, ENCODER):
        if name in nlp.pipe_names:
            nlp.remove_pipe(name)
    return nlp


@lru_cache(maxsize=4)
def load_shared_pipeline(name: str, exclude: tuple[str, ...]) -> Language:
    return spacy.load(name, exclude=exclude)


class HDSpaceBlank(System):
    """`train_model` passes its settings to the encoder.

    Untimed instances of a class share one pipeline, so only the latest can predict.
    """

    title = "hdspace, blank"
    # Other languages use the multilingual tokenizer, which has no extra dependency.
    pipeline_names: Mapping[str, str] = frozendict(en="blank:en", de="blank:de")
    excluded_components: tuple[str, ...] = ()
    # The parses of the current dataset, by text. Empty if the pipeline has no components.
    parses: ClassVar[dict[str, Doc]] = {}

    def __init__(self, lang: str, seed: int = 0, *, is_timed: bool = False):
        super().__init__(lang, seed, is_timed=is_timed)
        self.model = self.load_pipeline(lang, is_shared=not is_timed)
        self.uses_parses = not is_timed and bool(self.model.pipe_names)

    @classmethod
    def load_pipeline(cls, lang: str, *, is_shared: bool) -> Language:
        name = cls.pipeline_names.get(lang, "blank:xx")
        if is_shared:
            return remove_components(load_shared_pipeline(name, cls.excluded_components))
        return spacy.load(name, exclude=cls.excluded_components)

    @classmethod
    @override
    def load_annotations(cls, dataset: Dataset) -> None:
        cls.parses.clear()
        nlp = cls.load_pipeline(dataset.lang, is_shared=True)
        if nlp.pipe_names:
            rows = [*dataset.train, *dataset.fit, *dataset.dev, *dataset.test]
            cls.parses.update(load_parses(nlp, get_texts(rows)))

    @property
    def encoder(self) -> Any:
        return self.model.get_pipe(ENCODER)

    @property
    def classifier(self) -> Any:
        return self.model.get_pipe(CLASSIFIER)

    def add_components(self, *, is_multilabel: bool = False, **settings: Any) -> None:
        if self.uses_sentence_model:
            settings["sentence_model"] = get_sentence_model_name(self.lang)
        remove_components(self.model)
        self.model.add_pipe(ENCODER, config={"seed": self.seed} | settings)
        self.model.add_pipe(CLASSIFIER, config={"threads": 1, "multi_label": is_multilabel})

    def get_parses(self, texts: list[str]) -> list[Doc]:
        """Return the cached Docs, without anything that an earlier model wrote on them."""
        docs = [self.parses[text] for text in texts]
        for doc in docs:
            doc.user_data = {}
            doc.cats = {}
        return docs

    def classify_docs(self, docs: Iterable[Doc]) -> list[Doc]:
        """Run the encoder and the classifier, and no other component."""
        return list(self.classifier.pipe(self.encoder.pipe(docs)))

    @override
    def train_model(self, rows: Rows, **settings: Any) -> None:
        self.add_components(is_multilabel=not isinstance(rows[0][1], str), **settings)
        texts = get_texts(rows)
        inputs = self.get_parses(texts) if self.uses_parses else texts
        self.classifier.learn(inputs, get_labels(rows))

    @override
    def predict_labels(self, texts: list[str]) -> list[Label | None]:
        if self.uses_parses:
            return [doc._.hd_label for doc in self.classify_docs(self.get_parses(texts))]
        return self.classifier.predict_labels(texts)

    @override
    def score_rows(self, rows: Rows) -> float:
        """With exclusive labels, score the best label before rejection, as for the baselines."""
        if not isinstance(rows[0][1], str):
            return super().score_rows(rows)
        texts = get_texts(rows)
        if self.uses_parses:
            predicted = list(map(get_best_label, self.classify_docs(self.get_parses(texts))))
        else:
            labels = self.classifier.labels
            indices = self.classifier.predict_probabilities(texts).argmax(axis=1)
            predicted = [labels[index] for index in indices]
        return compute_score(predicted, get_labels(rows))

    @override
    def save_model(self, directory: Path) -> None:
        self.classifier.export(directory)
        if self.uses_sentence_model:
            save_sentence_model(self.lang, directory)

    @override
    def load_model(self, directory: Path) -> None:
        self.model = spacy.load(directory)


class HDSpaceVectors(HDSpaceBlank):
    title = "hdspace, vectors"
    pipeline_names = frozendict(en="en_core_web_lg")
    excluded_components = PRETRAINED_COMPONENTS
    languages = ("en",)


class HDSpaceSmall(HDSpaceBlank):
    title = "hdspace, sm"
    pipeline_names = frozendict(en="en_core_web_sm", de="de_core_news_sm")
    languages = ("en", "de")
    is_neural = True


class HDSpaceLarge(HDSpaceBlank):
    title = "hdspace, lg"
    pipeline_names = frozendict(en="en_core_web_lg")
    languages = ("en",)
    is_neural = True


class HDSpaceSentence(HDSpaceBlank):
    title = "hdspace, lg + MiniLM"
    pipeline_names = frozendict(en="en_core_web_lg", de="de_core_news_sm")
    is_neural = True
    uses_sentence_model = True
