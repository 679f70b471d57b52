"""The roles of Karlgren and Kanerva's question classifier: main clause only, surface subjects."""

from collections.abc import Iterator

from ..base import ExtractedFeatures, TokenFeature
from ..extraction.token_batch import TokenBatch
from ..linguistics.dependency_parse import DependencyParse
from ..linguistics.question_analysis import find_questions
from .morphology import iter_clause_features
from .roles import RoleFamily

_MAIN_CLAUSE_ROLES = (
    "question_word",
    "tense",
    "subject",
    "adverbial",
    "polarity",
    "predicate",
    "question_head",
)


class MainClause(RoleFamily):
    """The roles of each sentence's main clause. Unlike in `Roles`, a passive stays passive.

    The paper names the first five roles. "predicate" is the main verb, and "question_head" is the
    syntactic head of the question word: "city" in "which city", "far" in "how far".
    """

    role_names = _MAIN_CLAUSE_ROLES

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        features = [*_iter_root_features(parse, root) for root in parse.roots]
        for question in batch.get_or_compute(find_questions):
            if not question.is_request:
                head = parse.heads[question.cue]
                features.append((question.cue, "question_word", parse.lemmas[question.cue]))
                features.append((head, "question_head", parse.lemmas[head]))
        roles = self.only or _MAIN_CLAUSE_ROLES
        selected = [feature for feature in features if feature[1] in roles]
        return ExtractedFeatures.from_tokens(batch, selected)


def _iter_root_features(parse: DependencyParse, root: int) -> Iterator[TokenFeature]:
    predicate = parse.get_predicate(root)
    yield predicate, "predicate", parse.lemmas[predicate]
    yield from iter_clause_features(parse, root)
    for verb in parse.get_verb_chain(root):
        for subject in parse.get_dependents(verb, "subject", "passive_subject"):
            yield subject, "subject", parse.lemmas[subject]
        for adverbial in parse.get_dependents(verb, "adverbial"):
            if parse.pos[adverbial] != "ADP" and not parse.is_listed(adverbial, "negation"):
                yield adverbial, "adverbial", parse.lemmas[adverbial]
