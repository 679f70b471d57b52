"""The gains of the families, by which the SVM multiplies their coordinates."""

from collections.abc import Mapping
from enum import Enum

import numpy as np

from .size_schedule import get_size_step, has_sentence_family
from .training_data import TrainingData


class FamilyGroup(Enum):
    """Default families that share a gain. Each value has their names."""

    SENTENCE = ("sentence",)
    SYNTAX = (
        "roles",
        "questions",
        "dependencies",
        "skeletons",
        "tags",
        "morphology",
        "constructions",
        "target_classes",
        "entities",
        "target_vectors",
        "predicate_vectors",
    )
    VECTORS = ("vectors",)
    SPARSE_LEXICAL = ("opening", "leading_classes", "shapes")
    CHARACTERS = ("characters",)

    def get_family_mask(self, data: TrainingData) -> np.ndarray:
        """Return a boolean mask of this group's families among those of `data.space`."""
        return np.array([family.name in self.value for family in data.space.families], bool)


type GainFactors = Mapping[FamilyGroup, float]

# A sentence embedding already has most of what word vectors add.
_MAX_VECTOR_GAIN_WITH_SENTENCE = 0.75
# Gains start to fall where texts average this many distinct words.
_LONG_TEXT_WORD_COUNT = 50


def compute_group_gains(
    data: TrainingData, factors: GainFactors, *, uses_idf: bool
) -> dict[FamilyGroup, float]:
    """Compute the gains from the number of examples and the length of their texts.

    data (TrainingData): The examples.
    factors (GainFactors): A further factor for some of the groups.
    uses_idf (bool): Whether IDF is on. Without it, the lexical families have no gain, so that an
        incremental update of a blank pipeline remains exact.
    RETURNS (dict[FamilyGroup, float]): The gain of each group.
    """
    step = get_size_step(len(data.examples))
    gains = dict.fromkeys(FamilyGroup, 1.0)
    gains[FamilyGroup.SENTENCE] = step.sentence_gain
    gains[FamilyGroup.VECTORS] = step.vector_gain
    if has_sentence_family(data.space):
        gains[FamilyGroup.VECTORS] = min(step.vector_gain, _MAX_VECTOR_GAIN_WITH_SENTENCE)
    if uses_idf:
        gains[FamilyGroup.CHARACTERS] = step.character_gain
        # A family's norm does not depend on its number of features. In a long text, each of a
        # few features would outweigh dozens of words, and the SVM would memorize them.
        length_factor = _LONG_TEXT_WORD_COUNT / max(data.mean_word_count, _LONG_TEXT_WORD_COUNT)
        gains[FamilyGroup.SPARSE_LEXICAL] *= length_factor
        gains[FamilyGroup.SYNTAX] *= length_factor
        # An embedding of a long text is a mean, in which most of its detail cancels.
        gains[FamilyGroup.VECTORS] *= length_factor**0.5
        gains[FamilyGroup.SENTENCE] *= length_factor**0.5
    return {group: gain * factors.get(group, 1) for group, gain in gains.items()}
