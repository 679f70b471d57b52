"""The `hdspace` encoder that a paraphrase classifier owns. It is not added to the pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

from spacy.language import Language

from ..features.doc_data.word_vector_cache import get_word_vectors
from ..features.linguistics.dependency_parse import PARSE_ATTRS
from ..pipeline.encoder import Encoder
from ..pipeline.record_reader import RecordReader
from ..pipeline.texts import Text
from ..serialization import Content
from ..vsa.records import FeatureRecords, WordVectors
from ..vsa.space import Space

_COMPONENT_NAME = "hdspace_paraphrase"
# These components set no annotation that a family reads, and may be untrained.
_SKIPPED_FACTORY_PREFIXES = ("hdspace", "textcat")


def _build_block(name: str, **settings: object) -> dict[str, object]:
    return {"@hdspace_families": f"spacy_hdspace.{name}", **settings}


def _build_ngram_block(name: str, length: int, **settings: object) -> dict[str, object]:
    return _build_block(name, min_length=length, max_length=length, **settings)


# Overlap at several n-gram lengths separates a reordering from a substitution.
_TEXT_FAMILIES = frozendict(
    skip_bigrams=_build_block("WordPairs.v2"),
    trigrams=_build_ngram_block("WordNgrams.v2", 3),
    fourgrams=_build_ngram_block("WordNgrams.v2", 4),
    single_characters=_build_ngram_block("Characters.v2", 1),
    character_bigrams=_build_ngram_block("Characters.v2", 2),
    character_trigrams=_build_ngram_block("Characters.v2", 3),
    character_sixgrams=_build_ngram_block("Characters.v2", 6, across_words=True),
)
_PARSE_FAMILIES = frozendict(
    dependency_arcs=_build_block("Dependencies.v1"),
    tag_ngrams=_build_block("TagNgrams.v1"),
    content_words=_build_block("ContentOrder.v1", reach=0),
    content_order=_build_block("ContentOrder.v1"),
    content_links=_build_block("ContentLinks.v1"),
)


class PairEncoder:
    """An encoder that runs after the annotating components of a pipeline."""

    def __init__(self, nlp: Language, config: Mapping[str, Any]) -> None:
        self._encoder = cast(
            Encoder, nlp.create_pipe("hdspace", _COMPONENT_NAME, config={**config})
        )
        self._family_blocks = config.get("families", {})
        self._reader = RecordReader()

    @classmethod
    def build(cls, nlp: Language, config: Mapping[str, Any]) -> Self:
        """Create an encoder. Unless `config` disables the defaults, add the families for pairs."""
        if not config.get("defaults", True):
            return cls(nlp, config)
        default_encoder = cls(nlp, {"annotations": config.get("annotations", [])})._encoder
        families = dict(_TEXT_FAMILIES)
        if set(PARSE_ATTRS) <= set(default_encoder.spec.attrs):
            families |= _PARSE_FAMILIES
        return cls(nlp, {**config, "families": families | config.get("families", {})})

    @classmethod
    def from_dict(cls, nlp: Language, content: Content) -> Self:
        """Restore the result of `to_dict`, with the families that were resolved in training."""
        pair_encoder = cls(nlp, {"families": content["families"]})
        pair_encoder._encoder.from_bytes(bytes(content["component"]))
        return pair_encoder

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {"families": self._family_blocks, "component": self._encoder.to_bytes()}

    @property
    def space(self) -> Space:
        """The encoder's space."""
        return self._encoder.space

    def get_word_vectors(self) -> WordVectors:
        """Get the word vectors. Raises ValueError if they differ from those of the space."""
        return get_word_vectors(self.space, self._encoder.nlp.vocab)

    def read_records(self, texts: Sequence[Text]) -> FeatureRecords:
        """Annotate the texts if necessary, and return one unweighted row per text."""
        setup = self._encoder.get_setup()
        upstream_names = [
            name
            for name in setup.upstream_names
            if not setup.nlp.get_pipe_meta(name).factory.startswith(_SKIPPED_FACTORY_PREFIXES)
        ]
        batches = self._reader.read_records(setup._replace(upstream_names=upstream_names), texts)
        return FeatureRecords.concatenate([batch.records for batch in batches])
