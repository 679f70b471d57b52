"""`hdspace_textcat` as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from spacy.language import Language

from .. import defaults
from ..pipeline.classifier.component import Classifier
from ..pipeline.classifier.inputs import validate_texts
from ..pipeline.texts import Text
from .base import DEFAULT_PIPELINE, ENCODER_NAME, TextEstimator, convert_numpy_scalars, list_texts
from .targets import TargetSchema, parse_targets

_CLASSIFIER_NAME = "hdspace_textcat"
# Keeps logarithms finite.
_MIN_PROBABILITY = 1e-12


class HDSpaceClassifier(ClassifierMixin, TextEstimator):
    """A scikit-learn classifier of texts. Once fitted, it has `classes_` and its pipeline `nlp_`.

    nlp (str | Path | Language): A name or path for `spacy.load`, or a pipeline, which is copied.
    encoder_config (Mapping | None): The settings of the `hdspace` component.
    method (str): The setting of `hdspace_textcat`, as are the next five.
    cost (float | str): The SVM parameter C, or "auto".
    rarity (bool | str): Whether to apply IDF weighting, or "auto".
    class_balance (float): How strongly rare classes are favoured, in [0, 1].
    reject (float): The target false rejection rate.
    threads (int): The number of solver threads; 0 uses all available CPUs.
    rejected_label (object): What single-label `predict` returns for a rejected text. With None,
        it returns the most probable class.
    """

    def __init__(
        self,
        nlp: str | Path | Language = DEFAULT_PIPELINE,
        *,
        encoder_config: Mapping[str, object] | None = None,
        method: str = defaults.METHOD,
        cost: float | str = defaults.SVM_COST,
        rarity: bool | str = defaults.USE_IDF,
        class_balance: float = defaults.CLASS_BALANCE,
        reject: float = defaults.REJECTION_RATE,
        threads: int = 0,
        rejected_label: object = None,
    ) -> None:
        self.nlp = nlp
        self.encoder_config = encoder_config
        self.method = method
        self.cost = cost
        self.rarity = rarity
        self.class_balance = class_balance
        self.reject = reject
        self.threads = threads
        self.rejected_label = rejected_label

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Iterable[Text], y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new pipeline. A call that fails leaves the estimator unchanged.

        X (Iterable[Text]): Strings, Docs or spans, also as a Series or a single column.
        y (ArrayLike): A class per text, or an indicator matrix for multi-label classification.
        sample_weight (ArrayLike | None): A weight in [0, 1e6] per text. 0 omits the text.
        RETURNS (Self): The estimator.
        RAISES (TypeError): If `X` is not a sequence of texts.
        RAISES (ValueError): If a parameter or a row is invalid, or the lengths differ.
        """
        targets = parse_targets(y)
        nlp = self._build_classifier_pipeline(targets.schema)
        return self._learn_rows(nlp, targets.schema, X, targets.labels, sample_weight)

    def partial_fit(
        self,
        X: Iterable[Text],
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add examples to those learned so far. Raises as `fit` does.

        X (Iterable[Text]): The texts, as for `fit`.
        y (ArrayLike): The targets, as for `fit`.
        classes (ArrayLike | None): All classes, after which any other is an error. Without it,
            `classes_` grows with each new class.
        sample_weight (ArrayLike | None): The weights, as for `fit`.
        RETURNS (Self): The estimator.
        """
        targets = parse_targets(y)
        is_fitted = hasattr(self, "nlp_")
        schema = self._schema.merge_schema(targets.schema) if is_fitted else targets.schema
        if classes is not None:
            schema = schema.merge_schema(schema.declare_classes(classes))
        nlp = self.nlp_ if is_fitted else self._build_classifier_pipeline(schema)
        return self._learn_rows(nlp, schema, X, targets.labels, sample_weight)

    def predict(self, X: Iterable[Text]) -> np.ndarray:
        """Predict classes, in the type that `y` had.

        X (Iterable[Text]): The texts, as for `fit`.
        RETURNS (np.ndarray): One of `classes_` or `rejected_label` per text. If multi-label, a
            dense indicator matrix, in which a rejected text has no label.
        RAISES (NotFittedError): If the estimator is not fitted.
        """
        component = self._get_component()
        texts = list_texts(X)
        decisions = component.predict_labels(texts)
        columns = self._get_label_columns(component)
        if self._schema.multi_label:
            indicators = np.zeros((len(texts), len(self.classes_)), self._schema.indicator_dtype)
            for row, labels in enumerate(cast(list[list[str]], decisions)):
                indicators[row, [columns[label] for label in labels]] = 1
            return indicators
        indices = np.array([columns.get(cast(str, label), -1) for label in decisions], np.intp)
        if self.rejected_label is not None:
            return _append_class(self.classes_, self.rejected_label)[indices]
        if len(rejected_rows := np.flatnonzero(indices < 0)):
            probabilities = self.predict_proba([texts[row] for row in rejected_rows])
            indices[rejected_rows] = probabilities.argmax(axis=1)
        return self.classes_[indices]

    def predict_proba(self, X: Iterable[Text]) -> np.ndarray:
        """Predict calibrated probabilities. A class without examples has probability 0.

        X (Iterable[Text]): The texts, as for `fit`.
        RETURNS (np.ndarray): float32 values of shape (len(X), len(classes_)).
        RAISES (NotFittedError): If the estimator is not fitted.
        """
        component = self._get_component()
        learned = component.predict_probabilities(list_texts(X))
        probabilities = np.zeros((len(learned), len(self.classes_)), np.float32)
        probabilities[:, list(self._get_label_columns(component).values())] = learned
        return probabilities

    def decision_function(self, X: Iterable[Text]) -> np.ndarray:
        """Compute scores that rank the texts and the classes as `predict_proba` does.

        X (Iterable[Text]): The texts, as for `fit`.
        RETURNS (np.ndarray): The log-probability of each class. For two classes, the log-odds of
            `classes_[1]`, of shape (len(X),). If multi-label, each label's log-odds less those
            of its threshold.
        RAISES (NotFittedError): If the estimator is not fitted.
        """
        probabilities = self.predict_proba(X).astype(np.float64)
        bounds = (_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        probabilities = probabilities.clip(*bounds)
        if self._schema.multi_label:
            thresholds = self._get_component().thresholds
            class_thresholds = [thresholds.get(name, 0.5) for name in self._schema.names]
            return logit(probabilities) - logit(np.clip(class_thresholds, *bounds))
        scores = np.log(probabilities)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _build_classifier_pipeline(self, schema: TargetSchema) -> Language:
        nlp = self._build_pipeline()
        if _CLASSIFIER_NAME in nlp.component_names:
            raise ValueError(
                f"nlp already has the component {_CLASSIFIER_NAME!r}, and fit adds a new one. "
                "Remove it with nlp.remove_pipe, and pass its settings as parameters."
            )
        config = {
            "encoder": ENCODER_NAME,
            "multi_label": schema.multi_label,
            "method": self.method,
            "cost": self.cost,
            "rarity": self.rarity,
            "class_balance": self.class_balance,
            "reject": self.reject,
            "threads": self.threads,
        }
        nlp.add_pipe(_CLASSIFIER_NAME, config=convert_numpy_scalars(config))
        return nlp

    def _learn_rows(
        self,
        nlp: Language,
        schema: TargetSchema,
        X: Iterable[Text],
        labels: list,
        sample_weight: ArrayLike | None,
    ) -> Self:
        """Learn with `nlp`, and set the fitted attributes only if that succeeds."""
        texts = list_texts(X)
        if not texts or len(texts) != len(labels):
            raise ValueError(
                f"X and y must have the same number of rows, at least 1, got {len(texts)} and "
                f"{len(labels)}."
            )
        weights = None
        if sample_weight is not None:
            all_weights = _parse_sample_weights(sample_weight, len(texts))
            # Validated before rows are omitted, so that an error names the caller's row.
            texts = validate_texts(texts, nlp.max_length)
            rows = np.flatnonzero(all_weights).tolist()
            texts = [texts[row] for row in rows]
            labels = [labels[row] for row in rows]
            # Boosting drives the weights of easy rows towards 0.
            weights = np.maximum(all_weights[rows], defaults.MIN_EXAMPLE_WEIGHT).tolist()
        cast(Classifier, nlp.get_pipe(_CLASSIFIER_NAME)).learn(texts, labels, weights=weights)
        self.nlp_: Language = nlp
        self.classes_: np.ndarray = schema.classes
        self._schema: TargetSchema = schema
        return self

    def _get_component(self) -> Classifier:
        check_is_fitted(self)
        return cast(Classifier, self.nlp_.get_pipe(_CLASSIFIER_NAME))

    def _get_label_columns(self, component: Classifier) -> dict[str, int]:
        """Map each of the component's labels, in its order, to an index into `classes_`."""
        columns = {name: column for column, name in enumerate(self._schema.names)}
        if unknown_labels := [label for label in component.labels if label not in columns]:
            raise ValueError(
                f"nlp_ has the labels {unknown_labels!r:.200}, which are not in classes_. Add "
                "classes with partial_fit, or predict with nlp_ itself."
            )
        return {label: columns[label] for label in component.labels}


def _parse_sample_weights(sample_weight: ArrayLike, row_count: int) -> np.ndarray:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight must have shape ({row_count},), got {weights.shape}.")
    is_valid = (weights >= 0) & (weights <= defaults.MAX_EXAMPLE_WEIGHT)
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise ValueError(
            f"sample_weight must be in [0, {defaults.MAX_EXAMPLE_WEIGHT:g}], got {weights[row]} "
            f"in row {row}."
        )
    if not weights.any():
        raise ValueError("sample_weight must have at least one non-zero weight.")
    return weights


def _append_class(classes: np.ndarray, value: object) -> np.ndarray:
    """Append `value`, which must not turn numbers into strings."""
    if isinstance(value, str) != isinstance(classes[0], str):
        raise ValueError(
            f"rejected_label must have the type of the classes, such as {classes.tolist()[0]!r}, "
            f"got {value!r:.60}."
        )
    return np.append(classes, np.asarray(value))
