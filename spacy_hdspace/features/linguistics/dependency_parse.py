"""Semantic roles from a dependency parse, with passive clauses normalized to active ones."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..extraction.token_batch import TokenBatch, get_lemmas, get_words

PARSE_ATTRS = ("DEP", "HEAD", "POS", "MORPH")
VERBS = frozenset({"VERB", "AUX"})
NOUNS = frozenset({"NOUN", "PROPN"})
_NOMINALS = NOUNS | {"PRON", "NUM"}
# The relations whose role does not depend on the voice of the clause.
_ROLES_BY_RELATION = frozendict(
    passive_subject="patient",
    # A subject label that marks the agent in passive clauses too, as `nsubj` does in Chinese.
    logical_subject="agent",
    agent_phrase="agent",
    object="patient",
    recipient="recipient",
    attribute="attribute",
)
_AUXILIARY_RELATIONS = ("auxiliary", "passive_auxiliary", "copula")


class RoleFiller(NamedTuple):
    """The token at `position` in the batch fills `role`."""

    position: int
    role: str


class DependencyParse:
    """A batch's dependency trees as flat lists, indexed by position in the batch.

    A *relation* is a dependency label translated by the encoder's label map, so that the rules
    apply to any annotation scheme. It is None for an unmapped label.
    """

    def __init__(self, batch: TokenBatch) -> None:
        self.words = batch.get_or_compute(get_words)
        self.lemmas = batch.get_or_compute(get_lemmas)
        self.pos = batch.get_strings("POS")
        self.deps = batch.get_strings("DEP")
        self.morph = batch.get_strings("MORPH")
        head_offsets = batch.get_ids("HEAD").view(np.int64)
        self.heads: list[int] = (head_offsets + np.arange(len(head_offsets))).tolist()
        self.word_lists = batch.language_data.word_lists
        self.relations = list(map(batch.language_data.relations.get, self.deps))
        self.children: dict[int, list[int]] = {}
        self.roots: list[int] = []
        for position, head in enumerate(self.heads):
            if not self.words[position]:
                continue
            if head == position:
                self.roots.append(position)
            else:
                self.children.setdefault(head, []).append(position)

    def is_listed(self, position: int, list_name: str) -> bool:
        """Whether the word at `position` is in one of the language's word lists."""
        return self.words[position] in self.word_lists[list_name]

    def get_dependents(self, head: int, *relations: str) -> list[int]:
        """Get the children of `head` that have one of `relations`."""
        children = self.children.get(head, ())
        return [child for child in children if self.relations[child] in relations]

    def get_verb_chain(self, head: int) -> list[int]:
        """Get `head` and, in a scheme where an auxiliary heads the clause, the verbs below it."""
        chain = [head]
        while self.pos[chain[-1]] == "AUX":
            verbs = [
                child
                for child in self.get_dependents(chain[-1], "main_verb")
                if self.pos[child] in VERBS
                and "VerbForm=Fin" not in self.morph[child]
                and child not in chain
            ]
            if not verbs:
                break
            chain.append(verbs[0])
        return chain

    def get_auxiliaries(self, head: int) -> list[int]:
        """Get the auxiliaries and the copula of the clause that `head` heads."""
        return self.get_dependents(head, *_AUXILIARY_RELATIONS) + self.get_verb_chain(head)[:-1]

    def get_predicate(self, head: int) -> int:
        """Get the copula or main verb of the clause that `head` heads."""
        return (self.get_dependents(head, "copula") or self.get_verb_chain(head))[-1]

    def is_passive(self, head: int) -> bool:
        """Whether the clause that `head` heads is passive."""
        chain = self.get_verb_chain(head)
        return bool(self.get_dependents(head, "passive_auxiliary", "passive_subject")) or (
            len(chain) > 1
            and self.is_listed(chain[-2], "passive")
            and "VerbForm=Part" in self.morph[chain[-1]]
        )

    @cached_property
    def sentences(self) -> list[list[int]]:
        """The positions of the tokens under each of `roots`, without whitespace."""
        trees = []
        for root in self.roots:
            tree = [root]
            for position in tree:
                tree += self.children.get(position, ())
            trees.append(sorted(tree))
        return trees

    @cached_property
    def clause_heads(self) -> list[int]:
        """The tokens that have a subject or a copula, and the verbs that are not auxiliaries."""
        heads = {
            head
            for head, relation in zip(self.heads, self.relations)
            if relation in ("subject", "logical_subject", "passive_subject", "copula")
        }
        heads.update(
            position
            for position, (pos, head) in enumerate(zip(self.pos, self.heads))
            if pos in VERBS
            and self.relations[position] not in _AUXILIARY_RELATIONS
            and self.deps[position] != "amod"
            and (head == position or position not in self.get_verb_chain(head))
        )
        return sorted(head for head in heads if self.words[head])

    @cached_property
    def role_fillers(self) -> list[RoleFiller]:
        """The predicate, arguments and adverbials of each clause."""
        fillers = []
        for head in self.clause_heads:
            fillers.append(RoleFiller(self.get_predicate(head), "predicate"))
            if self.get_dependents(head, "copula"):
                fillers.append(RoleFiller(head, "attribute"))
            is_passive = self.is_passive(head)
            for verb in self.get_verb_chain(head):
                for child in self.children.get(verb, ()):
                    if role := self._assign_role(child, is_passive):
                        fillers += [RoleFiller(word, role) for word in self._find_fillers(child)]
        return fillers

    def _assign_role(self, position: int, is_passive: bool) -> str | None:
        relation = self.relations[position]
        if relation == "subject":
            return "patient" if is_passive else "agent"
        if relation == "adverbial" and not self.is_listed(position, "negation"):
            marker = (self.get_dependents(position, "preposition") or [position])[0]
            return "agent" if is_passive and self.is_listed(marker, "agent_marker") else "adverbial"
        return _ROLES_BY_RELATION.get(relation or "")

    def _find_fillers(self, position: int) -> list[int]:
        """Find a phrase's content word (for a prepositional phrase, its noun) and its conjuncts."""
        if self.pos[position] == "ADP":
            children = self.get_dependents(position, "phrase_noun")
            position = next((child for child in children if self.pos[child] in _NOMINALS), position)
        fillers = [position]
        for filler in fillers:
            fillers += self.get_dependents(filler, "conjunct")
        return [filler for filler in fillers if self.pos[filler] != "CCONJ"]
