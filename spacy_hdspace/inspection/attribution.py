"""The contributions of features to scores. A score is linear in the features, so they are exact."""

from collections import defaultdict
from typing import TypedDict

import numpy as np

from ..prototypes.model import Model
from ..prototypes.training_data import TrainingData
from ..validation import check_int
from ..vsa.encoding import sum_feature_vectors
from ..vsa.hash_table import factorize_keys
from ..vsa.records import FeatureRecords, WordVectors

_BATCH_SIZE = 2048


class FeatureContribution(TypedDict, closed=True):
    """A feature, and its mean contribution to the score of a label's examples."""

    family: str
    role: str
    symbol: str
    contribution: float


def compute_feature_contributions(
    model: Model, word_vectors: WordVectors, features: np.ndarray, columns: list[int]
) -> np.ndarray:
    """Compute what each weighted feature adds to the scores of some labels.

    model (Model): The model.
    word_vectors (WordVectors): The word vectors that the features refer to.
    features (np.ndarray): Items of FEATURE_DTYPE.
    columns (list[int]): The indices of the labels.
    RETURNS (np.ndarray): Shape (len(features), len(columns)).
    """
    batches = [np.zeros((0, len(columns)), np.float32)]
    for start in range(0, len(features), _BATCH_SIZE):
        records = FeatureRecords.from_singleton_rows(features[start : start + _BATCH_SIZE])
        vectors, norms = sum_feature_vectors(model.space, records, word_vectors)
        products = model.prototypes.compute_products(vectors).scores
        batches.append(products[:, columns] * norms[:, None])
    return np.concatenate(batches)


def find_strongest_features(
    model: Model, data: TrainingData, label: str, k: int
) -> list[FeatureContribution]:
    """Rank the named features by their mean contribution to a label's own examples.

    model (Model): The model.
    data (TrainingData): The model's examples.
    label (str): One of `model.labels`.
    k (int): The maximum number of features.
    RETURNS (list[FeatureContribution]): The features, largest contribution first.
    RAISES (ValueError): If `k` is not a positive integer.
    """
    check_int("k", k, 1)
    examples = data.examples
    column = model.labels.index(label)
    records = examples.records.take_rows(examples.get_label_rows(column))
    norms = sum_feature_vectors(model.space, records, data.word_vectors).norms
    keys = records.compute_keys()
    item_indices, first_items = factorize_keys(keys)
    features = records.items[first_items]
    weights = records.items["weight"] / np.where(norms, norms, 1)[records.get_row_indices()]
    features["weight"] = np.bincount(item_indices, weights) / len(records)
    contributions = compute_feature_contributions(model, data.word_vectors, features, [column])
    totals: dict[tuple[str, str, str], float] = defaultdict(float)
    for key, family, contribution in zip(
        keys[first_items].tolist(), features["family"].tolist(), contributions[:, 0].tolist()
    ):
        if key in model.feature_names:
            totals[model.space.families[family].name, *model.feature_names[key]] += contribution
    return [
        {"family": family, "role": role, "symbol": symbol, "contribution": total}
        for (family, role, symbol), total in sorted(totals.items(), key=lambda item: -item[1])[:k]
    ]
