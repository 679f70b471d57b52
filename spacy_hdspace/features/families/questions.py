"""Features of questions and requests."""

from dataclasses import dataclass

from ..base import ExtractedFeatures
from ..extraction.token_batch import TokenBatch
from ..linguistics.dependency_parse import DependencyParse
from ..linguistics.question_analysis import find_questions
from .roles import ParseFamily


@dataclass
class Questions(ParseFamily):
    """The question word: alone, joined with its target, and joined with the main verb."""

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        lemmas = batch.get_or_compute(DependencyParse).lemmas
        features = []
        for question in batch.get_or_compute(find_questions):
            cue_lemma = lemmas[question.cue]
            predicate_lemma = lemmas[question.predicate]
            features.append((question.cue, "question", cue_lemma))
            features.append((question.predicate, "question_verb", f"{cue_lemma} {predicate_lemma}"))
            if question.asks_for_definition:
                features.append((question.cue, "question_definition", cue_lemma))
            if question.target is not None:
                target_lemma = lemmas[question.target]
                features.append((question.target, "question", f"{cue_lemma} {target_lemma}"))
                features.append((question.target, "question_topic", target_lemma))
        return ExtractedFeatures.from_tokens(batch, features)
