"""The stored examples: what a classifier retains of each text that it has learned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array, csc_array, vstack

from ..vsa.hash_table import factorize_keys
from ..vsa.records import FeatureRecords

# The (role, symbol) strings of features, by feature key.
type FeatureNames = dict[int, tuple[str, str]]


class Origin(IntEnum):
    """Where an example and its labels come from. The integer values are stored."""

    REAL = 0
    DESCRIPTION = 1
    INFERRED = 2


class DistinctFeatures(NamedTuple):
    """The distinct `features`, with weight 0, and the index into them of each record item."""

    features: np.ndarray
    item_indices: np.ndarray


def build_target_matrix(
    labels: Sequence[str], positive: Sequence[Sequence[str]], unknown: Sequence[Sequence[str]] = ()
) -> csc_array:
    """Build the sparse matrix of training targets.

    labels (Sequence[str]): The label of each column. Other labels are ignored.
    positive (Sequence[Sequence[str]]): The labels of each example.
    unknown (Sequence[Sequence[str]]): The labels that may or may not apply to each example.
    RETURNS (csc_array): int8 (example_count, label_count): 1 positive, -1 unknown, 0 negative.
    """
    label_to_column = {label: column for column, label in enumerate(labels)}
    cells = [
        (row, label_to_column[label], value)
        for value, label_lists in ((1, positive), (-1, unknown))
        for row, row_labels in enumerate(label_lists)
        for label in row_labels
        if label in label_to_column
    ]
    rows, columns, values = np.array(cells, np.int32).reshape(-1, 3).T
    return csc_array((values.astype(np.int8), (rows, columns)), (len(positive), len(labels)))


def select_role_items(records: FeatureRecords, role_ids: Sequence[int]) -> FeatureRecords:
    """Select the features that have one of some roles.

    records (FeatureRecords): The records to filter.
    role_ids (Sequence[int]): The roles to retain.
    RETURNS (FeatureRecords): The same rows, with only those features.
    """
    roles = records.items["role"]
    is_selected = np.zeros(len(roles), bool)
    for role_id in role_ids:
        is_selected |= roles == role_id
    indices = np.flatnonzero(is_selected)
    return FeatureRecords(records.items.take(indices), indices.searchsorted(records.offsets))


def get_positive_rows(targets: csc_array, column: int) -> np.ndarray:
    """Return the rows that are positive in one column of a target matrix.

    targets (csc_array): The target matrix.
    column (int): The column index.
    RETURNS (np.ndarray): int64 row indices.
    """
    cells = slice(*targets.indptr[column : column + 2])
    return targets.indices[cells][targets.data[cells] > 0].astype(np.int64)


@dataclass(frozen=True)
class Examples:
    """An immutable set of examples.

    ids (list[str]): The id of each example.
    records (FeatureRecords): The weighted features of each example.
    digests (np.ndarray): A 64-bit hash of each example's features.
    labels (tuple[str, ...]): The sorted labels. In a model, each has a positive example.
    targets (csc_array): See `build_target_matrix`.
    weights (np.ndarray): The float32 weight of each example.
    origins (np.ndarray): The uint8 `Origin` of each example.
    feature_names (FeatureNames): The names of some of the features.
    fold_targets (tuple[csc_array, ...]): For each calibration fold, `targets` with the labels that
        were inferred without that fold's examples. Empty if no example is inferred.
    """

    ids: list[str]
    records: FeatureRecords
    digests: np.ndarray
    labels: tuple[str, ...]
    targets: csc_array
    weights: np.ndarray
    origins: np.ndarray
    feature_names: FeatureNames
    fold_targets: tuple[csc_array, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def id_to_row(self) -> dict[str, int]:
        """The row of each id; the last row, if an id is repeated."""
        return dict(zip(self.ids, range(len(self))))

    @cached_property
    def label_lists(self) -> list[list[str]]:
        """The labels of each example."""
        positive = (self.targets > 0).tocsr()
        labels = [self.labels[column] for column in positive.indices]
        return [labels[start:end] for start, end in pairwise(positive.indptr.tolist())]

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """A boolean mask that is false for each "none" example."""
        return (self.targets > 0).count_nonzero(axis=1) > 0

    @property
    def is_real(self) -> np.ndarray:
        """A boolean mask that is false for descriptions and inferred examples."""
        return self.origins == Origin.REAL

    @property
    def is_inferred(self) -> np.ndarray:
        """A boolean mask of the examples whose labels were inferred."""
        return self.origins == Origin.INFERRED

    def find_distinct_features(self) -> DistinctFeatures:
        """List each feature of the examples once.

        RETURNS (DistinctFeatures): The features, in order of first occurrence.
        """
        item_indices, first_items = factorize_keys(self.records.compute_keys())
        features = self.records.items[first_items]
        features["weight"] = 0
        return DistinctFeatures(features, item_indices)

    def get_label_rows(self, column: int) -> np.ndarray:
        """Return the rows of the examples that have a label.

        column (int): The index of the label.
        RETURNS (np.ndarray): int64 row indices.
        """
        return get_positive_rows(self.targets, column)

    def find_rows(self, ids: Sequence[str]) -> np.ndarray:
        """Look up examples by id.

        ids (Sequence[str]): The example ids.
        RETURNS (np.ndarray): int64 row indices.
        RAISES (KeyError): If an id is unknown.
        """
        if unknown_ids := [id_ for id_ in ids if id_ not in self.id_to_row]:
            raise KeyError(
                f"No example has the id {', '.join(map(repr, unknown_ids[:10]))} "
                f"({len(unknown_ids)} unknown in all). Nothing was changed; `clf.example_labels` "
                "lists the ids."
            )
        return np.array([self.id_to_row[id_] for id_ in ids], np.int64)

    def take_rows(self, rows: np.ndarray) -> Self:
        """Select examples, dropping the labels that none of them has.

        rows (np.ndarray): Distinct row indices.
        RETURNS (Examples): The selected examples.
        """
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(
            self,
            ids=[self.ids[row] for row in rows.tolist()],
            records=self.records.take_rows(rows),
            digests=self.digests[rows],
            targets=self.targets[rows],
            weights=self.weights[rows],
            origins=self.origins[rows],
            fold_targets=tuple(
                targets[rows] for targets in self.fold_targets if self.is_inferred[rows].any()
            ),
        ).drop_empty_labels()

    def append_examples(self, added: Examples) -> Examples:
        """Concatenate two sets of examples.

        added (Examples): The examples to append. Their labels may differ from these.
        RETURNS (Examples): These examples, followed by `added`.
        """
        labels = tuple(sorted({*self.labels, *added.labels}))
        fold_count = max(len(self.fold_targets), len(added.fold_targets))
        matrices_by_part = (
            [
                _map_columns(targets, part.labels, labels)
                for targets in (part.targets, *(part.fold_targets or [part.targets] * fold_count))
            ]
            for part in (self, added)
        )
        targets, *fold_targets = (vstack(pair, "csc") for pair in zip(*matrices_by_part))
        return Examples(
            ids=self.ids + added.ids,
            records=FeatureRecords.concatenate([self.records, added.records]),
            digests=np.concatenate([self.digests, added.digests]),
            labels=labels,
            targets=targets,
            weights=np.concatenate([self.weights, added.weights]),
            origins=np.concatenate([self.origins, added.origins]),
            feature_names=self.feature_names | added.feature_names,
            fold_targets=tuple(fold_targets),
        ).drop_empty_labels()

    def drop_empty_labels(self) -> Self:
        """Remove the labels that have no positive example.

        RETURNS (Examples): The same examples with the remaining labels.
        """
        columns = np.flatnonzero((self.targets > 0).count_nonzero(axis=0))
        labels = tuple(self.labels[column] for column in columns)
        return self._replace_columns(labels, lambda targets: targets[:, columns])

    def map_labels(self, mapping: Mapping[str, str | None]) -> Self:
        """Rename labels. Labels that are mapped to the same name are merged.

        mapping (Mapping[str, str | None]): New names; None removes a label from its examples.
        RETURNS (Examples): The same examples with the new labels.
        """
        renamed = [mapping.get(label, label) for label in self.labels]
        labels = tuple(sorted({label for label in renamed if label is not None}))
        return self._replace_columns(labels, lambda targets: _map_columns(targets, renamed, labels))

    def _replace_columns(
        self, labels: tuple[str, ...], convert: Callable[[csc_array], csc_array]
    ) -> Self:
        fold_targets = tuple(map(convert, self.fold_targets))
        return replace(
            self, labels=labels, targets=convert(self.targets), fold_targets=fold_targets
        )


def _map_columns(
    targets: csc_array, column_labels: Sequence[str | None], labels: tuple[str, ...]
) -> csc_array:
    """Move each column to the index of its label in `labels`. Positive overrides unknown."""
    if tuple(column_labels) == labels:
        return targets
    label_to_column = {label: column for column, label in enumerate(labels)}
    pairs = [
        (column, label_to_column[label])
        for column, label in enumerate(column_labels)
        if label is not None
    ]
    cells = tuple(np.array(pairs, np.int32).reshape(-1, 2).T)
    mapping = coo_array((np.ones(len(pairs), bool), cells), (len(column_labels), len(labels)))
    positive = (targets > 0) @ mapping.tocsc()
    unknown = (targets < 0) @ mapping.tocsc()
    return csc_array(positive.astype(np.int8) - (unknown > positive).astype(np.int8))
