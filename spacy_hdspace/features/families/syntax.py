"""Syntactic features: dependency arcs, part-of-speech n-grams and sentence skeletons."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...text.ngram_kernel import BOUNDARY_SYMBOL, ExtractionMode
from ...text.specs import NgramSpec
from ...validation import check_flags, check_int
from ..base import ExtractedFeatures, FeatureTuple
from ..extraction.token_batch import TokenBatch
from ..extraction.token_extractor import NgramTable, TokenSpec, pack_token_strings
from ..linguistics.dependency_parse import DependencyParse
from .roles import ParseFamily

_POS_PLACEHOLDERS = frozendict(NOUN="N", PROPN="N", VERB="V", ADJ="A", NUM="D")


@dataclass
class Dependencies(ParseFamily):
    """Each lemma with its dependency label.

    heads (bool): Whether the symbol also includes the head's lemma.
    """

    heads: bool = False

    def __post_init__(self) -> None:
        check_flags(heads=self.heads)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        arcs = enumerate(zip(parse.lemmas, parse.deps, parse.heads))
        features = [
            (position, "arc", f"{parse.lemmas[head]} {dep} {lemma}")
            if self.heads
            else (position, "dependency", f"{dep} {lemma}")
            for position, (lemma, dep, head) in arcs
            if lemma and dep != "punct"
        ]
        return ExtractedFeatures.from_tokens(batch, features)


@dataclass
class TagNgrams(ParseFamily):
    """Trigrams of coarse part-of-speech tags."""

    @cached_property
    def _table(self) -> NgramTable:
        spec = NgramSpec(ExtractionMode.WORD_NGRAMS, "tags", min_length=3, max_length=3)
        return NgramTable({0: TokenSpec(spec)})

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures:
        parse = batch.get_or_compute(DependencyParse)
        tags = [word and pos for word, pos in zip(parse.words, parse.pos)]
        for position in batch.boundary_indices.tolist():
            tags[position] = BOUNDARY_SYMBOL
        packed_tags = {tag: pack_token_strings([tag]) for tag in set(tags)}
        packed_tokens = list(map(packed_tags.__getitem__, tags))
        return self._table.extract_features(packed_tokens, batch.boundary_indices)


@dataclass
class Skeletons(ParseFamily):
    """The prefixes of each sentence, with placeholders for content words: "what be the N of".

    longest (int): The maximum number of slots in a prefix, from 1 to 100.
    """

    longest: int = 6

    def __post_init__(self) -> None:
        check_int("longest", self.longest, 1, 100)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        parse = batch.get_or_compute(DependencyParse)
        sentences = iter(parse.sentences)
        sentence = next(sentences, None)
        rows = []
        for doc_start, doc_end in batch.iter_doc_ranges():
            row: list[FeatureTuple] = []
            while sentence and sentence[0] < doc_end:
                row += [
                    ("skeleton", prefix, sentence[0] - doc_start, last - doc_start + 1, 1.0)
                    for prefix, last in self._iter_prefixes(parse, sentence)
                ]
                sentence = next(sentences, None)
            rows.append(row)
        return ExtractedFeatures.from_rows(rows)

    def _iter_prefixes(
        self, parse: DependencyParse, sentence: list[int]
    ) -> Iterator[tuple[str, int]]:
        """Yield each prefix of two or more slots, with the position of its last token."""
        slots: list[str] = []
        for position in sentence:
            slot = _POS_PLACEHOLDERS.get(parse.pos[position]) or parse.lemmas[position]
            if slots and slots[-1] == slot:
                continue
            slots.append(slot)
            if len(slots) > 1:
                yield " ".join(slots), position
            if len(slots) == self.longest:
                return
