"""Out-of-fold predictions for labelled rows that the model has learned.

A model reproduces the label of its own example even if that label is wrong, so such a row can be
reviewed only with a model that has not learned it.
"""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..pipeline.classifier.component import Classifier
from .dataset.row_parser import ParsedBatch
from .example_matching import get_example_label_sets
from .pipelines import build_inputs

# With fewer examples of a label, its out-of-fold predictions are mostly wrong whatever the text.
_MIN_LABEL_EXAMPLES = 5


class _HeldOutPrediction(NamedTuple):
    labels: list[str]
    probabilities: np.ndarray


class HeldOutPredictor:
    """Replaces predictions with out-of-fold ones. It cross-validates once, when first needed.

    classifier (Classifier): The classifier. One without stored examples changes nothing.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.replaced_count = 0

    def replace_predictions(
        self, parsed: ParsedBatch, labels: list, probabilities: np.ndarray
    ) -> None:
        """Overwrite `labels` and `probabilities` at labelled rows that the model has learned."""
        if not parsed.labels or not self._classifier.has_examples:
            return
        offsets = [offset for offset, x in enumerate(parsed.labels) if x.labels is not None]
        inputs = build_inputs(parsed.texts, parsed.contexts)
        matches = self._classifier.find_examples([inputs[offset] for offset in offsets])
        for offset, example_ids in zip(offsets, matches):
            # Examples with the same content share a fold, so the first stands for all.
            predictions = (self._predictions.get(example_id) for example_id in example_ids)
            if prediction := next(filter(None, predictions), None):
                if self._classifier.multi_label:
                    labels[offset] = prediction.labels
                else:
                    labels[offset] = next(iter(prediction.labels), None)
                probabilities[offset] = prediction.probabilities
                self.replaced_count += 1

    @cached_property
    def _predictions(self) -> dict[str, _HeldOutPrediction]:
        label_sets = get_example_label_sets(self._classifier)
        example_counts = Counter(label for labels in label_sets.values() for label in labels)
        rare_labels = {x for x, count in example_counts.items() if count < _MIN_LABEL_EXAMPLES}
        if len(rare_labels) == len(example_counts):
            return {}
        try:
            evaluation = self._classifier.evaluate()
        except ValueError:
            # All examples are duplicates of one text, so there is nothing to hold out.
            return {}
        return {
            str(row["id"]): _HeldOutPrediction(row["predicted"], probabilities)
            for row, probabilities in zip(evaluation.rows, evaluation.probabilities)
            if rare_labels.isdisjoint(label_sets[str(row["id"])])
        }
