"""An encoder's resolved settings: its space, its families, and all data that they read."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..validation import check_choice
from ..vsa.space import FamilySpec, Space
from .base import Family
from .builtin import deserialize_family, serialize_family
from .doc_data.annotation import ANNOTATIONS
from .extraction.extractor import Extraction, Extractor
from .extraction.text_extractor import TextExtractor, TextSource
from .extraction.token_batch import TokenBatch, get_words
from .families.context import Context
from .families.user import FeatureFunction, UserFamily
from .linguistics.language_data import LanguageData

# The attributes that every word of an annotated text has, and the components that set them.
# The other attributes can be unset in a correctly annotated text.
_ANNOTATING_COMPONENTS = frozendict(
    DEP="parser",
    TAG="tagger",
    POS="tagger and attribute_ruler, or morphologizer",
    LEMMA="lemmatizer",
    ENT_IOB="ner or entity_ruler",
)


class ExtractedBatch(NamedTuple):
    """A batch of Docs, and the features that were extracted from it."""

    batch: TokenBatch
    extraction: Extraction


@dataclass(frozen=True)
class EncoderSpec:
    """Everything that determines an encoder's output, and all that it saves.

    space (Space): The space, with one `FamilySpec` per family.
    families (tuple[Family, ...]): The families, in the order of `space.families`.
    attrs (tuple[str, ...]): The token attributes that the families read.
    language_config (dict): The result of `load_language_data`.
    user_family_configs (dict): The config block of each user-defined family, by name.
    """

    space: Space
    families: tuple[Family, ...]
    attrs: tuple[str, ...]
    language_config: dict[str, Any]
    user_family_configs: dict[str, Any]

    @classmethod
    def build(
        cls,
        space: Space,
        families: Mapping[str, tuple[Family, float]],
        provided: Collection[str],
        language_config: dict[str, Any],
        family_configs: Mapping[str, Any],
    ) -> Self:
        """Create the spec of a new encoder, and compute its settings digest.

        space (Space): The width, nonzeros, seed, `plain` flag and word vector fingerprint.
        families (Mapping[str, tuple[Family, float]]): Each family and its weight, by name.
        provided (Collection[str]): The token attributes that are set before the encoder runs.
        language_config (dict): The result of `load_language_data`.
        family_configs (Mapping[str, Any]): The `families` section of the encoder's config.
        RETURNS (EncoderSpec): The spec.
        RAISES (ValueError): If a family reads an unsupported attribute.
        """
        attrs = {*family.reads for family, _ in families.values()}
        for attr in attrs:
            check_choice("an attribute that a family reads", attr, (*ANNOTATIONS, "SPACY"))
        if "LEMMA" in provided and any(family.uses_lemmas for family, _ in families.values()):
            attrs.add("LEMMA")
        family_specs = tuple(
            FamilySpec(name, int(family.kind), float(weight))
            for name, (family, weight) in families.items()
        )
        user_family_configs = {}
        for name, (family, _) in families.items():
            if serialize_family(family) is None:
                user_family_configs[name] = family_configs.get(name)
            if isinstance(family, UserFamily):
                family.config = family_configs.get(name) or family.config
        if _read_only_text([family for family, _ in families.values()]):
            # No family reads it, and every Doc would carry it.
            language_config = {"relations": {}, "words": {}}
        spec = cls(
            space=replace(space, families=family_specs),
            families=tuple(family for family, _ in families.values()),
            attrs=("ORTH", *sorted(attrs)),
            language_config=language_config,
            user_family_configs=user_family_configs,
        )
        settings = json.dumps({**spec.to_dict(), "space": ""}, sort_keys=True, default=repr)
        digest = hashlib.blake2b(settings.encode(), digest_size=8).hexdigest()
        return replace(spec, space=replace(spec.space, settings_digest=digest))

    def to_dict(self) -> dict[str, Any]:
        """Get the stored form. The settings digest is a hash of it, keys included."""
        return {
            "space": self.space.json,
            "families": [serialize_family(family) for family in self.families],
            "attrs": self.attrs,
            "grammar": self.language_config,
            "blocks": json.loads(json.dumps(self.user_family_configs, default=repr)),
        }

    @classmethod
    def from_dict(
        cls, content: dict[str, Any], user_families: Mapping[str, Family | FeatureFunction]
    ) -> Self:
        """Restore a spec from its stored form.

        content (dict): The result of `to_dict`. It fully describes the built-in families.
        user_families (Mapping[str, Family | FeatureFunction]): The resolved `families` section
            of the config, which supplies the user-defined families.
        RETURNS (EncoderSpec): The spec.
        RAISES (ValueError | TypeError | LookupError): If content is invalid, or a user-defined
            family is missing.
        """
        space = Space.from_json(content["space"])
        families = []
        for family_spec, stored in zip(space.families, content["families"], strict=True):
            name = family_spec.name
            source = deserialize_family(*stored) if stored else user_families[name]
            family = source if isinstance(source, Family) else UserFamily(name, source)
            if isinstance(family, UserFamily):
                family.config = family.config or content["blocks"].get(name)
            if family.kind != family_spec.kind:
                raise ValueError(
                    f"family {name!r} has kind {int(family.kind)}, expected {family_spec.kind}"
                )
            families.append(family)
        spec = cls(
            space=space,
            families=tuple(families),
            attrs=tuple(content["attrs"]),
            language_config=content["grammar"],
            user_family_configs={**content["blocks"]},
        )
        # Evaluated now, so that invalid content fails on loading and not on first use.
        _ = spec.attr_ids, spec.extractor, spec.portable_json
        return spec

    @cached_property
    def attr_ids(self) -> tuple[int, ...]:
        """The ids of `attrs` in `spacy.attrs`."""
        return tuple(int(IDS[attr]) for attr in self.attrs)

    @cached_property
    def language_data(self) -> LanguageData:
        """`language_config`, indexed for lookups."""
        return LanguageData(self.language_config)

    @cached_property
    def required_annotations(self) -> tuple[str, ...]:
        """The attributes without which a Doc would silently get a different vector."""
        return tuple(attr for attr in self.attrs if attr in _ANNOTATING_COMPONENTS)

    @cached_property
    def extractor(self) -> Extractor:
        """Runs the families."""
        return Extractor(self.families, self.space, self.language_data)

    @cached_property
    def text_extractor(self) -> TextExtractor | None:
        """If a string without context determines all features, what extracts them; else None."""
        return self.extractor.text_extractor if _read_only_text(self.families) else None

    @cached_property
    def portable_json(self) -> str | None:
        """If there is a `text_extractor`, the stored form as JSON, for a Doc to carry."""
        return json.dumps(self.to_dict(), separators=(",", ":")) if self.text_extractor else None

    @staticmethod
    @lru_cache(maxsize=16)
    def from_portable_json(text: str) -> EncoderSpec:
        """Restore a spec from its `portable_json`."""
        content = json.loads(text)
        families = [deserialize_family(*stored) for stored in content["families"]]
        if not _read_only_text(families):
            raise ValueError(
                "The settings in this Doc's record are damaged. Run the encoder again."
            )
        return EncoderSpec.from_dict(content, {})

    def extract_features(self, docs: Sequence[Doc], vocab: Vocab) -> ExtractedBatch:
        """Run all families on annotated Docs, without modifying them.

        docs (Sequence[Doc]): At least one Doc. All must share a vocabulary.
        vocab (Vocab): The encoder's vocabulary, which holds the word vectors.
        RETURNS (ExtractedBatch): The batch and its features.
        RAISES (ValueError): If a Doc lacks one of `required_annotations`.
        """
        batch = TokenBatch(docs, self.attr_ids, vocab, self.language_data)
        self._check_annotation(batch)
        return ExtractedBatch(batch, self.extractor.extract_features(batch))

    def _check_annotation(self, batch: TokenBatch) -> None:
        for attr in self.required_annotations:
            unset_positions = np.flatnonzero(batch.get_ids(attr) == 0)
            # Attributes are always unset at boundaries, and may be unset on whitespace.
            if len(unset_positions) == len(batch.boundary_indices):
                continue
            words = batch.get_or_compute(get_words)
            for position in unset_positions.tolist():
                if words[position]:
                    doc = batch.docs[int(np.searchsorted(batch.boundary_indices, position)) - 1]
                    raise ValueError(
                        f"The encoder was set up with {attr} annotation, which this Doc lacks: "
                        f"{doc.text!r:.60}. Run the {_ANNOTATING_COMPONENTS[attr]} before the "
                        "encoder, or set up a new encoder without the families that read it."
                    )


def _read_only_text(families: Sequence[Family]) -> bool:
    """Whether some families read the text, and all others the context."""
    text_count = sum(isinstance(family, TextSource) for family in families)
    context_count = sum(isinstance(family, Context) for family in families)
    return text_count > 0 and text_count + context_count == len(families)
