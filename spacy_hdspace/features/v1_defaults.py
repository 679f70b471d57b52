"""What `defaults = "v1"` selects: the families and weights that format-1 files were encoded with.

An index or a Doc does not store its encoder, so its owner must be able to rebuild one with the
same settings digest. Nothing here may change, which is why it shares no code with `defaults`.
"""

from collections.abc import Collection

from .base import Family
from .families import lexical
from .families.constructions import Constructions, read_patterns
from .families.context import Context
from .families.entities import Entities
from .families.morphology import Morphology
from .families.questions import Questions
from .families.roles import Roles
from .families.syntax import Dependencies, Skeletons, TagNgrams
from .families.text import inflect_english_nouns
from .families.word_classes import LeadingClasses, WordClasses
from .families.word_vectors import Vectors
from .linguistics.dependency_parse import PARSE_ATTRS
from .linguistics.language_data import DATA_DIRECTORY, read_english_noun_classes

V1_WEIGHTS = frozendict(
    words=1.0,
    bigrams=0.9,
    pairs=0.4,
    opening=0.5,
    stems=0.7,
    characters=1.2,
    shapes=0.2,
    negation=0.3,
    leading_classes=0.4,
    roles=0.4,
    questions=0.9,
    dependencies=0.3,
    skeletons=0.4,
    tags=0.2,
    morphology=0.25,
    constructions=0.2,
    target_classes=0.5,
    entities=0.2,
    vectors=2.6,
    target_vectors=1.0,
    predicate_vectors=0.3,
    sentence=2.8,
    patterns=0.8,
    lexicons=0.6,
    context=0.7,
)


def build_v1_families(
    lang: str, provided: Collection[str], english_labels: bool, word_vectors: bool
) -> dict[str, Family]:
    """Select the families for a pipeline. See `build_default_families` for the parameters."""
    has_parse = set(PARSE_ATTRS) <= set(provided)
    families: dict[str, Family] = {
        "words": lexical.Words(),
        "bigrams": lexical.WordNgrams(),
        "pairs": lexical.WordPairs(),
        "opening": lexical.Opening(),
        "stems": lexical.Stems(),
        "characters": lexical.Characters(),
        "shapes": lexical.Shapes(),
        "negation": lexical.Negation(),
    }
    if lang == "en":
        families["leading_classes"] = LeadingClasses(inflect_english_nouns())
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
        families["vectors"] = Vectors()
    if word_vectors and has_parse:
        families["target_vectors"] = Vectors("question_target")
        families["predicate_vectors"] = Vectors("predicate")
    families["context"] = Context()
    return families
