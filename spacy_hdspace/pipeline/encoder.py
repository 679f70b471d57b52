"""The `hdspace` component: it extracts a Doc's features and stores their record on the Doc."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, override

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.training import Example
from spacy.util import SimpleFrozenDict
lazy from scipy.sparse import csr_matrix

from ..defaults import MAX_DENSE_BYTES
from ..features.doc_data.encoding import collect_records, compute_hypervector
from ..features.doc_data.records import RECORDS_KEY, attach_records, defer_records
from ..features.doc_data.word_vector_cache import check_word_vectors, get_word_vectors
from ..features.encoder_spec import EncoderSpec
from ..features.extraction.extractor import Extraction
from ..features.families.constructions import check_patterns, read_patterns
from ..features.registry import Feature
from ..vsa.encoding import encode_records
from ..vsa.ragged import ENTRY_DTYPE, SparseVectors
from ..vsa.records import FeatureRecords
from ..vsa.space import EncodingKind, Space
from .component import (
    LARGE_BATCH_TOKEN_COUNT,
    SMALL_BATCH_TOKEN_COUNT,
    StatefulComponent,
    iter_doc_batches,
)
from .encoder_config import EncoderConfig
from .record_reader import EncoderSetup, RecordReader, TextBatch
from .texts import Text


class Encoder(StatefulComponent[EncoderSpec]):
    """The `hdspace` component. It has no trained state.

    Its feature families are resolved against the pipeline at first use, and saved as resolved.
    """

    file_kind = "encoder"

    def __init__(self, nlp: Language, name: str, config: EncoderConfig) -> None:
        super().__init__(nlp, name)
        self._config = config
        self._spec: EncoderSpec | None = None
        self._reader = RecordReader()
        if not isinstance(config.patterns, str | Path):
            check_patterns(list(config.patterns), nlp.vocab)

    @property
    def spec(self) -> EncoderSpec:
        """The resolved settings. The first access fixes them for the current pipeline."""
        return self._spec or self._resolve_spec(include_frozen=False)

    @property
    def space(self) -> Space:
        """The settings that determine this encoder's seeds and permutations."""
        return self.spec.space

    @property
    def families(self) -> dict[str, float]:
        """The weight of each enabled feature family, read-only."""
        return SimpleFrozenDict(
            {family.name: family.weight for family in self.space.families},
            error='Family weights cannot be changed. Add an encoder with config={"weights": ...}.',
        )

    def get_upstream_names(self, *, include_frozen: bool = False) -> list[str]:
        """List the enabled components that run before the encoder.

        include_frozen (bool): Also list those that `spacy train` disables during initialization.
        RETURNS (list[str]): The component names, in pipeline order.
        """
        names = self.nlp.component_names
        disabled = self._initially_disabled_names if include_frozen else set(self.nlp.disabled)
        preceding = names[: names.index(self.name)] if self.name in names else names
        return [name for name in preceding if name not in disabled]

    def list_available_families(self) -> list[str]:
        """List the families that the `weights` setting can enable in this pipeline.

        RETURNS (list[str]): The family names, also those of weight 0.
        """
        return self._config.list_available_families(self.nlp, self.get_upstream_names())

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """Resolve the feature families, unless they already are. spaCy calls this in training.

        get_examples (Callable[[], Iterable[Example]]): Unused.
        nlp (Language | None): The pipeline that the component is in.
        """
        self.nlp = nlp or self.nlp
        if self._spec is None:
            self._resolve_spec(include_frozen=True)

    def add_patterns(self, patterns: Sequence[dict] | str | Path) -> None:
        """Add constructions. A classifier that has examples must then `reencode` them.

        patterns (Sequence[dict] | str | Path): {"label", "pattern"} dicts, or a JSONL file of them.
        RAISES (ValueError): If a pattern is invalid.
        """
        added = read_patterns(patterns)
        if self._spec is None:
            combined = read_patterns(self._config.patterns) + added
            check_patterns(combined, self.nlp.vocab)
            self._config = replace(self._config, patterns=combined)
        else:
            self._spec = self._config.extend_patterns(self._spec, added, self.nlp.vocab)

    def vector(self, item: Doc | Span | Token) -> np.ndarray:
        """Compute `._.hypervector` or `._.hv` for this encoder rather than the first one.

        item (Doc | Span | Token): An encoded Doc, or part of one.
        RETURNS (np.ndarray): float32 values of shape (width,).
        RAISES (ValueError): If the Doc's record is missing or stale.
        """
        return compute_hypervector(item, self.name)

    def features(self, doc: Doc) -> list[tuple[str, Feature]]:
        """List the features that this encoder extracts from a Doc.

        doc (Doc): An annotated Doc.
        RETURNS (list[tuple[str, Feature]]): (family name, feature) pairs.
        RAISES (ValueError): If the Doc lacks annotation that a family reads.
        """
        extraction = self.extract_features([doc])
        items = extraction.records.items
        family_names = list(self.families)
        return [
            (family_names[family_index], Feature(role, symbol, start, end, weight))
            for family_index, (role, symbol), (start, end), weight in zip(
                items["family"].tolist(),
                extraction.get_names(np.arange(len(items))),
                extraction.token_ranges.tolist(),
                items["weight"].tolist(),
            )
        ]

    def to_matrix(self, docs: Iterable[Doc], *, sparse: bool = False) -> np.ndarray | csr_matrix:
        """Stack the hypervectors of Docs.

        docs (Iterable[Doc]): Annotated Docs. They need not be encoded, and are not modified.
        sparse (bool): Return a SciPy CSR matrix rather than a dense array.
        RETURNS (np.ndarray | csr_matrix): float32 values of shape (len(docs), width).
        RAISES (ValueError): If the dense array would exceed 4 GiB.
        """
        space = self.space
        row_count = 0
        parts = [SparseVectors.from_singleton_rows(np.zeros(0, ENTRY_DTYPE))]
        for batch in iter_doc_batches(docs):
            row_count += len(batch)
            if not sparse and 4 * row_count * space.width > MAX_DENSE_BYTES:
                raise ValueError(
                    f"{row_count:,} dense vectors of width {space.width:,} exceed the limit of "
                    "4 GiB. Use sparse=True, fewer Docs per call, or a smaller width."
                )
            word_vectors = get_word_vectors(space, batch[0].vocab)
            parts.append(encode_records(space, self._get_records(batch), word_vectors))
        vectors = SparseVectors.concatenate(parts)
        if sparse:
            return csr_matrix(vectors.to_scipy(space.width))
        return vectors.to_dense(space.width)

    def extract_features(self, docs: Sequence[Doc]) -> Extraction:
        """Extract the features of annotated Docs without modifying them.

        docs (Sequence[Doc]): At least one Doc. They must share a vocabulary.
        RETURNS (Extraction): The records, with each feature's token range and name.
        RAISES (ValueError): If a Doc lacks annotation that a family reads.
        """
        _, extraction = self.spec.extract_features(docs, self.nlp.vocab)
        return extraction

    def read_records(
        self, texts: Iterable[Text], *, include_frozen: bool = False
    ) -> Iterator[TextBatch]:
        """Extract the features of a stream of texts, adding no string to the vocabulary.

        texts (Iterable[Text]): Strings, Docs or spans. A span is read as a Doc of its own.
        include_frozen (bool): See `get_upstream_names`.
        RETURNS (Iterator[TextBatch]): Batches of unweighted records, in order.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If a text is too long or lacks annotation that a family reads.
        """
        return self._reader.read_records(self.get_setup(include_frozen=include_frozen), texts)

    def get_setup(self, *, include_frozen: bool = False) -> EncoderSetup:
        """Describe what a text passes through on its way to a record.

        include_frozen (bool): See `get_upstream_names`.
        RETURNS (EncoderSetup): The pipeline, the upstream components and the resolved settings.
        """
        upstream_names = self.get_upstream_names(include_frozen=include_frozen)
        return EncoderSetup(self.nlp, upstream_names, self.name, self.spec)

    def _get_records(self, docs: Sequence[Doc]) -> FeatureRecords:
        """Return the stored records if every Doc has one, and otherwise extract them."""
        if not all(self.name in doc.user_data.get(RECORDS_KEY, ()) for doc in docs):
            return self.extract_features(docs).records
        return collect_records(
            docs, encoder_name=self.name, expected_space=self.space, space_source="this encoder has"
        ).records

    def _resolve_spec(self, *, include_frozen: bool) -> EncoderSpec:
        upstream_names = self.get_upstream_names(include_frozen=include_frozen)
        self._spec = self._config.resolve_spec(self.nlp, upstream_names, self._get_family_configs())
        return self._spec

    def _get_family_configs(self) -> dict[str, Any]:
        """Return the unresolved config blocks of the `families` setting."""
        if self.name not in self.nlp.component_names:
            return {}
        return self.nlp.get_pipe_config(self.name).get("families", {})

    @override
    def _bind_pipeline(self, nlp: Language) -> None:
        super()._bind_pipeline(nlp)
        self._initially_disabled_names = set(nlp.disabled)

    @override
    def _get_batch_token_count(self) -> int:
        # A sentence model pads less when it has more texts to sort by length.
        has_sentence_model = EncodingKind.AXIS in self.space.kinds
        return LARGE_BATCH_TOKEN_COUNT if has_sentence_model else SMALL_BATCH_TOKEN_COUNT

    @override
    def _annotate_docs(self, docs: Sequence[Doc]) -> None:
        spec = self.spec
        if spec.text_extractor:
            defer_records(self.name, spec, docs)
        else:
            attach_records(self.name, spec, docs, self.nlp.vocab)

    @override
    def _dump_state(self, exclude: Iterable[str]) -> dict[str, Any]:
        # Otherwise the saved vocabulary would not have the vectors that the encoder requires.
        check_word_vectors(self.space, self.nlp.vocab)
        return self.spec.to_dict()

    @override
    def _parse_state(self, content: dict[str, Any]) -> EncoderSpec:
        return EncoderSpec.from_dict(content, self._config.families)

    @override
    def _restore_state(self, state: EncoderSpec) -> None:
        family_configs = self._get_family_configs()
        configured = {name: family_configs.get(name) for name in state.user_family_configs}
        # The comparison is on the serialized form, in which tuples are lists.
        serialized = replace(state, user_family_configs=configured).to_dict()["blocks"]
        if serialized != state.user_family_configs:
            raise ValueError(
                f"The encoder was saved with the families {state.user_family_configs}, but the "
                f"config now has {configured}. Restore the config, or add a new encoder."
            )
        self._spec = state
