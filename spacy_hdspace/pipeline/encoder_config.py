"""Resolves the encoder's config, and the annotation that its pipeline provides, to a spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.vocab import Vocab

from ..features.base import Family
from ..features.defaults import (
    ARGUMENT_ROLES,
    DEFAULT_WEIGHTS,
    build_default_families,
    select_fallback_vectors,
)
from ..features.doc_data.annotation import ANNOTATIONS
from ..features.doc_data.word_vector_cache import (
    count_used_rows,
    has_word_vectors,
    prepare_word_vectors,
)
from ..features.encoder_spec import EncoderSpec
from ..features.families import text
from ..features.families.constructions import Constructions, read_patterns
from ..features.families.sentence_embedding import SentenceEmbedding
from ..features.families.user import UserFamily
from ..features.families.word_classes import WordClasses, check_lexicons
from ..features.linguistics.dependency_parse import PARSE_ATTRS
from ..features.linguistics.language_data import load_language_data
from ..features.v1_defaults import V1_WEIGHTS, build_v1_families
from ..validation import check_choice, check_flags, check_number
from ..vsa.space import EncodingKind, Space

# From the entries of a factory's `assigns` to token attributes.
_ASSIGNED_ATTRS = frozendict(
    {
        "token.tag": ("TAG",),
        "token.pos": ("POS",),
        "token.morph": ("MORPH",),
        "token.lemma": ("LEMMA",),
        "token.dep": ("DEP", "HEAD"),
        "doc.ents": ("ENT_IOB", "ENT_TYPE"),
    }
)


def wrap_user_families(families: Mapping[str, object]) -> dict[str, Family]:
    """Wrap the functions in the `families` setting, so that a closure can be pickled.

    families (Mapping[str, object]): The setting, as spaCy resolved it.
    RETURNS (dict[str, Family]): The families by name.
    RAISES (ValueError): If a value is neither a family nor a function.
    """
    wrapped: dict[str, Family] = {}
    for name, family in families.items():
        if isinstance(family, Family):
            wrapped[name] = family
        elif callable(family):
            wrapped[name] = UserFamily(name, family)
        else:
            raise ValueError(
                f'Family {name!r} must be {{"@hdspace_families": NAME}}, naming a built-in family '
                f"or a registered function, got {family!r:.60}."
            )
    return wrapped


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """The encoder's settings. Files and models that they name are opened by `resolve_spec`."""

    space: Space
    defaults: bool | str
    families: dict[str, Family]
    weights: dict[str, float]
    patterns: Sequence[dict] | str | Path
    lexicons: dict[str, list[str]]
    sentence_model: str | None
    dependency_labels: str | dict
    annotations: Sequence[str]

    def __post_init__(self) -> None:
        check_flags(plain=self.space.plain)
        if self.defaults != "v1" and not isinstance(self.defaults, bool):
            raise ValueError(f'defaults must be true, false or "v1", got {self.defaults!r}.')
        family_names = [*self._default_weights, *self.families]
        for name, weight in self.weights.items():
            check_choice("a family named in weights", name, family_names)
            check_number(f"the weight of family {name!r}", weight, 0, 1e6)
        for attr in self.annotations:
            check_choice("an entry of annotations", attr, ANNOTATIONS)
        check_lexicons(self.lexicons)

    @property
    def _default_weights(self) -> Mapping[str, float]:
        return V1_WEIGHTS if self.defaults == "v1" else DEFAULT_WEIGHTS

    def resolve_spec(
        self, nlp: Language, upstream_names: Sequence[str], family_configs: dict[str, Any]
    ) -> EncoderSpec:
        """Select the feature families that the pipeline can serve.

        nlp (Language): The encoder's pipeline.
        upstream_names (Sequence[str]): The components that run before the encoder.
        family_configs (dict[str, Any]): The config blocks of the `families` setting.
        RETURNS (EncoderSpec): The resolved settings.
        RAISES (ValueError): If `weights` names an unavailable family, or no family is enabled.
        """
        provided_attrs, language_config = self._inspect_pipeline(nlp, upstream_names)
        enabled = self._apply_weights(self._build_families(nlp, provided_attrs, language_config))
        families = [family for family, _ in enabled.values()]
        for family in families:
            family.prepare(nlp.vocab)
        space = self.space
        if any(family.kind == EncodingKind.WORD_VECTOR for family in families):
            # Unused rows are excluded so that `set_vector` can fill them. An encoder with only
            # the .v1 families covers them, since its space must equal that of saved encoders.
            is_v2 = any(isinstance(family, text.Vectors) for family in families)
            row_count = count_used_rows(nlp.vocab) if is_v2 else None
            fingerprint, _ = prepare_word_vectors(nlp.vocab, row_count, refresh=True)
            space = replace(space, word_vectors_fingerprint=fingerprint)
        return EncoderSpec.build(space, enabled, provided_attrs, language_config, family_configs)

    def list_available_families(self, nlp: Language, upstream_names: Sequence[str]) -> list[str]:
        """List the families that `weights` can enable in a pipeline, whatever their weight."""
        return list(self._build_families(nlp, *self._inspect_pipeline(nlp, upstream_names)))

    def extend_patterns(self, spec: EncoderSpec, patterns: list[dict], vocab: Vocab) -> EncoderSpec:
        """Return a copy of `spec` whose family "patterns" also matches `patterns`."""
        enabled = {
            family_spec.name: (family, family_spec.weight)
            for family_spec, family in zip(spec.space.families, spec.families)
        }
        configured_weight = self.weights.get("patterns", self._default_weights["patterns"])
        previous, weight = enabled.get("patterns", (None, configured_weight))
        family = Constructions(getattr(previous, "patterns", []) + patterns)
        family.prepare(vocab)
        enabled["patterns"] = (family, weight)
        return EncoderSpec.build(
            spec.space, enabled, spec.attrs, spec.language_config, spec.user_family_configs
        )

    def _inspect_pipeline(
        self, nlp: Language, upstream_names: Sequence[str]
    ) -> tuple[set[str], dict[str, Any]]:
        """Return the token attributes that the encoder receives, and its language data."""
        provided_attrs = _find_provided_attrs(nlp, upstream_names) | set(self.annotations)
        parser_labels = {
            *getattr(nlp.get_pipe(name), "labels", ())
            for name in upstream_names
            if "token.dep" in nlp.get_pipe_meta(name).assigns
        }
        return provided_attrs, load_language_data(nlp, self.dependency_labels, parser_labels)

    def _build_families(
        self, nlp: Language, provided_attrs: set[str], language_config: dict[str, Any]
    ) -> dict[str, Family]:
        families: dict[str, Family] = {}
        if self.defaults:
            has_english_labels = "pobj" in language_config["relations"]
            build_families = build_v1_families if self.defaults == "v1" else build_default_families
            families |= build_families(
                str(nlp.lang), provided_attrs, has_english_labels, has_word_vectors(nlp.vocab)
            )
        if self.defaults is True and (fallback := select_fallback_vectors(nlp.vocab)):
            families["vectors"] = fallback
        if patterns := read_patterns(self.patterns):
            families["patterns"] = Constructions(patterns)
        if self.lexicons:
            roles = ARGUMENT_ROLES if set(PARSE_ATTRS) <= provided_attrs else ()
            families["lexicons"] = WordClasses(self.lexicons, roles)
        if self.sentence_model:
            families["sentence"] = SentenceEmbedding(self.sentence_model)
        return families | self.families

    def _apply_weights(self, families: dict[str, Family]) -> dict[str, tuple[Family, float]]:
        """Pair each family with its weight, omitting those of weight 0."""
        missing = [name for name, weight in self.weights.items() if weight and name not in families]
        if missing:
            raise ValueError(
                f"weights names {missing}, but this pipeline has only {list(families)}. Add the "
                "components that the family needs before the encoder, or remove its weight."
            )
        weights = {**self._default_weights, **self.weights}
        enabled = {
            name: (family, weight)
            for name, family in families.items()
            if (weight := weights.get(name, 1))
        }
        if not enabled:
            raise ValueError("No feature family is enabled. Set defaults to true, or set families.")
        return enabled


def _find_provided_attrs(nlp: Language, upstream_names: Sequence[str]) -> set[str]:
    metas = [nlp.get_pipe_meta(name) for name in upstream_names]
    attrs = {*_ASSIGNED_ATTRS.get(key, ()) for meta in metas for key in meta.assigns}
    # The attribute ruler declares nothing, but in spaCy's pipelines it maps tags to these.
    if "TAG" in attrs and any(meta.factory == "attribute_ruler" for meta in metas):
        attrs |= {"POS", "MORPH"}
    return attrs
