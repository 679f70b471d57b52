"""An estimate of the accuracy on all rows of a sheet, whichever of them were chosen for labelling.

Review labels the hardest rows, so their cross-validated accuracy can fall while the model improves.
The rows that remain unlabelled are the easier ones, and a calibrated confidence is the expected
accuracy on each of them. Together, the two cover the sheet without selection bias.
"""

import random
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from ..inspection.evaluation import Evaluation
from ..pipeline.classifier.component import Classifier
from ..pipeline.texts import Text
from ..prototypes.calibration import compute_confidence

# With fewer unlabelled rows, the estimate would add nothing to the cross-validated accuracy.
_MIN_UNLABELLED_COUNT = 20
_MIN_UNLABELLED_RATIO = 0.05
# The mean confidence of this many rows has a standard error under one point.
_MAX_SAMPLE_SIZE = 3000


class AccuracyEstimate(NamedTuple):
    """The estimated accuracy on `labelled_count` labelled and `unlabelled_count` other rows."""

    accuracy: float
    labelled_count: int
    unlabelled_count: int

    def to_dict(self) -> dict[str, float]:
        """Convert the estimate for `--json`. The keys are part of the output format."""
        return {
            "accuracy": self.accuracy,
            "labelled_rows": self.labelled_count,
            "unlabelled_rows": self.unlabelled_count,
        }


def has_enough_unlabelled_rows(labelled_count: int, unlabelled_count: int) -> bool:
    """Return whether an estimate is worth reporting."""
    return unlabelled_count >= max(_MIN_UNLABELLED_COUNT, _MIN_UNLABELLED_RATIO * labelled_count)


def estimate_accuracy(
    classifier: Classifier, evaluation: Evaluation, unlabelled_texts: Sequence[Text]
) -> AccuracyEstimate:
    """Combine the cross-validated results of labelled rows with the confidence on unlabelled ones.

    classifier (Classifier): The classifier, before it learns any inferred label.
    evaluation (Evaluation): Its cross-validated evaluation.
    unlabelled_texts (Sequence[Text]): The other rows of the same data; at least one.
    RETURNS (AccuracyEstimate): The estimate.
    """
    sample_size = min(len(unlabelled_texts), _MAX_SAMPLE_SIZE)
    sample = random.Random(0).sample(unlabelled_texts, sample_size)
    # A reviewed copy repeats rows of the original sheet, and the model is overconfident on those.
    texts = list(compress(sample, [not ids for ids in classifier.find_examples(sample)]))
    unlabelled_count = round(len(unlabelled_texts) * len(texts) / sample_size)
    labelled_count = len(evaluation.rows)
    correct_count = evaluation.accuracy * labelled_count
    if texts:
        correct_count += unlabelled_count * _compute_mean_confidence(classifier, texts)
    accuracy = correct_count / (labelled_count + unlabelled_count)
    return AccuracyEstimate(accuracy, labelled_count, unlabelled_count)


def _compute_mean_confidence(classifier: Classifier, texts: Sequence[Text]) -> float:
    probabilities = classifier.predict_probabilities(texts)
    selected = probabilities >= [classifier.thresholds[label] for label in classifier.labels]
    confidences = compute_confidence(probabilities, selected, multi_label=classifier.multi_label)
    return float(confidences.mean())
