"""Constructions: named `Matcher` and `DependencyMatcher` patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, override

import srsly
from spacy.matcher import DependencyMatcher, Matcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..base import ExtractedFeatures, Family, FeatureTuple
from ..doc_data.annotation import ANNOTATIONS
from ..extraction.token_batch import TokenBatch


def read_patterns(patterns: str | Path | Sequence[dict]) -> list[dict]:
    """Get patterns as a list, reading them from a file if necessary.

    patterns (str | Path | Sequence[dict]): Entries of the form {"label": name, "pattern": [...]},
        or the path of a JSONL file with one entry per line.
    RETURNS (list[dict]): The entries, not yet validated.
    RAISES (ValueError): If the file cannot be read, or a line is not JSON.
    """
    if not isinstance(patterns, str | Path):
        return list(patterns)
    try:
        # Not `splitlines`, which also splits at U+2028 inside a JSON string.
        lines = Path(patterns).read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"Cannot read patterns ({error}). Pass a UTF-8 JSONL file.") from error
    entries: list[Any] = []
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entries.append(srsly.json_loads(line))
        except ValueError as error:
            raise ValueError(
                f"Line {line_number} of {patterns} is not JSON. Write one pattern per line."
            ) from error
    return entries


def check_patterns(patterns: Sequence[dict], vocab: Vocab) -> None:
    """Check that spaCy's matchers accept every pattern.

    patterns (Sequence[dict]): Entries of the form {"label": name, "pattern": [...]}.
    vocab (Vocab): The pipeline's vocabulary.
    RAISES (ValueError): If an entry is malformed or its pattern is invalid.
    """
    Constructions(list(patterns)).prepare(vocab)


def _check_entry(entry: object) -> None:
    match entry:
        case {"label": str(label), "pattern": list(tokens)} if (
            label and tokens and all(isinstance(token, dict) for token in tokens)
        ):
            return
    raise ValueError(
        f'{entry!r:.200} is not a pattern. Write {{"label": "name", "pattern": [...]}} with a '
        "Matcher or DependencyMatcher pattern."
    )


def _is_dependency_pattern(entry: dict) -> bool:
    return "RIGHT_ID" in entry["pattern"][0]


class _Matchers(NamedTuple):
    token_matcher: Matcher
    dependency_matcher: DependencyMatcher


@dataclass
class Constructions(Family):
    """One feature per match, whose symbol is the pattern's label.

    patterns (list[dict]): Entries of the form {"label": name, "pattern": [...]}, each with a
        `Matcher` or `DependencyMatcher` pattern.
    """

    uses_lexemes = True
    patterns: list[dict]

    def __post_init__(self) -> None:
        for entry in self.patterns:
            _check_entry(entry)
        # A match id is 1 plus an index into this list, so no label enters the StringStore.
        self._labels = sorted({entry["label"] for entry in self.patterns})
        self._matchers: _Matchers | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_matchers": None}

    @property
    @override
    def reads(self) -> Sequence[str]:
        attrs = set()
        for entry in self.patterns:
            tokens = entry["pattern"]
            if _is_dependency_pattern(entry):
                attrs |= {"DEP", "HEAD"}
                tokens = [node.get("RIGHT_ATTRS", {}) for node in tokens]
            attrs |= {key.upper().replace("IS_SENT", "SENT") for token in tokens for key in token}
        return sorted(attrs & {*ANNOTATIONS, "SPACY"})

    @override
    def prepare(self, vocab: Vocab) -> None:
        self._matchers = self._build_matchers(vocab, validate=True)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        first_token = next((doc[0] for doc in batch.docs if len(doc)), None)
        if first_token is not None and not first_token.lower:
            raise ValueError(
                "These Docs were loaded into a bare Vocab(), which lacks the lexical attributes "
                "that patterns match on. Load them with `nlp.vocab`."
            )
        if self._matchers is None:
            self._matchers = self._build_matchers(batch.vocab, validate=False)
        return ExtractedFeatures.from_rows(
            [list(self._iter_matches(doc, self._matchers)) for doc in batch.docs]
        )

    def _build_matchers(self, vocab: Vocab, *, validate: bool) -> _Matchers:
        token_matcher = Matcher(vocab, validate=validate)
        dependency_matcher = DependencyMatcher(vocab, validate=validate)
        for entry in self.patterns:
            matcher = dependency_matcher if _is_dependency_pattern(entry) else token_matcher
            match_id: Any = self._labels.index(entry["label"]) + 1
            try:
                matcher.add(match_id, [entry["pattern"]])
            except Exception as error:  # spaCy, pydantic and re each raise their own types
                raise ValueError(f"Pattern {entry['label']!r} is not valid: {error}") from error
        return _Matchers(token_matcher, dependency_matcher)

    def _iter_matches(self, doc: Doc, matchers: _Matchers) -> Iterator[FeatureTuple]:
        if not len(doc):
            return
        matches: list[Any] = []
        if len(matchers.token_matcher):
            matches += matchers.token_matcher(doc, allow_missing=True)
        if len(matchers.dependency_matcher):
            for match_id, token_indices in matchers.dependency_matcher(doc):
                # The matcher may bind two nodes of a pattern to one token.
                if len(set(token_indices)) == len(token_indices):
                    matches.append((match_id, min(token_indices), max(token_indices) + 1))
        # Of overlapping matches with one label, only the first and longest counts.
        matches.sort(key=lambda match: (match[1], -match[2], match[0]))
        previous_ends: dict[int, int] = {}
        for match_id, start, end in matches:
            if previous_ends.get(match_id, 0) <= start < end:
                previous_ends[match_id] = end
                yield "construction", self._labels[match_id - 1], start, end, 1.0
