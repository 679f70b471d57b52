"""Families for sentence similarity: the content words and their links, whatever the phrasing."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...validation import check_flags, check_int
from ..base import ExtractedFeatures, FeatureTuple
from ..extraction.token_batch import TokenBatch
from ..linguistics.dependency_parse import NOUNS, DependencyParse
from .roles import ParseFamily

_CONTENT_POS = NOUNS | {"VERB", "ADJ", "ADV", "NUM"}
_ACTIVE_RELATIONS = frozendict(
    passive_subject="object", agent_phrase="subject", logical_subject="subject"
)
# Limits the path from a word towards the root, so that a very long list takes linear time.
_MAX_PATH_LENGTH = 8
_PAIR_DECAY = 0.75


@dataclass
class ContentOrder(ParseFamily):
    """Content lemmas, alone and in ordered pairs. A pair's weight decays with its distance.

    reach (int): How many following content words each one is paired with, from 0 to 100.
    negated (bool): Whether to read only sentences with a negation, in a separate role.
    """

    reach: int = 4
    negated: bool = False

    def __post_init__(self) -> None:
        check_int("reach", self.reach, 0, 100)
        check_flags(negated=self.negated)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        role = "negated_content" if self.negated else "content"
        rows: list[list[FeatureTuple]] = [[] for _ in batch.docs]
        doc_indices = batch.boundary_indices.searchsorted(parse.roots) - 1
        for doc_index, sentence in zip(doc_indices.tolist(), parse.sentences):
            if self.negated and not any(parse.is_listed(word, "negation") for word in sentence):
                continue
            doc_start = int(batch.boundary_indices[doc_index]) + 1
            content = [
                (position - doc_start, parse.lemmas[position])
                for position in sentence
                if parse.pos[position] in _CONTENT_POS
            ]
            for index, (start, lemma) in enumerate(content):
                following = content[index + 1 : index + 1 + self.reach]
                rows[doc_index].append((role, lemma, start, start + 1, 1.0))
                rows[doc_index] += [
                    (role, f"{lemma} {last_lemma}", start, last + 1, _PAIR_DECAY**distance)
                    for distance, (last, last_lemma) in enumerate(following)
                ]
        return ExtractedFeatures.from_rows(rows)


@dataclass
class ContentLinks(ParseFamily):
    """Each content lemma with its content head and their connector, as in "sit on mat".

    All conjuncts get the link of the first, so "A and B" equals "B and A".
    """

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        features = [
            (position, "link", _build_link_symbol(parse, position))
            for position, pos in enumerate(parse.pos)
            if pos in _CONTENT_POS
        ]
        return ExtractedFeatures.from_tokens(batch, features)


def _iter_path_to_root(parse: DependencyParse, position: int) -> Iterator[int]:
    for _ in range(_MAX_PATH_LENGTH):
        yield position
        if parse.heads[position] == position:
            return
        position = parse.heads[position]


def _build_link_symbol(parse: DependencyParse, position: int) -> str:
    lemma = parse.lemmas[position]
    path = list(_iter_path_to_root(parse, position))
    while len(path) > 1 and parse.relations[path[0]] == "conjunct":
        del path[0]
    connector = parse.relations[path[0]] or parse.deps[path[0]]
    if connector != "agent_phrase" and (markers := parse.get_dependents(path[0], "preposition")):
        connector = parse.lemmas[markers[0]]
    for head in path[1:]:
        if parse.pos[head] in _CONTENT_POS or parse.pos[head] == "AUX":
            return f"{parse.lemmas[head]} {_ACTIVE_RELATIONS.get(connector, connector)} {lemma}"
        is_agent_phrase = parse.relations[head] == "agent_phrase"
        connector = "agent_phrase" if is_agent_phrase else parse.lemmas[head]
    return f"{connector} {lemma}"
