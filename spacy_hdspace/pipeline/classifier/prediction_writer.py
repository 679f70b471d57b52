"""Writes a classifier's predictions to `doc.cats` and to the Doc's stored results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from spacy.language import Language
from spacy.tokens import Doc, Span

from ...validation import check_flags
from .inference import Predictor
from .predictions import RESULTS_KEY, StoredPrediction, compute_text_checksum, get_span_key


@dataclass(frozen=True, kw_only=True)
class PredictionWriter:
    """The classifier's output settings.

    spans_key (str | None): "sents", "ents" or a key of `doc.spans`, to classify those spans too.
    set_cats (bool): Whether to write `doc.cats`.
    """

    spans_key: str | None
    set_cats: bool

    def __post_init__(self) -> None:
        check_flags(set_cats=self.set_cats)

    def annotate_docs(self, predictor: Predictor, docs: Sequence[Doc]) -> None:
        """Classify encoded Docs, replacing this classifier's earlier results on them."""
        name = predictor.classifier_name
        labels = predictor.model.labels
        encoder_name = predictor.encoder.name
        texts = [doc.text for doc in docs]
        predictions = predictor.predict_docs(docs, texts)
        cats_template = _build_cats_template(labels)
        for doc, text, label, probabilities in zip(
            docs, texts, predictions.labels, predictions.probabilities
        ):
            # A StoredPrediction, as the plain tuple that MessagePack can serialize.
            stored = (
                encoder_name,
                None,
                labels,
                label,
                probabilities.tobytes(),
                self._predict_spans(predictor, doc) if self.spans_key else None,
                compute_text_checksum(text),
            )
            results = doc.user_data.get(RESULTS_KEY)
            if results:
                self._remove_cats(name, doc)
            # A new dict, because `as_doc` and `copy` may share the previous one with another Doc.
            doc.user_data[RESULTS_KEY] = {**results, name: stored} if results else {name: stored}
            if self.set_cats:
                doc.cats.update(cats_template)
                doc.cats.update(zip(labels, probabilities.data))

    def remove_results(self, name: str, docs: Sequence[Doc]) -> None:
        """Remove the results of the classifier `name` from Docs."""
        for doc in docs:
            if name in doc.user_data.get(RESULTS_KEY, ()):
                self._remove_cats(name, doc)
                results = doc.user_data[RESULTS_KEY]
                doc.user_data[RESULTS_KEY] = {key: results[key] for key in results if key != name}

    def check_label_conflicts(self, nlp: Language, name: str, labels: Collection[str]) -> None:
        """Raise ValueError if another enabled component writes one of `labels` to `doc.cats`."""
        if not self.set_cats:
            return
        for other_name, other in nlp.pipeline:
            if other_name == name or "doc.cats" not in nlp.get_pipe_meta(other_name).assigns:
                continue
            shared_labels = set(labels).intersection(getattr(other, "labels", ()))
            if shared_labels and getattr(other, "set_cats", True):
                raise ValueError(
                    f"{name!r} and {other_name!r} would both write {sorted(shared_labels)[:5]} to "
                    "doc.cats. Rename the labels, or set set_cats to false and read "
                    "doc._.hd_results."
                )

    def _remove_cats(self, name: str, doc: Doc) -> None:
        if self.set_cats and (values := doc.user_data[RESULTS_KEY].get(name)):
            for label in StoredPrediction(*values).labels:
                doc.cats.pop(label, None)

    def _predict_spans(self, predictor: Predictor, doc: Doc) -> dict[str, tuple]:
        spans = self._get_spans(predictor.classifier_name, doc)
        predictions = predictor.predict_texts(spans)
        return {
            get_span_key(span): (label, probabilities.tobytes(), compute_text_checksum(span.text))
            for span, label, probabilities in zip(
                spans, predictions.labels, predictions.probabilities
            )
        }

    def _get_spans(self, name: str, doc: Doc) -> list[Span]:
        if self.spans_key == "sents":
            return list(doc.sents)
        if self.spans_key == "ents":
            return list(doc.ents)
        if self.spans_key is None or self.spans_key not in doc.spans:
            raise ValueError(
                f"{name!r} classifies doc.spans[{self.spans_key!r}], which this Doc lacks. Set "
                'those spans in an earlier component, or set `spans` to "sents" or "ents".'
            )
        return list(doc.spans[self.spans_key])


@lru_cache(maxsize=8)
def _build_cats_template(labels: tuple[str, ...]) -> frozendict[str, float]:
    """Copying a mapping that has all keys is faster than inserting them one by one."""
    return frozendict.fromkeys(labels, 0.0)
