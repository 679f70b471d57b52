"""The `.v2` lexical families: functions of the normalized text, whatever spaCy's tokens are.

Saved models depend on the word lists in this module, so they never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, override

from spacy.vocab import Vocab

from ...text.ngram_kernel import SCOPE_END, SCOPE_START, ExtractionMode
from ...text.segmentation_kernel import Spelling
from ...text.specs import NgramSpec, TextSpec
from ...validation import check_flags, check_int
from ...vsa.space import EncodingKind
from ..base import Family
from ..doc_data.word_vector_cache import check_has_word_vectors
from ..linguistics.language_data import read_english_noun_classes

MAX_NGRAM_LENGTH = 8
ENGLISH_NOUNS = "english_nouns"

# One list for all languages, so that a multilingual pipeline needs no setting.
_NEGATION_CUES = (
    "not n't nt no never cannot neither nor nothing nobody none without hardly barely scarcely "
    "dont doesnt didnt isnt wasnt arent cant couldnt wont wouldnt havent hasnt "
    "nicht kein keine keinen keinem keiner keines nie niemals nichts niemand ohne weder kaum "
    "nunca jamás nada nadie ni tampoco pas rien aucun aucune sans "
    "non senza nessuno não nem niet geen nooit inte ikke не нет без لا لم لن ليس 不 没 沒"
)
_CLAUSE_DELIMITERS = ".,;:!?。、،؟"


class TextFamily(Family):
    """The base class of families that declare a `text_spec`."""

    @property
    @override
    def reads(self) -> Sequence[str]:
        return ("SPACY",)


def _check_length_range(min_length: int, max_length: int) -> None:
    check_int("min_length", min_length, 1, MAX_NGRAM_LENGTH)
    check_int("max_length", max_length, min_length, MAX_NGRAM_LENGTH)


@dataclass
class Words(TextFamily):
    """Case-folded words and punctuation. This is the only family that keeps accents."""

    @property
    def text_spec(self) -> TextSpec:
        return TextSpec(NgramSpec(ExtractionMode.WORD_NGRAMS, "word"), keeps_accents=True)


@dataclass
class WordNgrams(TextFamily):
    """Word n-grams, with a boundary symbol at the start and the end of the text.

    min_length (int): The minimum number of words, from 1 to 8.
    max_length (int): The maximum number of words, from min_length to 8.
    """

    min_length: int = 2
    max_length: int = 2

    def __post_init__(self) -> None:
        _check_length_range(self.min_length, self.max_length)

    @property
    def text_spec(self) -> TextSpec:
        mode = ExtractionMode.WORD_NGRAMS
        return TextSpec(NgramSpec(mode, "words", self.min_length, self.max_length))


@dataclass
class WordPairs(TextFamily):
    """Skip-bigrams over one or two words: "turn off" in "turn the light off"."""

    @property
    def text_spec(self) -> TextSpec:
        return TextSpec(NgramSpec(ExtractionMode.SKIP_BIGRAMS, "pair"))


@dataclass
class Opening(TextFamily):
    """The first eight words, with exponentially decaying weights."""

    @property
    def text_spec(self) -> TextSpec:
        mode = ExtractionMode.LEADING_WORDS
        return TextSpec(NgramSpec(mode, "opening", max_length=8, decay=0.75))


@dataclass
class Stems(TextFamily):
    """The prefix of each word of at least four characters. Earlier words have higher weights.

    prefix_length (int): The number of characters, from 1 to 100.
    """

    prefix_length: int = 5

    def __post_init__(self) -> None:
        check_int("prefix_length", self.prefix_length, 1, 100)

    @property
    def text_spec(self) -> TextSpec:
        ngrams = NgramSpec(ExtractionMode.RANK_WEIGHTED, "stem")
        return TextSpec(ngrams, Spelling.PREFIX, prefix_length=self.prefix_length)


@dataclass
class Shapes(TextFamily):
    """The shapes of words that contain a digit: "xdd" for "A12"."""

    @property
    def text_spec(self) -> TextSpec:
        return TextSpec(NgramSpec(ExtractionMode.WORD_NGRAMS, "shape"), Spelling.SHAPE)


@dataclass
class Characters(TextFamily):
    """Character n-grams of each word, padded with a space at both ends.

    min_length (int): The minimum number of characters, from 1 to 8. A padded word that is
        shorter is one n-gram.
    max_length (int): The maximum number of characters, from min_length to 8.
    across_words (bool): Whether an n-gram may continue into the following words.
    """

    min_length: int = 4
    max_length: int = 4
    across_words: bool = False

    def __post_init__(self) -> None:
        _check_length_range(self.min_length, self.max_length)
        check_flags(across_words=self.across_words)

    @property
    def text_spec(self) -> TextSpec:
        mode = (
            ExtractionMode.CHAR_NGRAMS_ACROSS_WORDS
            if self.across_words
            else ExtractionMode.CHAR_NGRAMS_OR_WORD
        )
        return TextSpec(NgramSpec(mode, "characters", self.min_length, self.max_length))


@dataclass
class Negation(TextFamily):
    """The words after a negation cue such as "not", up to the end of the clause.

    window_size (int): The maximum number of words in a scope, from 1 to 100.
    cues (list[str] | None): The words that start a scope. None selects a multilingual list.
    """

    window_size: int = 4
    cues: list[str] | None = None

    def __post_init__(self) -> None:
        check_int("window_size", self.window_size, 1, 100)
        if self.cues is not None and not (
            isinstance(self.cues, list | tuple) and all(isinstance(cue, str) for cue in self.cues)
        ):
            raise ValueError(f"cues must be a list of words or null, got {self.cues!r:.80}.")

    @property
    def text_spec(self) -> TextSpec:
        cues = _NEGATION_CUES.split() if self.cues is None else self.cues
        markers = dict.fromkeys(cues, SCOPE_START) | dict.fromkeys(_CLAUSE_DELIMITERS, SCOPE_END)
        ngrams = NgramSpec(ExtractionMode.SCOPES, "negated", max_length=self.window_size)
        return TextSpec(ngrams, Spelling.LOOKUP, lookup=markers)


@dataclass
class LeadingClasses(TextFamily):
    """The classes of the first five words that have one, each with half the previous weight.

    Without a parser, this approximates the class of a question's target.

    classes (dict[str, str] | str): The class of each word, or "english_nouns".
    """

    classes: dict[str, str] | str = ENGLISH_NOUNS

    def __post_init__(self) -> None:
        if self.classes != ENGLISH_NOUNS and not (
            isinstance(self.classes, dict)
            and all(isinstance(name, str) and name for name in self.classes.values())
        ):
            raise ValueError(
                f"classes must be {ENGLISH_NOUNS!r} or a dict from words to class names, got "
                f"{self.classes!r:.80}."
            )

    @property
    def text_spec(self) -> TextSpec:
        classes = inflect_english_nouns() if isinstance(self.classes, str) else self.classes
        mode = ExtractionMode.LEADING_WORDS
        ngrams = NgramSpec(mode, "leading_class", max_length=5, decay=0.5)
        return TextSpec(ngrams, Spelling.LOOKUP, lookup=classes)


@cache
def inflect_english_nouns() -> dict[str, str]:
    """Return the class of each listed noun and of its plural. The dict is shared."""
    return {
        form: class_name
        for class_name, nouns in read_english_noun_classes().items()
        for noun in nouns
        for form in (noun, _pluralize_noun(noun))
    }


def _pluralize_noun(noun: str) -> str:
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


@dataclass
class Vectors(TextFamily):
    """The word vectors of all words, in any letter case."""

    kind: ClassVar[EncodingKind] = EncodingKind.WORD_VECTOR

    @override
    def prepare(self, vocab: Vocab) -> None:
        check_has_word_vectors(vocab)

    @property
    def text_spec(self) -> TextSpec:
        ngrams = NgramSpec(ExtractionMode.VECTOR_ROWS, "word_meaning")
        return TextSpec(ngrams, Spelling.VECTOR_LOOKUP)
