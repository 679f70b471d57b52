"""The built-in families, with the names and setting keys under which they are saved.

Saved encoders and the settings digest depend on every string here. To change a family's output or
settings, add a line with the next version, and an entry point of the same name in setup.cfg.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .base import Family
from .families import content, lexical, syntax, text
from .families.constructions import Constructions
from .families.context import Context
from .families.entities import Entities
from .families.floret_vectors import FloretVectors
from .families.main_clause import MainClause
from .families.morphology import Morphology
from .families.questions import Questions
from .families.roles import Roles
from .families.sentence_embedding import SentenceEmbedding
from .families.word_classes import LeadingClasses, WordClasses
from .families.word_vectors import Vectors


class _Format(NamedTuple):
    """`setting_keys` are the saved keys, which are also the parameters in a config block."""

    registry_name: str
    family_class: type[Family]
    setting_keys: tuple[str, ...] = ()


_CHARACTER_KEYS = ("shortest", "longest", "across_words")
_LENGTH_KEYS = ("min_length", "max_length")
_FORMATS = (
    _Format("spacy_hdspace.Words.v1", lexical.Words),
    _Format("spacy_hdspace.WordNgrams.v1", lexical.WordNgrams, ("shortest", "longest")),
    _Format("spacy_hdspace.WordPairs.v1", lexical.WordPairs),
    _Format("spacy_hdspace.Opening.v1", lexical.Opening),
    _Format("spacy_hdspace.Stems.v1", lexical.Stems, ("letters",)),
    _Format("spacy_hdspace.Shapes.v1", lexical.Shapes),
    _Format("spacy_hdspace.Characters.v1", lexical.Characters, _CHARACTER_KEYS),
    _Format("spacy_hdspace.LetterProducts.v1", lexical.LetterProducts, _CHARACTER_KEYS),
    _Format("spacy_hdspace.Negation.v1", lexical.Negation, ("reach",)),
    _Format("spacy_hdspace.Roles.v1", Roles, ("only",)),
    _Format("spacy_hdspace.MainClause.v1", MainClause, ("only",)),
    _Format("spacy_hdspace.Questions.v1", Questions),
    _Format("spacy_hdspace.Dependencies.v1", syntax.Dependencies, ("heads",)),
    _Format("spacy_hdspace.Skeletons.v1", syntax.Skeletons, ("longest",)),
    _Format("spacy_hdspace.TagNgrams.v1", syntax.TagNgrams),
    _Format("spacy_hdspace.Morphology.v1", Morphology, ("only",)),
    _Format("spacy_hdspace.WordClasses.v1", WordClasses, ("lexicons", "roles", "everywhere")),
    _Format("spacy_hdspace.ContentOrder.v1", content.ContentOrder, ("reach", "negated")),
    _Format("spacy_hdspace.ContentLinks.v1", content.ContentLinks),
    _Format("spacy_hdspace.LeadingClasses.v1", LeadingClasses, ("classes",)),
    _Format("spacy_hdspace.Constructions.v1", Constructions, ("patterns",)),
    _Format("spacy_hdspace.Entities.v1", Entities),
    _Format("spacy_hdspace.Vectors.v1", Vectors, ("role",)),
    _Format("spacy_hdspace.SentenceEmbedding.v1", SentenceEmbedding, ("model", "fingerprint")),
    _Format("spacy_hdspace.FloretVectors.v1", FloretVectors, ("fingerprint", "centre")),
    _Format("spacy_hdspace.Context.v1", Context),
    _Format("spacy_hdspace.Words.v2", text.Words),
    _Format("spacy_hdspace.WordNgrams.v2", text.WordNgrams, _LENGTH_KEYS),
    _Format("spacy_hdspace.WordPairs.v2", text.WordPairs),
    _Format("spacy_hdspace.Opening.v2", text.Opening),
    _Format("spacy_hdspace.Stems.v2", text.Stems, ("prefix_length",)),
    _Format("spacy_hdspace.Shapes.v2", text.Shapes),
    _Format("spacy_hdspace.Characters.v2", text.Characters, (*_LENGTH_KEYS, "across_words")),
    _Format("spacy_hdspace.Negation.v2", text.Negation, ("window_size", "cues")),
    _Format("spacy_hdspace.LeadingClasses.v2", text.LeadingClasses, ("classes",)),
    _Format("spacy_hdspace.Vectors.v2", text.Vectors),
)

BUILTIN_FAMILIES = frozendict({entry.registry_name: entry.family_class for entry in _FORMATS})
_FORMATS_BY_CLASS = frozendict({entry.family_class: entry for entry in _FORMATS})


def serialize_family(family: Family) -> tuple[str, dict[str, Any]] | None:
    """Get the stored form of a built-in family.

    family (Family): Any family.
    RETURNS (tuple[str, dict] | None): Its registry name and settings, or None for a user's family.
    """
    entry = _FORMATS_BY_CLASS.get(type(family))
    if entry is None:
        return None
    return entry.registry_name, {key: getattr(family, key) for key in entry.setting_keys}


def deserialize_family(registry_name: str, settings: Mapping[str, Any]) -> Family:
    """Create a built-in family from its stored form.

    registry_name (str): A name such as "spacy_hdspace.Words.v1".
    settings (Mapping[str, Any]): The stored settings.
    RETURNS (Family): The family.
    RAISES (KeyError): If there is no such built-in family.
    RAISES (TypeError | ValueError): If a setting is unknown or invalid.
    """
    settings = dict(settings)
    family_class = BUILTIN_FAMILIES[registry_name]
    # Format 1 stored these settings unvalidated. They keep the effect that they had.
    for key in settings.keys() & {"only", "roles"}:
        roles = settings[key]
        if isinstance(roles, str):
            settings[key] = roles.replace(",", " ").split()
        elif not isinstance(roles, list | tuple):
            settings[key] = list(roles or ())
    for key in settings.keys() & {"heads", "everywhere", "negated", "across_words"}:
        settings[key] = bool(settings[key])
    if family_class is syntax.Skeletons and settings.keys() == {"longest"}:
        # No prefix length equals a value such as 0 or None, which therefore means no limit.
        family = syntax.Skeletons()
        family.longest = settings["longest"]
        return family
    return family_class(**settings)
