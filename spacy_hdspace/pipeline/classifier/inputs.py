"""Validation of the arguments of `learn` and `evaluate`, before the model is changed."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...features.doc_data.context import CONTEXT_KEY, serialize_context
from ...validation import check_weight, normalize_name
from ..texts import Text, TextWithContext, check_iterable, validate_text
from .labels import check_label_lists, check_not_indicator_rows

# Called with the number of texts that were read since the previous call.
type ProgressCallback = Callable[[int], object]

_LABEL_LIST_TYPES = list | tuple | set | frozenset | np.ndarray


@dataclass(frozen=True, kw_only=True)
class TrainingInput:
    """Validated examples, one item per row in every field.

    texts (list[Text]): The texts.
    labels (Sequence[Sequence[str]]): The labels that apply; empty for a "none" example.
    weights (np.ndarray): The float32 example weights.
    ids (list[str] | None): The ids, if the caller gave any.
    unknown_labels (Sequence[Sequence[str]]): Labels that may or may not apply; () if none.
    """

    texts: list[Text]
    labels: Sequence[Sequence[str]]
    weights: np.ndarray
    ids: list[str] | None = None
    unknown_labels: Sequence[Sequence[str]] = ()

    def take_rows(self, rows: Sequence[int]) -> TrainingInput:
        """Return the given rows."""
        return TrainingInput(
            texts=[self.texts[row] for row in rows],
            labels=[self.labels[row] for row in rows],
            weights=self.weights[list(rows)],
            ids=self.ids and [self.ids[row] for row in rows],
            unknown_labels=self.unknown_labels and [self.unknown_labels[row] for row in rows],
        )

    def compute_content_ids(self) -> list[str]:
        """Return ids that depend only on each row's text, context and labels."""
        return list(map(_compute_content_id, self.texts, self.labels))


def get_string(text: Text) -> str:
    """Return the characters of a text."""
    return text if isinstance(text, str) else text.text


def materialize_iterable(name: str, values: Any, row_count: int | None = None) -> list:
    """Convert an argument to a list, which must have `row_count` items if that is given."""
    check_iterable(name, values)
    items = list(values)
    if row_count is not None:
        _check_ordered(name, values)
        if len(items) != row_count:
            raise ValueError(f"Got {row_count} texts but {len(items)} {name}. Pass one per text.")
    return items


def validate_texts(texts: Iterable[Text], max_length: int) -> list[Text]:
    """Convert `texts` to a list, validating each item as `validate_text` does."""
    check_iterable("texts", texts)
    return [validate_text(text, row, max_length) for row, text in enumerate(texts)]


def validate_training_input(
    texts: Iterable[Text],
    labels: Iterable | None,
    *,
    ids: Iterable[str | int] | None = None,
    weights: Iterable[float] | None = None,
    known_labels: Collection[str],
    multi_label: bool,
    max_length: int,
    allow_none: bool = False,
) -> TrainingInput:
    """Validate the arguments of `learn`. Error messages count rows from 0.

    texts (Iterable[Text]): The texts.
    labels (Iterable | None): A label or list of labels per text. None means "none" examples.
    ids (Iterable[str | int] | None): A distinct id per text.
    weights (Iterable[float] | None): A weight per text; by default 1.
    known_labels (Collection[str]): The classifier's current labels.
    multi_label (bool): Whether a text can have any number of labels.
    max_length (int): The pipeline's `nlp.max_length`.
    allow_none (bool): Whether a label of None marks a "none" row instead of being an error.
    RETURNS (TrainingInput): The validated rows.
    RAISES (TypeError): If an argument is not a sequence of rows.
    RAISES (ValueError): If a row is invalid, or the lengths differ.
    """
    if any(values is not None for values in (labels, ids, weights)):
        _check_ordered("texts", texts)
    text_list = validate_texts(texts, max_length)
    row_count = len(text_list)
    label_lists: Sequence[Sequence[str]] = [()] * row_count
    if labels is not None:
        values = materialize_iterable("labels", labels, row_count)
        label_lists = _parse_labels(values, multi_label, allow_none)
        check_label_lists(label_lists, known_labels, multi_label=multi_label)
    return TrainingInput(
        texts=text_list,
        labels=label_lists,
        weights=_parse_weights(weights, row_count),
        ids=None if ids is None else _parse_ids(materialize_iterable("ids", ids, row_count)),
    )


def _check_ordered(name: str, values: object) -> None:
    if isinstance(values, set | frozenset) and len(values) > 1:
        raise TypeError(f"{name} is a set, so its order is arbitrary. Pass a list.")


def _parse_labels(values: list, multi_label: bool, allow_none: bool) -> list[list[str]]:
    check_not_indicator_rows([value for value in values if isinstance(value, _LABEL_LIST_TYPES)])
    label_lists: list[list[str]] = []
    for row, value in enumerate(values):
        name = f"The label in row {row}"
        if isinstance(value, Mapping):
            raise ValueError(
                f"{name} is the mapping {value!r:.60}. Pass the name of the label that applies, "
                "or a list of names with multi_label set to true."
            )
        if value is None and allow_none:
            label_lists.append([])
        elif not isinstance(value, _LABEL_LIST_TYPES):
            label_lists.append([normalize_name(name, value)])
        elif multi_label:
            label_lists.append(sorted({normalize_name(name, label) for label in value}))
        else:
            raise ValueError(
                f"{name} is the list {value!r:.60}. Pass one label, or set multi_label to true."
            )
    return label_lists


def _parse_ids(values: list) -> list[str]:
    row_by_id: dict[str, int] = {}
    for row, value in enumerate(values):
        id_ = normalize_name(f"The id in row {row}", value)
        if row_by_id.setdefault(id_, row) != row:
            raise ValueError(
                f"Rows {row_by_id[id_]} and {row} both have the id {id_!r:.60}, so one would be "
                "lost. Pass a distinct id per row, or omit ids."
            )
    return list(row_by_id)


def _parse_weights(weights: Iterable[float] | None, row_count: int) -> np.ndarray:
    if weights is None:
        return np.ones(row_count, np.float32)
    values = materialize_iterable("weights", weights, row_count)
    for row, weight in enumerate(values):
        check_weight(f"The weight in row {row}", weight)
    return np.array(values, np.float32)


def _compute_content_id(text: Text, labels: Sequence[str]) -> str:
    if isinstance(text, TextWithContext):
        text = text.text + (serialize_context(text.context) or "")
    elif not isinstance(text, str):
        text = text.text + text.doc.user_data.get(CONTEXT_KEY, "")
    content = "\0".join([text, *labels]).encode(errors="replace")
    return "#" + hashlib.blake2b(content, digest_size=8).hexdigest()
