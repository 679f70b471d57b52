"""The columns that `hdspace predict` adds, computed for a whole batch at a time."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from ...prototypes.calibration import compute_confidence
from ..dataset.label_parser import ParsedLabels

type Column = np.ndarray | list
type PredictedLabels = Sequence[str | list[str] | None]

# Indexed by `Review.reasons`.
REVIEW_REASONS = (None, "unsure", "unlike any label", "differs from label")
_NO_REVIEW, _UNSURE, _REJECTED, _DIFFERENT = range(len(REVIEW_REASONS))


class Review(NamedTuple):
    """One value per row. `selected` has one flag per row and label; `runner_ups` is -1 for none."""

    selected: np.ndarray
    confidences: np.ndarray
    runner_ups: np.ndarray
    reasons: np.ndarray
    priorities: np.ndarray


class PredictionColumns:
    """Builds the added columns.

    labels (Sequence[str]): The model's labels, in the order of its probabilities.
    multi_label (bool): Whether a row may have several labels.
    min_confidence (float): The confidence below which an unlabelled row is "unsure".
    add_flags (bool): Whether to add a 0/1 column per label.
    add_probabilities (bool): Whether to add a probability column per label.
    """

    def __init__(
        self,
        labels: Sequence[str],
        *,
        multi_label: bool,
        min_confidence: float,
        add_flags: bool,
        add_probabilities: bool,
    ) -> None:
        self._multi_label = multi_label
        self._min_confidence = min_confidence
        self._add_flags = add_flags
        self._add_probabilities = add_probabilities
        self._label_indices = {None: -1} | {label: index for index, label in enumerate(labels)}
        self._label_array = np.array([*labels, None], object)
        # These names are part of the output format.
        self.names = ["hd_label", "hd_confidence", "hd_runner_up", "hd_review", "hd_priority"]
        if add_flags:
            self.names += [f"hd_label_{label}" for label in labels]
        if add_probabilities:
            self.names += [f"hd_probability_{label}" for label in labels]

    def compute_review(
        self,
        predicted: PredictedLabels,
        probabilities: np.ndarray,
        given: Sequence[ParsedLabels] | None,
        selection_priorities: np.ndarray | None,
    ) -> Review:
        """Decide which rows a person should review, and in which order.

        The priority is the uncertainty between the two best answers, in [0, 1]. A prediction that
        contradicts the given label has 2 minus that, so that confident contradictions come first.

        predicted (PredictedLabels): Each row's label, None or list of labels.
        probabilities (np.ndarray): Shape (row_count, label_count).
        given (Sequence[ParsedLabels] | None): Each row's existing labels, if the input has any.
        selection_priorities (np.ndarray | None): Values in [0, 1] that replace the uncertainty as
            the priority of unlabelled rows.
        RETURNS (Review): The values of each row.
        """
        row_indices = np.arange(len(predicted))
        selected, has_label = self._build_label_mask(predicted, probabilities.shape[1])
        others = probabilities.copy()
        others[selected] = -1
        runner_ups = others.argmax(axis=1)
        runner_up_probabilities = others[row_indices, runner_ups]
        runner_ups[runner_up_probabilities < 0] = -1
        confidences = compute_confidence(probabilities, selected, multi_label=self._multi_label)
        is_rejected = ~has_label
        if self._multi_label:
            uncertainties = 1 - confidences
        else:
            # If "none" is more probable than every label, it is an ordinary answer.
            is_rejected &= confidences <= runner_up_probabilities
            uncertainties = 1 - confidences + runner_up_probabilities.clip(min=0)
        priorities = uncertainties if selection_priorities is None else selection_priorities.copy()
        reasons = np.where(confidences < self._min_confidence, _UNSURE, _NO_REVIEW)
        reasons[is_rejected] = _REJECTED
        if given is not None:
            is_labelled = np.array([x.labels is not None for x in given], bool)
            indices = np.flatnonzero(is_labelled).tolist()
            differs = np.array([_is_mismatch(given[i].labels, predicted[i]) for i in indices], bool)
            reasons[is_labelled] = np.where(differs, _DIFFERENT, _NO_REVIEW)
            priorities[is_labelled] = np.where(differs, 2 - uncertainties[is_labelled], 0)
        return Review(selected, confidences, runner_ups, reasons, priorities)

    def build_columns(
        self, predicted: PredictedLabels, probabilities: np.ndarray, review: Review
    ) -> list[Column]:
        """Return one column for each of `names`, with one value per predicted row."""
        columns: list[Column] = [
            list(predicted),
            review.confidences,
            self._label_array[review.runner_ups].tolist(),
            np.array(REVIEW_REASONS, object)[review.reasons].tolist(),
            review.priorities,
        ]
        if self._add_flags:
            columns += review.selected.T.astype(np.int8).tolist()
        if self._add_probabilities:
            columns += list(probabilities.T)
        return columns

    def _build_label_mask(
        self, predicted: PredictedLabels, label_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask of predicted labels, and whether each row has any."""
        row_indices = np.arange(len(predicted))
        labels = cast(Iterable[str | None], predicted)
        if self._multi_label:
            label_lists = cast(Sequence[list[str]], predicted)
            row_indices = row_indices.repeat(list(map(len, label_lists)))
            labels = chain.from_iterable(label_lists)
        label_indices = np.fromiter(map(self._label_indices.__getitem__, labels), np.intp)
        row_indices = row_indices[label_indices >= 0]
        selected = np.zeros((len(predicted), label_count), bool)
        selected[row_indices, label_indices[label_indices >= 0]] = True
        return selected, np.bincount(row_indices, minlength=len(predicted)) > 0


def _is_mismatch(given: Sequence[str] | None, predicted: str | list[str] | None) -> bool:
    return set(given or ()) != ({predicted} if isinstance(predicted, str) else set(predicted or ()))


def expand_column(column: Column, indices: Sequence[int], row_count: int) -> Column:
    """Put the values of `column` at `indices` of a blank column with `row_count` rows."""
    if len(indices) == row_count:
        return column
    if isinstance(column, np.ndarray):
        array = np.full(row_count, np.nan)
        array[list(indices)] = column
        return array
    values = [None] * row_count
    for index, value in zip(indices, column):
        values[index] = value
    return values
