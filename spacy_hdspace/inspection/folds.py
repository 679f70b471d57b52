"""Assignment of examples to cross-validation folds."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..prototypes.calibration_fit import HeldOutScores
from ..prototypes.folds import select_rows
from ..prototypes.training import cross_validate
from ..prototypes.training_data import TrainingData
from ..validation import check_int

# The group of each example: by id, or in the order of the examples.
type Groups = Mapping[str, object] | Mapping[int, object] | Iterable[object]


def select_real_examples(data: TrainingData) -> TrainingData:
    """Omit the descriptions and inferred examples, whose labels are no evidence of accuracy.

    data (TrainingData): The examples.
    RETURNS (TrainingData): The real examples.
    RAISES (ValueError): If there is none.
    """
    if not data.examples.is_real.any():
        raise ValueError("Cross-validation needs labelled examples. Add some with `learn`.")
    return select_rows(data, np.flatnonzero(data.examples.is_real))


def cross_validate_real_examples(data: TrainingData, real_folds: np.ndarray) -> HeldOutScores:
    """Run `cross_validate` with a fold for each real example; no other is held out."""
    folds = np.full(len(data.examples), -1)
    folds[data.examples.is_real] = real_folds
    return cross_validate(data, folds)


def assign_folds(
    data: TrainingData, clusters: np.ndarray, fold_count: int, groups: Groups | None = None
) -> np.ndarray:
    """Assign stratified folds. A group, or else a cluster of near-duplicates, shares a fold.

    data (TrainingData): The examples.
    clusters (np.ndarray): The result of `find_duplicate_clusters`.
    fold_count (int): The number of folds.
    groups (Groups | None): The group of each example.
    RETURNS (np.ndarray): The fold of each example.
    RAISES (ValueError): If an example has no group, or there are fewer than two groups.
    """
    check_int("folds", fold_count, 2, 100)
    examples = data.examples
    keys = clusters if groups is None else _list_groups(examples.ids, groups)
    _, first_rows, row_to_group = np.unique(keys, return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        raise ValueError("Cross-validation needs two different texts or groups. Add examples.")
    group_labels = (examples.targets > 0).argmax(axis=1)[first_rows]
    group_ranks = np.argsort(np.argsort(group_labels, kind="stable"))
    return group_ranks[row_to_group] % fold_count


def _list_groups(ids: list[str], groups: Groups) -> list[str]:
    if isinstance(groups, Mapping):
        id_to_group = {str(id_): group for id_, group in groups.items()}
        groups = [id_to_group[id_] for id_ in ids if id_ in id_to_group]
    names = [str(group) for group in groups]
    if len(names) != len(ids):
        raise ValueError(
            f"There are groups for {len(names)} of {len(ids)} examples. Give one for each example."
        )
    return names
