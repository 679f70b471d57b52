"""The `.v1` lexical families, which read spaCy's tokens."""

import re
from dataclasses import dataclass
from typing import ClassVar

from spacy.lang.lex_attrs import like_email, like_url, word_shape

from ...text.ngram_kernel import SCOPE_END, SCOPE_START, ExtractionMode
from ...text.specs import NgramSpec
from ...validation import check_flags, check_int
from ...vsa.ngram_products import MAX_LETTERS
from ...vsa.space import EncodingKind
from ..base import Family
from ..extraction.token_extractor import TokenSpec
from ..linguistics.language_data import LanguageData

_MAX_NGRAM_LENGTH = 8
_DIGIT_PATTERN = re.compile(r"\d")
_CLAUSE_DELIMITERS = frozenset(".,;:!?")
# spaCy's patterns for addresses take superlinear time, so longer tokens are not tested.
_MAX_EMAIL_LENGTH = 299
_MAX_URL_LENGTH = 2999


def _check_length_range(shortest: int, longest: int, max_length: int) -> None:
    check_int("shortest", shortest, 1, max_length)
    check_int("longest", longest, shortest, max_length)


@dataclass
class Words(Family):
    """Lower-case words and punctuation."""

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.WORD_NGRAMS, "word")
        return TokenSpec(ngrams)


@dataclass
class WordNgrams(Family):
    """Word n-grams, with a boundary symbol at the start and the end of the text.

    shortest (int): The minimum number of words, from 1 to 8.
    longest (int): The maximum number of words, from shortest to 8.
    """

    shortest: int = 2
    longest: int = 2

    def __post_init__(self) -> None:
        _check_length_range(self.shortest, self.longest, _MAX_NGRAM_LENGTH)

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(
            ExtractionMode.WORD_NGRAMS, "words", min_length=self.shortest, max_length=self.longest
        )
        return TokenSpec(ngrams)


@dataclass
class WordPairs(Family):
    """Skip-bigrams over one or two words: "turn off" in "turn the light off"."""

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.SKIP_BIGRAMS, "pair")
        return TokenSpec(ngrams)


@dataclass
class Opening(Family):
    """The first eight words, with exponentially decaying weights."""

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.LEADING_WORDS, "opening", max_length=8, decay=0.75)
        return TokenSpec(ngrams)


@dataclass
class Stems(Family):
    """The prefix of each word that is not a stop word. Earlier words have higher weights.

    letters (int): The prefix length, from 1 to 100.
    """

    letters: int = 5

    def __post_init__(self) -> None:
        check_int("letters", self.letters, 1, 100)

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.RANK_WEIGHTED, "stem")
        return TokenSpec(ngrams, self._get_stem)

    def _get_stem(self, text: str, word: str, language_data: LanguageData) -> str:
        is_content_word = word[:1].isalnum() and word not in language_data.word_lists["stop"]
        return word[: self.letters] if is_content_word else ""


@dataclass
class Shapes(Family):
    """The shapes of numbers, e-mail addresses, URLs and acronyms."""

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.WORD_NGRAMS, "shape")
        return TokenSpec(ngrams, _get_shape)


def _get_shape(text: str, word: str, language_data: LanguageData) -> str:
    if text.isalpha() or not text:
        return "XX" if len(text) > 1 and text.isupper() else ""
    if len(text) <= _MAX_EMAIL_LENGTH and like_email(text):
        return "e-mail"
    if len(text) <= _MAX_URL_LENGTH and like_url(text):
        return "url"
    return word_shape(text) if _DIGIT_PATTERN.search(text) else ""


@dataclass
class Characters(Family):
    """Character n-grams of each word, padded with a space at both ends.

    shortest (int): The minimum number of characters, from 1 to 8.
    longest (int): The maximum number of characters, from shortest to 8.
    across_words (bool): Whether an n-gram may continue into the following words.
    """

    shortest: int = 4
    longest: int = 4
    across_words: bool = False

    def __post_init__(self) -> None:
        max_length = MAX_LETTERS if self.kind == EncodingKind.PRODUCT else _MAX_NGRAM_LENGTH
        _check_length_range(self.shortest, self.longest, max_length)
        check_flags(across_words=self.across_words)

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(
            ExtractionMode.CHAR_NGRAMS_ACROSS_WORDS
            if self.across_words
            else ExtractionMode.CHAR_NGRAMS,
            "characters",
            min_length=self.shortest,
            max_length=self.longest,
            packs_letters=self.kind == EncodingKind.PRODUCT,
        )
        return TokenSpec(ngrams)


@dataclass
class LetterProducts(Characters):
    """Character n-grams as the paper binds them: by permutation and multiplication.

    shortest (int): The minimum number of characters, from 1 to 4.
    longest (int): The maximum number of characters, from shortest to 4.
    across_words (bool): Whether an n-gram may continue into the following words.
    """

    kind: ClassVar[EncodingKind] = EncodingKind.PRODUCT
    across_words: bool = True


@dataclass
class Negation(Family):
    """The words after a negation cue such as "not", up to the end of the clause.

    reach (int): The maximum number of words in a scope, from 1 to 100.
    """

    reach: int = 4

    def __post_init__(self) -> None:
        check_int("reach", self.reach, 1, 100)

    @property
    def token_spec(self) -> TokenSpec:
        ngrams = NgramSpec(ExtractionMode.SCOPES, "negated", max_length=self.reach)
        return TokenSpec(ngrams, _get_scope_marker)


def _get_scope_marker(text: str, word: str, language_data: LanguageData) -> str:
    if word in language_data.word_lists["negation"]:
        return SCOPE_START
    return SCOPE_END if word in _CLAUSE_DELIMITERS else ""
