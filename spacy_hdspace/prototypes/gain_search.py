"""The search for the gains of pretrained families, by cross-validation.

What a parse, word vectors or a sentence model adds depends on the task: a parse decides question
types, and is noise for topics. No fixed weight suits both.
"""

from functools import partial

import numpy as np

from .calibration_fit import compute_log_losses
from .family_gains import FamilyGroup, GainFactors
from .folds import assign_calibration_folds, score_folds, select_rows
from .svm import SvmTrainer
from .training_data import TrainingData

# The factors to try for each group: first those below 1, then those above, each in order.
_CANDIDATE_FACTORS = frozendict(
    {
        FamilyGroup.SENTENCE: ((0.55, 0.3), (1.7,)),
        FamilyGroup.SYNTAX: ((0.1,), (1.7,)),
        FamilyGroup.VECTORS: ((0.45, 0.1), (1.7,)),
    }
)
# The search uses a sample within these limits, so that its time does not grow with the data.
_MAX_EXAMPLE_COUNT = 4000
_MAX_FEATURE_COUNT = 3_000_000
_MIN_EXAMPLE_COUNT = 20
# A parse that saves less than this fraction of the log loss only adds the parser's errors.
_SYNTAX_PENALTY = 0.01


def search_gain_factors(data: TrainingData) -> GainFactors:
    """Change one group's gain after another, while that reduces the held-out log loss.

    data (TrainingData): The examples and settings.
    RETURNS (GainFactors): The factors that beat the default by more than one standard error.
    """
    groups = [group for group in _CANDIDATE_FACTORS if group.get_family_mask(data).any()]
    example_count = data.examples.is_real.sum()
    if example_count > _MAX_EXAMPLE_COUNT:
        # The best gain of an embedding changes with the number of examples, so a sample misleads.
        groups = [group for group in groups if group == FamilyGroup.SYNTAX]
    if not groups or example_count < _MIN_EXAMPLE_COUNT or data.settings.use_idf is False:
        return {}
    sample = _sample_examples(data)
    if len(sample.examples) < _MIN_EXAMPLE_COUNT or sample.targets.shape[1] < 2:
        return {}
    folds = assign_calibration_folds(sample)

    def compute_losses(factors: GainFactors) -> np.ndarray:
        create_trainer = partial(SvmTrainer.from_data, gain_factors=factors)
        held_out = score_folds(sample, create_trainer(sample), create_trainer, folds)
        return compute_log_losses(sample, held_out)

    factors: dict[FamilyGroup, float] = {}
    losses = compute_losses(factors)
    for group in groups:
        for direction in _CANDIDATE_FACTORS[group]:
            for factor in direction:
                candidate_losses = compute_losses(factors | {group: factor})
                savings = losses - candidate_losses
                if group == FamilyGroup.SYNTAX:
                    savings += np.sign(1 - factor) * _SYNTAX_PENALTY * losses
                if savings.sum() <= np.linalg.norm(savings):
                    break
                factors[group] = factor
                losses = candidate_losses
            if group in factors:
                break
    return factors


def _sample_examples(data: TrainingData) -> TrainingData:
    """Select and order given examples by content, so that their original order has no effect."""
    examples = data.examples
    rows = np.flatnonzero(~examples.is_inferred)
    rows = rows[np.argsort(examples.digests[rows], kind="stable")][:_MAX_EXAMPLE_COUNT]
    feature_counts = np.diff(examples.records.offsets)[rows].cumsum()
    return select_rows(data, rows[feature_counts <= _MAX_FEATURE_COUNT])
