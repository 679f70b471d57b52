"""The inputs of training, and the difference between two sets of examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, hstack

from ..vsa.encoding import sum_feature_vectors
from ..vsa.hash_table import factorize_keys
from ..vsa.hashing import GOLDEN_GAMMA
from ..vsa.ragged import SparseVectors
from ..vsa.records import FeatureRecords, WordVectors
from ..vsa.space import Space
from .examples import Examples, select_role_items
from .settings import ClassifierSettings, Method
from .size_schedule import Objective, select_objective


@dataclass(frozen=True)
class TrainingContext:
    """Everything that training reads besides the examples.

    settings (ClassifierSettings): The classifier's settings.
    space (Space): The space that the examples were encoded in.
    word_vectors (WordVectors): The word vectors that records refer to.
    word_role_ids (tuple[int, ...]): The roles with one feature per distinct word of a text.
    """

    settings: ClassifierSettings
    space: Space
    word_vectors: WordVectors
    word_role_ids: tuple[int, ...]

    def build_training_data(self, examples: Examples) -> TrainingData:
        """Combine this context with examples.

        examples (Examples): The examples to train on.
        RETURNS (TrainingData): The input of training and inspection.
        """
        return TrainingData(
            self.settings, self.space, self.word_vectors, examples, self.word_role_ids
        )


@dataclass(frozen=True)
class TrainingData:
    """A `TrainingContext` and the examples to train on."""

    settings: ClassifierSettings
    space: Space
    word_vectors: WordVectors
    examples: Examples
    word_role_ids: tuple[int, ...]

    @cached_property
    def word_records(self) -> FeatureRecords:
        """The word features of each example."""
        return select_role_items(self.examples.records, self.word_role_ids)

    @property
    def objective(self) -> Objective:
        """The SVM's loss and costs."""
        examples = self.examples
        return select_objective(self.settings, self.space, len(examples), len(examples.labels))

    @property
    def mean_word_count(self) -> float:
        """The mean number of distinct words in an example."""
        return len(self.word_records.items) / len(self.examples)

    @cached_property
    def targets(self) -> csc_array:
        """`examples.targets`, followed by a column for "none" if that needs a prototype.

        A multi-label SVM needs none: such examples are negatives for each of its thresholds.
        """
        examples = self.examples
        is_multi_label_svm = self.settings.multi_label and self.settings.method == Method.SVM
        if is_multi_label_svm or examples.is_labelled.all():
            return examples.targets
        none_column = csc_array(~examples.is_labelled[:, None], dtype=np.int8)
        return hstack([examples.targets, none_column], "csc")

    @cached_property
    def distinct_label_counts(self) -> np.ndarray:
        """The number of distinct positive examples in each column of `targets`."""
        rows, columns = (self.targets > 0).nonzero()
        keys = self.examples.digests[rows] + columns.astype(np.uint64) * GOLDEN_GAMMA
        distinct_columns = columns[factorize_keys(keys).first_indices]
        return np.bincount(distinct_columns, minlength=self.targets.shape[1])

    def iter_vectors(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, SparseVectors]]:
        """Encode examples in batches, since all vectors of a dense space may not fit in memory.

        rows (np.ndarray): The rows of the examples to encode.
        YIELDS (tuple[np.ndarray, SparseVectors]): The rows of a batch, and their unit vectors.
        """
        batch_size = 16 if self.space.has_products else 256
        for start in range(0, len(rows), batch_size):
            batch_rows = rows[start : start + batch_size]
            yield batch_rows, self.encode_records(self.examples.records.take_rows(batch_rows))

    def encode_records(self, records: FeatureRecords) -> SparseVectors:
        """Sum weighted features into unit vectors.

        records (FeatureRecords): Rows of `examples.records`.
        RETURNS (SparseVectors): One unit vector per row.
        """
        return sum_feature_vectors(self.space, records, self.word_vectors).vectors


@dataclass(frozen=True)
class ExampleDelta:
    """How a new set of examples derives from the previous one.

    retained_rows (np.ndarray): The previous rows that the new set starts with. Added rows follow.
    source_columns (np.ndarray): The previous column of each column of `TrainingData.targets`,
        or -1 for a new one.
    reduced_columns (np.ndarray): The previous columns of the labels of removed examples.
    is_reweighted (bool): Whether the relative weights of the retained examples have changed.
    """

    retained_rows: np.ndarray
    source_columns: np.ndarray
    reduced_columns: np.ndarray
    is_reweighted: bool
