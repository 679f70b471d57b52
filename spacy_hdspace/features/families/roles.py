"""Semantic roles: agent, predicate, patient and others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, override

from spacy.vocab import Vocab

from ...validation import check_choice
from ..base import ExtractedFeatures, Family
from ..extraction.token_batch import TokenBatch
from ..linguistics.dependency_parse import PARSE_ATTRS, DependencyParse, RoleFiller
from ..linguistics.question_analysis import find_questions

# The roles that `find_role_fillers` assigns.
FILLER_ROLES = (
    "predicate",
    "agent",
    "patient",
    "recipient",
    "attribute",
    "adverbial",
    "question_word",
    "question_target",
)


class ParseFamily(Family):
    """The base class of families that read the dependency parse."""

    uses_lemmas = True

    @property
    @override
    def reads(self) -> Sequence[str]:
        return PARSE_ATTRS


def find_role_fillers(batch: TokenBatch) -> list[RoleFiller]:
    """Find the role fillers of all clauses and questions in a batch."""
    fillers = list(batch.get_or_compute(DependencyParse).role_fillers)
    for question in batch.get_or_compute(find_questions):
        if not question.is_request:
            fillers.append(RoleFiller(question.cue, "question_word"))
        if question.target is not None:
            fillers.append(RoleFiller(question.target, "question_target"))
    return fillers


def check_role_list(setting_name: str, roles: object) -> None:
    """Raise ValueError unless `roles` is a list of strings."""
    if not isinstance(roles, list | tuple) or not all(isinstance(role, str) for role in roles):
        raise ValueError(f"{setting_name} must be a list of role names, got {roles!r}.")


def check_role_names(setting_name: str, roles: Sequence[str], choices: Collection[str]) -> None:
    """Raise ValueError for a role that the family never assigns, which would match nothing."""
    for role in roles:
        check_choice(f"each entry of {setting_name}", role, choices)


@dataclass
class RoleFamily(ParseFamily):
    """The base class of families that bind lemmas to some of their `role_names`.

    only (Sequence[str]): The roles to extract. If empty, all roles are extracted.
    """

    role_names: ClassVar[Sequence[str]]
    only: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_role_list("only", self.only)

    @override
    def prepare(self, vocab: Vocab) -> None:
        check_role_names("only", self.only, self.role_names)


class Roles(RoleFamily):
    """Lemmas bound to their semantic roles."""

    role_names = FILLER_ROLES

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        lemmas = batch.get_or_compute(DependencyParse).lemmas
        features = [
            (position, role, lemmas[position])
            for position, role in batch.get_or_compute(find_role_fillers)
            if not self.only or role in self.only
        ]
        return ExtractedFeatures.from_tokens(batch, features)
