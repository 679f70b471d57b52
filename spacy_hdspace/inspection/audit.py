"""Problems in the examples, found by scoring each with prototypes that were trained without it."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from ..prototypes.calibration import compute_confidence
from ..prototypes.examples import Examples
from ..prototypes.model import Model
from ..prototypes.near_duplicates import find_duplicate_clusters
from ..prototypes.training_data import TrainingData
from .folds import assign_folds, cross_validate_real_examples, select_real_examples

_FOLD_COUNT = 5
# An example is reported if the suggested label is this many times as likely as its own.
_MIN_ODDS = 5
_MIN_CONFUSION_RATE = 0.05
_MIN_PROBABILITY = 1e-6


class MislabelledExample(TypedDict, closed=True):
    """An example whose `suggested` labels are `odds` times as likely as its own `labels`."""

    id: str
    labels: list[str]
    suggested: list[str]
    odds: float


class LabelConflict(TypedDict, closed=True):
    """Examples with the same content, and the labels of each."""

    ids: list[str]
    labels: list[list[str]]


class LabelOverlap(TypedDict, closed=True):
    """Two labels, with the number and fraction of their examples that are confused."""

    labels: list[str]
    confused: int
    share: float


@dataclass(frozen=True)
class Audit:
    """The result of `Classifier.audit`. Each list starts with its most severe entry.

    mislabelled (list[MislabelledExample]): Examples that are probably mislabelled.
    conflicts (list[LabelConflict]): Duplicate examples with different labels.
    overlaps (list[LabelOverlap]): Pairs of labels that are often confused.
    """

    mislabelled: list[MislabelledExample]
    conflicts: list[LabelConflict]
    overlaps: list[LabelOverlap]

    def to_dict(self) -> dict[str, Any]:
        """Convert the audit to JSON-serializable values.

        RETURNS (dict[str, Any]): A copy of the attributes, by name.
        """
        return deepcopy(
            {
                "mislabelled": self.mislabelled,
                "conflicts": self.conflicts,
                "overlaps": self.overlaps,
            }
        )


def audit_examples(model: Model, data: TrainingData) -> Audit:
    """Cross-validate the examples to find labelling problems.

    model (Model): The model whose calibration to use.
    data (TrainingData): The model's examples, none of which is inferred.
    RETURNS (Audit): The problems.
    RAISES (ValueError): If there are fewer than two distinct examples.
    """
    real_data = select_real_examples(data)
    folds = assign_folds(real_data, find_duplicate_clusters(real_data), _FOLD_COUNT)
    held_out = cross_validate_real_examples(data, folds)
    rows = held_out.rows[held_out.is_learnable]
    targets = data.examples.targets[rows].toarray()
    probabilities = model.calibration.compute_probabilities(held_out.scores[held_out.is_learnable])
    return Audit(
        mislabelled=_find_mislabelled(model, rows, targets, probabilities),
        conflicts=_find_conflicts(real_data.examples),
        overlaps=_find_overlaps(model.labels, targets, probabilities.argmax(axis=1)),
    )


def _find_mislabelled(
    model: Model, rows: np.ndarray, targets: np.ndarray, probabilities: np.ndarray
) -> list[MislabelledExample]:
    examples = model.require_examples()
    probabilities = probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    is_positive = targets > 0
    if model.settings.multi_label:
        label_odds = probabilities / (1 - probabilities)
        error_odds = np.where(is_positive, 1 / label_odds, label_odds) * (targets >= 0)
        odds = error_odds.max(axis=1)
        is_suggested = is_positive ^ (error_odds > _MIN_ODDS)
    else:
        is_suggested = model.calibration.select_labels(probabilities, model.thresholds)
        best = compute_confidence(probabilities, is_suggested, multi_label=False)
        none = np.maximum(1 - probabilities.sum(axis=1), _MIN_PROBABILITY)
        odds = best / np.where(is_positive.any(axis=1), (probabilities * is_positive).sum(1), none)
    return [
        {
            "id": examples.ids[rows[index]],
            "labels": list(examples.label_lists[rows[index]]),
            "suggested": [examples.labels[x] for x in np.flatnonzero(is_suggested[index])],
            "odds": float(odds[index]),
        }
        for index in np.argsort(-odds, kind="stable")[: np.count_nonzero(odds > _MIN_ODDS)]
    ]


def _find_conflicts(examples: Examples) -> list[LabelConflict]:
    digest_to_rows = defaultdict(list)
    for row, digest in enumerate(examples.digests.tolist()):
        digest_to_rows[digest].append(row)
    conflicts: list[LabelConflict] = [
        {
            "ids": [examples.ids[row] for row in rows],
            "labels": [list(examples.label_lists[row]) for row in rows],
        }
        for rows in digest_to_rows.values()
        if len({tuple(examples.label_lists[row]) for row in rows}) > 1
    ]
    return sorted(conflicts, key=lambda conflict: -len(conflict["ids"]))


def _find_overlaps(
    labels: tuple[str, ...], targets: np.ndarray, best_columns: np.ndarray
) -> list[LabelOverlap]:
    is_error = targets[np.arange(len(targets)), best_columns] == 0
    rows, gold_columns = np.nonzero((targets > 0) & is_error[:, None])
    pairs = zip(gold_columns.tolist(), best_columns[rows].tolist())
    label_counts = (targets > 0).sum(axis=0).tolist()
    overlaps: list[LabelOverlap] = []
    for (first, second), count in Counter(tuple(sorted(pair)) for pair in pairs).items():
        rate = count / (label_counts[first] + label_counts[second])
        if count > 1 and rate >= _MIN_CONFUSION_RATE:
            overlaps.append(
                {"labels": [labels[first], labels[second]], "confused": count, "share": rate}
            )
    return sorted(overlaps, key=lambda overlap: -overlap["share"])
