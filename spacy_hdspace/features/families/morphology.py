"""Tense, aspect and polarity of clauses, and number and definiteness of their arguments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import override

from spacy.vocab import Vocab

from ..base import ExtractedFeatures, TokenFeature
from ..extraction.token_batch import TokenBatch
from ..linguistics.dependency_parse import DependencyParse
from .roles import ParseFamily, check_role_list, check_role_names

_TENSE_SYMBOLS = frozendict(Pres="present", Past="past", Fut="future", Imp="past")
_CLAUSE_ROLES = ("tense", "aspect", "polarity", "negated_predicate")
_ARGUMENT_ROLES = ("agent", "patient", "recipient", "attribute")


@dataclass
class Morphology(ParseFamily):
    """The paper's equations 3 and 4: "past" in the role "tense", "Number=Plur" in "agent".

    only (Sequence[str]): The roles to extract. If empty, all roles are extracted.
    """

    only: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_role_list("only", self.only)

    @override
    def prepare(self, vocab: Vocab) -> None:
        check_role_names("only", self.only, _CLAUSE_ROLES + _ARGUMENT_ROLES)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        features = [*iter_clause_features(parse, head) for head in parse.clause_heads]
        for position, role in parse.role_fillers:
            if role in _ARGUMENT_ROLES:
                features += _iter_argument_features(parse, position, role)
        if self.only:
            features = [feature for feature in features if feature[1] in self.only]
        return ExtractedFeatures.from_tokens(batch, features)


def _get_morph_value(morph: str, field: str) -> str:
    return morph.partition(field + "=")[2].partition("|")[0]


def iter_clause_features(parse: DependencyParse, head: int) -> Iterator[TokenFeature]:
    """Yield the tense, aspect and polarity of the clause that `head` heads."""
    predicate = parse.get_predicate(head)
    auxiliaries = parse.get_auxiliaries(head)
    for verb in sorted({predicate, *auxiliaries}):
        morph = parse.morph[verb]
        if verb != predicate and parse.is_listed(verb, "future"):
            yield verb, "tense", "future"
            break
        if "VerbForm=Fin" in morph and (tense := _get_morph_value(morph, "Tense")):
            yield verb, "tense", _TENSE_SYMBOLS.get(tense, tense.lower())
            break
    morph = parse.morph[predicate]
    if "VerbForm=Part" in morph and auxiliaries:
        if "Aspect=Prog" in morph or "Tense=Pres" in morph:
            yield predicate, "aspect", "progressive"
        if any(parse.is_listed(verb, "perfect") for verb in auxiliaries):
            yield predicate, "aspect", "perfect"
    for verb in parse.get_verb_chain(head):
        for child in parse.children.get(verb, ()):
            if _is_negation(parse, child):
                yield child, "polarity", "negative"
                yield predicate, "negated_predicate", parse.lemmas[predicate]


def _is_negation(parse: DependencyParse, position: int) -> bool:
    if parse.relations[position] == "adverbial":
        return parse.is_listed(position, "negation") or "Polarity=Neg" in parse.morph[position]
    return parse.relations[position] == "negation"


def _iter_argument_features(
    parse: DependencyParse, position: int, role: str
) -> Iterator[TokenFeature]:
    if number := _get_morph_value(parse.morph[position], "Number"):
        yield position, role, f"Number={number}"
    for child in parse.get_dependents(position, "determiner", "phrase_noun"):
        if definiteness := _get_morph_value(parse.morph[child], "Definite"):
            yield child, role, f"Definite={definiteness}"
