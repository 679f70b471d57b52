"""The default families of a pipeline, and their weights."""

from collections.abc import Collection
from itertools import islice

from spacy.vocab import Vocab

from .base import Family
from .doc_data.word_vector_cache import has_floret_vectors, has_word_vectors
from .families import text
from .families.constructions import Constructions, read_patterns
from .families.context import Context
from .families.entities import Entities
from .families.floret_vectors import FloretVectors
from .families.morphology import Morphology
from .families.questions import Questions
from .families.roles import Roles
from .families.syntax import Dependencies, Skeletons, TagNgrams
from .families.word_classes import WordClasses
from .families.word_vectors import Vectors
from .linguistics.dependency_parse import PARSE_ATTRS
from .linguistics.language_data import DATA_DIRECTORY, read_english_noun_classes

# The roles that the classes of a user's lexicons are bound to.
ARGUMENT_ROLES = ("agent", "patient", "recipient", "attribute", "predicate", "question_target")

# Their word vectors are keyed by the words that only their tokenizers find.
_UNSPACED_LANGUAGES = frozenset({"ja", "ko", "th", "zh"})
_SAMPLED_KEY_COUNT = 1000

# Chosen by cross-validation on question, intent, sentiment and topic data: docs/benchmarks.md.
# A family of weight 0 did not raise accuracy there, and the `weights` setting can enable it.
DEFAULT_WEIGHTS = frozendict(
    {
        "words": 0.6,
        "bigrams": 1.0,
        "pairs": 0.0,
        "opening": 0.6,
        "stems": 0.75,
        "characters": 1.5,
        "shapes": 0.2,
        "negation": 0.3,
        "leading_classes": 0.5,
        "roles": 0.4,
        "questions": 0.9,
        "dependencies": 0.0,
        "skeletons": 0.4,
        "tags": 0.0,
        "morphology": 0.25,
        "constructions": 0.2,
        "target_classes": 0.5,
        "entities": 0.2,
        "vectors": 2.6,
        "target_vectors": 1.0,
        "predicate_vectors": 0.0,
        "sentence": 2.8,
        "patterns": 0.8,
        "lexicons": 0.6,
        "context": 0.7,
    }
)


def build_default_families(
    lang: str, provided: Collection[str], english_labels: bool, word_vectors: bool
) -> dict[str, Family]:
    """Select the default families for a pipeline.

    lang (str): The pipeline's language code.
    provided (Collection[str]): The token attributes that are set before the encoder runs.
    english_labels (bool): Whether the parser uses spaCy's English dependency labels.
    word_vectors (bool): Whether the vocabulary has word vectors.
    RETURNS (dict[str, Family]): The families by name. Their order is part of the space.
    """
    has_parse = set(PARSE_ATTRS) <= set(provided)
    families: dict[str, Family] = {
        "words": text.Words(),
        "bigrams": text.WordNgrams(),
        "pairs": text.WordPairs(),
        "opening": text.Opening(),
        "stems": text.Stems(),
        "characters": text.Characters(),
        "shapes": text.Shapes(),
        "negation": text.Negation(),
    }
    if lang == "en":
        families["leading_classes"] = text.LeadingClasses()
    if has_parse:
        families.update(
            roles=Roles(),
            questions=Questions(),
            dependencies=Dependencies(),
            skeletons=Skeletons(),
            tags=TagNgrams(),
            morphology=Morphology(),
        )
    if has_parse and lang == "en":
        families["target_classes"] = WordClasses(
            read_english_noun_classes(), roles=["question_target"], everywhere=False
        )
        if english_labels and "TAG" in provided:
            patterns = read_patterns(DATA_DIRECTORY / "constructions_en.jsonl")
            families["constructions"] = Constructions(patterns)
    if "ENT_IOB" in provided:
        families["entities"] = Entities()
    if word_vectors:
        families["vectors"] = Vectors() if lang in _UNSPACED_LANGUAGES else text.Vectors()
    if word_vectors and has_parse:
        families["target_vectors"] = Vectors("question_target")
        families["predicate_vectors"] = Vectors("predicate")
    families["context"] = Context()
    return families


def select_fallback_vectors(vocab: Vocab) -> Family | None:
    """Select the `vectors` family for a table in which words cannot be looked up by their text.

    vocab (Vocab): The pipeline's vocabulary.
    RETURNS (Family | None): A family for floret vectors or for keys without strings, else None.
    """
    if has_floret_vectors(vocab):
        return FloretVectors()
    keys = islice(vocab.vectors.key2row, _SAMPLED_KEY_COUNT) if has_word_vectors(vocab) else ()
    return None if all(key in vocab.strings for key in keys) else Vectors()
