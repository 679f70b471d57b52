"""Predictions for texts, Docs and spans from one immutable model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from ...features.doc_data.encoding import collect_records
from ...features.doc_data.records import check_record_space, get_doc_record, is_encoded_from_text
from ...features.doc_data.word_vector_cache import get_word_vectors
from ...inspection.explanation import Explanation, explain_doc
from ...prototypes.model import Model
from ...prototypes.prediction import (
    Decision,
    Predictions,
    ScoredRows,
    decide_labels,
    predict_scored_rows,
    score_records,
)
from ...prototypes.text_scoring import TextScorer, can_score_texts
from ...prototypes.training_data import TrainingContext
from ...text.extraction import is_wordless
from ...vsa.encoding import encode_records
from ...vsa.hashing import hash_role
from ...vsa.records import FeatureRecords
from ..encoder import Encoder
from ..span_docs import copy_span_to_doc
from ..texts import MAX_CHUNK_TEXT_COUNT, Text, are_short_strings, iter_text_chunks
from .inputs import validate_texts

# The roles that carry a text's topic, and those with one feature per word.
CONTENT_ROLE_IDS = tuple(map(hash_role, ("word", "characters", "word_meaning", "sentence_meaning")))
WORD_ROLE_IDS = (hash_role("word"),)


def check_encoder_space(model: Model, encoder: Encoder, classifier_name: str) -> None:
    """Raise ValueError unless the encoder has the settings that the model was trained with."""
    if model.space is not encoder.space and model.space != encoder.space:
        raise ValueError(
            f"The encoder has other settings than {classifier_name!r} learned with "
            f"({model.space.describe_differences(encoder.space)}). Restore them, or call "
            "`reencode` with the examples' texts."
        )


def build_empty_predictions(texts: Iterable[Text], max_length: int) -> Predictions:
    """Return the predictions of a classifier that has learned nothing."""
    row_count = len(validate_texts(texts, max_length))
    return Predictions(
        labels=[None] * row_count,
        probabilities=np.zeros((row_count, 0), np.float32),
        typicality=np.zeros(row_count, np.float32),
    )


class Predictor:
    """A snapshot of a classifier. It stays consistent while another thread replaces the model."""

    def __init__(
        self, model: Model, encoder: Encoder, rejection_rate: float, classifier_name: str
    ) -> None:
        self.model = model
        self.encoder = encoder
        self.rejection_rate = rejection_rate
        self.classifier_name = classifier_name
        components, disabled_names, *other_state = self._get_state(encoder.nlp)
        self._state = (list(components), set(disabled_names), *other_state)

    def is_current(self, model: Model, rejection_rate: float, nlp: Language) -> bool:
        """Return whether a new snapshot would be the same. Reusing this one retains its cache."""
        return (
            model is self.model
            and rejection_rate == self.rejection_rate
            and self._get_state(nlp) == self._state
        )

    def _get_state(self, nlp: Language) -> tuple:
        space = self.encoder.space
        vectors = nlp.vocab.vectors if space.word_vectors_fingerprint else None
        table = None if vectors is None else (id(vectors.data), vectors.n_keys)
        # The public `nlp.pipeline` takes as long to build as a short text takes to classify.
        return nlp._components, nlp._disabled, nlp, nlp.tokenizer, space, table

    @property
    def space_source(self) -> str:
        """Completes "encoded with other settings than ..." in error messages."""
        return f"{self.classifier_name!r} learned with"

    @cached_property
    def _text_scorer(self) -> TextScorer | None:
        """The scorer for Docs without context, if the encoder reads nothing but their text."""
        space = self.model.space
        extractor = self.encoder.spec.text_extractor
        if extractor is None or self.encoder.space != space or not can_score_texts(space):
            return None
        vocab = self.encoder.nlp.vocab
        return TextScorer(
            self.model,
            extractor.get_compiled_specs(vocab),
            get_word_vectors(space, vocab),
            self.rejection_rate,
            CONTENT_ROLE_IDS,
        )

    @cached_property
    def _string_scorer(self) -> TextScorer | None:
        """`_text_scorer`, if a string needs no pipeline to become such a Doc."""
        return self._text_scorer if self.encoder.get_setup().get_string_extractor() else None

    def predict_labels(self, texts: Iterable[Text]) -> list[Decision]:
        """Return each text's decision, retaining no probabilities."""
        scorer = self._string_scorer
        max_length = self.encoder.nlp.max_length
        # Streaming would double the time of a call with one text.
        is_one_chunk = type(texts) is list and len(texts) <= MAX_CHUNK_TEXT_COUNT
        if scorer and is_one_chunk and are_short_strings(cast("list", texts), max_length):
            return scorer.predict_labels(cast("list", texts))
        labels: list[Decision] = []
        for chunk, has_only_strings in iter_text_chunks(texts, max_length):
            if scorer and has_only_strings:
                labels += scorer.predict_labels(cast("Sequence[str]", chunk))
                continue
            for scored in self._score_chunk(chunk):
                labels += decide_labels(self.model, scored, self.rejection_rate).labels
        return labels

    def predict_docs(self, docs: Sequence[Doc], texts: Sequence[str]) -> Predictions:
        """Return the predictions for encoded Docs, given their `texts`."""
        scorer = self._text_scorer
        encoder_name = self.encoder.name
        space = self.model.space
        if scorer and all(is_encoded_from_text(doc, encoder_name, space) for doc in docs):
            return predict_scored_rows(self.model, scorer.score_texts(texts), self.rejection_rate)
        records = collect_records(
            docs, encoder_name=encoder_name, expected_space=space, space_source=self.space_source
        ).records
        return self.predict_records(records, texts)

    def predict_texts(self, texts: Iterable[Text]) -> Predictions:
        """Return each text's decision, probabilities and typicality."""
        labels: list[Decision] = []
        # Growing buffers, because concatenating the batches would double the peak memory.
        probabilities = bytearray()
        typicality = bytearray()
        for scored in self._score_texts(texts):
            predictions = predict_scored_rows(self.model, scored, self.rejection_rate)
            labels += predictions.labels
            probabilities += predictions.probabilities.tobytes()
            typicality += predictions.typicality.tobytes()
        label_count = len(self.model.labels)
        return Predictions(
            labels=labels,
            probabilities=np.frombuffer(probabilities, np.float32).reshape(-1, label_count),
            typicality=np.frombuffer(typicality, np.float32),
        )

    def predict_records(self, records: FeatureRecords, texts: Sequence[str]) -> Predictions:
        """Return the predictions for unweighted records in the model's space."""
        scored = self._score_records(records, texts)
        return predict_scored_rows(self.model, scored, self.rejection_rate)

    def get_record(self, item: Doc | Span) -> FeatureRecords:
        """Return an encoded Doc's stored record, or the record of a span read as its own Doc."""
        if isinstance(item, Span):
            check_encoder_space(self.model, self.encoder, self.classifier_name)
            return self.encoder.extract_features([copy_span_to_doc(item)]).records
        return collect_records(
            [item],
            encoder_name=self.encoder.name,
            expected_space=self.model.space,
            space_source=self.space_source,
        ).records

    def compute_scores(self, item: Doc | Span, families: Iterable[str] | None) -> dict[str, float]:
        """Return each label's score, from the named feature families only if any are given."""
        space = self.model.space
        records = self.get_record(item)
        if families is not None:
            names = [families] if isinstance(families, str) else families
            family_indices = list(map(space.get_family_index, names))
            records = records.filter_items(np.isin(records.items["family"], family_indices))
        vectors = encode_records(space, records, get_word_vectors(space, self.encoder.nlp.vocab))
        return dict(zip(self.model.labels, self.model.score_vectors(vectors).scores[0].tolist()))

    def explain_doc(
        self, doc: Doc, context: TrainingContext, label: str | None, nearest_count: int
    ) -> Explanation:
        """Explain the score of `label`, or of the best label, for an encoded Doc."""
        check_encoder_space(self.model, self.encoder, self.classifier_name)
        check_record_space(
            get_doc_record(doc, self.encoder.name), self.model.space, self.space_source
        )
        return explain_doc(
            self.model,
            context,
            doc,
            self.encoder.extract_features([doc]),
            label=label,
            nearest=nearest_count,
            rejection_rate=self.rejection_rate,
            is_wordless=is_wordless(doc.text),
            content_role_ids=CONTENT_ROLE_IDS,
        )

    def _score_texts(self, texts: Iterable[Text]) -> Iterator[ScoredRows]:
        scorer = self._string_scorer
        for chunk, has_only_strings in iter_text_chunks(texts, self.encoder.nlp.max_length):
            if scorer and has_only_strings:
                yield scorer.score_texts(cast("Sequence[str]", chunk))
            else:
                yield from self._score_chunk(chunk)

    def _score_chunk(self, texts: Sequence[Text]) -> Iterator[ScoredRows]:
        check_encoder_space(self.model, self.encoder, self.classifier_name)
        for batch in self.encoder.read_records(texts):
            yield self._score_records(batch.records, batch.texts)

    def _score_records(self, records: FeatureRecords, texts: Sequence[str]) -> ScoredRows:
        word_vectors = get_word_vectors(self.model.space, self.encoder.nlp.vocab)
        wordless_flags = list(map(is_wordless, texts))
        return score_records(self.model, records, word_vectors, wordless_flags, CONTENT_ROLE_IDS)
