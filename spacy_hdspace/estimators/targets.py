"""Conversion between scikit-learn's `y` and the label strings of the spaCy component."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.utils.multiclass import is_multilabel, unique_labels
from sklearn.utils.validation import column_or_1d

from ..validation import normalize_name


@dataclass(frozen=True, eq=False)
class TargetSchema:
    """The classes of a fitted estimator.

    classes (np.ndarray): The sorted classes; the column indices if multi-label.
    names (list[str]): The component's label for each class.
    indicator_dtype (np.dtype | None): The type of the indicator matrix; None if single-label.
    is_closed (bool): Whether the classes were declared, so that any other class is an error.
    """

    classes: np.ndarray
    names: list[str]
    indicator_dtype: np.dtype | None = None
    is_closed: bool = False

    @property
    def multi_label(self) -> bool:
        return self.indicator_dtype is not None

    @classmethod
    def from_classes(cls, classes: np.ndarray) -> Self:
        """Create the schema of single-label data from its sorted classes."""
        return cls(classes, [normalize_name("A class", value) for value in classes.tolist()])

    def merge_schema(self, other: TargetSchema) -> TargetSchema:
        """Return the schema of these rows and those of `other`, or raise ValueError."""
        if self.multi_label != other.multi_label:
            raise ValueError(
                "y must be an indicator matrix in every call of partial_fit, or in none."
            )
        if self.multi_label:
            if other.names != self.names:
                raise ValueError(
                    f"y has the columns {other.names!r:.200}, expected {self.names!r:.200}."
                )
            return self
        # This refuses a mix of strings and numbers, which np.union1d would convert to strings.
        unique_labels(self.classes, other.classes)
        classes = np.union1d(self.classes, other.classes)
        if self.is_closed and len(classes) > len(self.classes):
            raise ValueError(
                f"The classes {np.setdiff1d(classes, self.classes).tolist()!r:.200} are not among "
                f"those given to partial_fit, {self.classes.tolist()!r:.200}."
            )
        return replace(self.from_classes(classes), is_closed=self.is_closed or other.is_closed)

    def declare_classes(self, classes: ArrayLike) -> TargetSchema:
        """Return the schema with exactly `classes`, which must include the current ones."""
        if not self.multi_label:
            return replace(parse_targets(classes).schema, is_closed=True).merge_schema(self)
        if len(np.asarray(classes)) != len(self.classes):
            raise ValueError(
                f"classes must have one item for each of the {len(self.classes)} columns of y, "
                f"got {classes!r:.200}."
            )
        return self


@dataclass(frozen=True)
class Targets:
    """A parsed `y`: its classes, and each row's value for the `labels` argument of `learn`."""

    schema: TargetSchema
    labels: list[str] | list[list[str]]


def parse_targets(y: ArrayLike | None) -> Targets:
    """Parse one class per row, or a dense or sparse indicator matrix.

    y (ArrayLike | None): The targets. The column names of a data frame become the label names.
    RETURNS (Targets): The classes and labels.
    RAISES (ValueError): If `y` is None, has a missing value, or has another form.
    """
    if y is None:
        raise ValueError("HDSpaceClassifier requires y to be passed, but the target y is None.")
    # Objects, because NumPy would convert a NaN among strings to the class "nan".
    values = y if issparse(y) else np.asarray(y, dtype=object)
    if issparse(y) or (np.ndim(values) == 2 and np.shape(values)[1] > 1):
        return _parse_indicator_matrix(y)
    labels = []
    for row, value in enumerate(column_or_1d(values, warn=True).tolist()):
        if isinstance(value, list | tuple | set):
            raise ValueError(
                f"The label in row {row} is the collection {value!r:.60}. Convert multi-label "
                "targets to an indicator matrix with sklearn.preprocessing.MultiLabelBinarizer."
            )
        if isinstance(value, float) and value % 1 > 0:
            raise ValueError(
                f"The label in row {row} is the continuous value {value}. Pass discrete classes."
            )
        labels.append(normalize_name(f"The label in row {row}", value))
    if len({isinstance(value, str) for value in np.ravel(values)}) > 1:
        raise ValueError("y has both strings and numbers. Convert its labels to one type.")
    classes = np.unique(np.asarray(y))
    if classes.dtype == object and len(classes) and not isinstance(classes[0], str):
        # scikit-learn's metrics refuse numbers in an object array.
        classes = np.array(classes.tolist())
    return Targets(TargetSchema.from_classes(classes), labels)


def _parse_indicator_matrix(y: ArrayLike) -> Targets:
    values = y if issparse(y) else np.asarray(y)
    matrix = csr_array(values) if is_multilabel(values) else None
    if matrix is None or not np.isin(matrix.data, (0, 1)).all():
        raise ValueError(
            f"y has shape {np.shape(values)}, so it must be an indicator matrix of 0 and 1. "
            "Convert lists of labels with sklearn.preprocessing.MultiLabelBinarizer."
        )
    classes = np.arange(matrix.shape[1])
    names = [normalize_name("A column of y", name) for name in getattr(y, "columns", classes)]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of y must have distinct names, got {names!r:.200}.")
    labels = [list(compress(names, row)) for row in matrix.astype(bool).toarray()]
    return Targets(TargetSchema(classes, names, indicator_dtype=matrix.dtype), labels)
