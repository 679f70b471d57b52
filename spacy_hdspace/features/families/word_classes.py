"""Word classes from lexicons, such as the paper's "animate"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

from spacy.vocab import Vocab

from ...text.ngram_kernel import ExtractionMode
from ...text.specs import NgramSpec
from ...validation import check_flags
from ..base import ExtractedFeatures, Family
from ..extraction.normalization import normalize_token
from ..extraction.token_batch import TokenBatch, get_lemmas, get_words
from ..extraction.token_extractor import TokenSpec
from ..linguistics.dependency_parse import PARSE_ATTRS
from ..linguistics.language_data import LanguageData
from .roles import FILLER_ROLES, check_role_list, check_role_names, find_role_fillers


def check_lexicons(lexicons: dict[str, list[str]]) -> None:
    """Check that each lexicon is a list of single words.

    lexicons (dict[str, list[str]]): The words or lemmas of each class.
    RAISES (ValueError): If a lexicon is not a list, or contains a phrase or a non-string.
    """
    for name, members in lexicons.items():
        if not isinstance(members, list | tuple) or not all(
            isinstance(word, str) and len(word.split()) == 1 for word in members
        ):
            raise ValueError(
                f"Lexicon {name!r} must be a list of single words, got {members!r:.80}. For "
                "phrases, use patterns."
            )


@dataclass
class WordClasses(Family):
    """The classes of words, as symbols such as "Class=animate".

    lexicons (dict[str, list[str]]): The words or lemmas of each class.
    roles (Sequence[str]): A class is bound to each of these roles that its word fills.
    everywhere (bool): Whether each class is also bound to the role "class", which needs no parser.
    """

    uses_lemmas = True
    lexicons: dict[str, list[str]]
    roles: Sequence[str] = ()
    everywhere: bool = True

    def __post_init__(self) -> None:
        check_lexicons(self.lexicons)
        check_role_list("roles", self.roles)
        check_flags(everywhere=self.everywhere)
        self._symbols_by_word: dict[str, list[str]] = {}
        for name, members in self.lexicons.items():
            for word in set(map(normalize_token, members)):
                self._symbols_by_word.setdefault(word, []).append(f"Class={name}")

    @property
    @override
    def reads(self) -> Sequence[str]:
        return PARSE_ATTRS if self.roles else ()

    @override
    def prepare(self, vocab: Vocab) -> None:
        check_role_names("roles", self.roles, FILLER_ROLES)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        get_symbols = self._symbols_by_word.get
        words = batch.get_or_compute(get_words)
        lemmas = batch.get_or_compute(get_lemmas)
        symbols = [get_symbols(word) or get_symbols(lemma) for word, lemma in zip(words, lemmas)]
        bindings: list[tuple[int, str]] = []
        if self.everywhere:
            bindings += [(position, "class") for position, names in enumerate(symbols) if names]
        if self.roles:
            fillers = batch.get_or_compute(find_role_fillers)
            bindings += [filler for filler in fillers if filler.role in self.roles]
        features = [
            (position, role, symbol)
            for position, role in bindings
            for symbol in symbols[position] or ()
        ]
        return ExtractedFeatures.from_tokens(batch, features)


@dataclass
class LeadingClasses(Family):
    """The classes of the first five words that have one, each with half the previous weight.

    Without a parser, this approximates the class of a question's target.

    classes (dict[str, str]): The class of each lower-case word.
    """

    classes: dict[str, str]

    def __post_init__(self) -> None:
        if not isinstance(self.classes, dict) or not all(
            isinstance(name, str) for name in self.classes.values()
        ):
            raise ValueError(
                f"classes must be a dict from words to class names, got {self.classes!r:.80}."
            )

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.LEADING_WORDS, "leading_class", max_length=5, decay=0.5)
        return TokenSpec(ngrams, self._get_class)

    def _get_class(self, text: str, word: str, language_data: LanguageData) -> str:
        return self.classes.get(word, "")
