"""Classifier results as a Doc stores them: plain values in `user_data`, by component name.

spaCy imports this module for every pipeline, so it must not import Numba.
"""

import zlib
from array import array
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from spacy.tokens import Doc, Span

lazy from ...features.doc_data.records import get_doc_record

RESULTS_KEY = "hdspace.results"

# A multi-label decision is a list, or a tuple once a DocBin has stored it.
type StoredLabel = str | Sequence[str] | None


class Result(TypedDict):
    """One entry of `._.hd_results`."""

    label: str | list[str] | None
    cats: dict[str, float]


class StoredPrediction(NamedTuple):
    """One classifier's result. Stored as a plain tuple, so the field order is part of the format.

    encoder_name (str): The encoder whose record was classified.
    record_fingerprint (int | None): That record's fingerprint, in format 1 only.
    labels (Sequence[str]): The classifier's labels.
    label (StoredLabel): The decision.
    probabilities (bytes): float32 values in the order of `labels`.
    spans (dict[str, tuple] | None): (label, probabilities, text checksum) by `get_span_key`.
    text_checksum (int | None): The checksum of the Doc's text. Format 1 has none: its results are
        verified by `record_fingerprint`, and its span keys are token offsets.
    """

    encoder_name: str
    record_fingerprint: int | None
    labels: Sequence[str]
    label: StoredLabel
    probabilities: bytes
    spans: dict[str, tuple] | None
    text_checksum: int | None = None


def compute_text_checksum(text: str) -> int:
    """Return the checksum that ties a result to its text."""
    return zlib.crc32(text.encode())


def get_span_key(span: Span) -> str:
    """Return a span's key in `StoredPrediction.spans`. Retokenization does not change it."""
    return f"{span.start_char}:{span.end_char}"


def build_result(labels: Sequence[str], label: StoredLabel, probabilities: bytes) -> Result:
    """Convert a stored decision and its float32 probabilities to a result."""
    return {"label": _copy_label(label), "cats": dict(zip(labels, array("f", probabilities)))}


def get_results(item: Doc | Span) -> dict[str, Result]:
    """The getter of `._.hd_results`.

    item (Doc | Span): A classified Doc or span.
    RETURNS (dict[str, Result]): Each classifier's result, by component name.
    RAISES (ValueError): If the results are for another text, or the span was not classified.
    """
    return {
        name: build_result(stored.labels, stored.label, stored.probabilities)
        for name, stored in _read_predictions(item).items()
    }


def get_label(item: Doc | Span) -> str | list[str] | None:
    """The getter of `._.hd_label`.

    item (Doc | Span): A classified Doc or span.
    RETURNS (str | list[str] | None): The first classifier's decision; None if there is none.
    RAISES (ValueError): If the results are for another text, or the span was not classified.
    """
    for stored in _read_predictions(item).values():
        return _copy_label(stored.label)
    return None


def _copy_label(label: StoredLabel) -> str | list[str] | None:
    return label if label is None or isinstance(label, str) else list(label)


def _read_predictions(item: Doc | Span) -> dict[str, StoredPrediction]:
    """Return the verified predictions for `item`, in time proportional to its length."""
    results = item.doc.user_data.get(RESULTS_KEY)
    if not results:
        return {}
    text_checksum = compute_text_checksum(item.text)
    predictions = {}
    for name, values in results.items():
        stored = StoredPrediction(*values)
        if stored.text_checksum is None:
            fingerprint = get_doc_record(item.doc, stored.encoder_name).fingerprint
            _check_not_stale(name, fingerprint == stored.record_fingerprint)
        if selected := _select_span(stored, item) if isinstance(item, Span) else stored:
            _check_not_stale(name, selected.text_checksum in (None, text_checksum))
            predictions[name] = selected
    if not predictions:
        raise ValueError(
            'No classifier has labelled this span. Set its `spans` to "sents", "ents" or a key '
            "of doc.spans, or call `clf.classify(span)`."
        )
    return predictions


def _select_span(stored: StoredPrediction, span: Span) -> StoredPrediction | None:
    """Return a Doc's prediction with the values of one span, if that span was classified."""
    is_format_1 = stored.text_checksum is None
    key = f"{span.start}:{span.end}" if is_format_1 else get_span_key(span)
    if (values := (stored.spans or {}).get(key)) is None:
        return None
    text_checksum = None if is_format_1 else values[2]
    return stored._replace(label=values[0], probabilities=values[1], text_checksum=text_checksum)


def _check_not_stale(classifier_name: str, is_current: bool) -> None:
    if not is_current:
        raise ValueError(
            f"This Doc is not the text that {classifier_name!r} classified; run the encoder again, "
            "and then the classifier."
        )
