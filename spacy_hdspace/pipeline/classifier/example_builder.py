"""From validated input to the examples that a model stores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from spacy.tokens import Doc, Span

from ...features.doc_data.word_vector_cache import get_word_vectors
from ...prototypes.examples import Examples, Origin, build_target_matrix
from ...validation import normalize_name
from ...vsa.encoding import weight_features
from ...vsa.records import FEATURE_DTYPE, FeatureRecords
from ..encoder import Encoder
from ..isolated_vocab import can_isolate_tokenizer
from ..texts import Text
from .feature_names import FeatureNameCollector
from .inputs import ProgressCallback, TrainingInput


@dataclass(frozen=True)
class ExampleBuilder:
    """Reads training and test texts with an encoder.

    encoder (Encoder): The encoder, and through it the pipeline.
    progress (ProgressCallback | None): Called after each batch of texts.
    include_frozen (bool): Also run the components that `spacy train` has disabled.
    """

    encoder: Encoder
    progress: ProgressCallback | None = None
    include_frozen: bool = False

    def build_records(
        self, texts: Iterable[Text], name_collector: FeatureNameCollector | None = None
    ) -> FeatureRecords:
        """Return the weighted record of each text, and pass each batch to `name_collector`."""
        space = self.encoder.space
        word_vectors = get_word_vectors(space, self.encoder.nlp.vocab)
        # One growing buffer, because concatenating the batches would double the peak memory.
        buffer = bytearray()
        offsets = [np.zeros(1, np.int64)]
        for batch in self.encoder.read_records(texts, include_frozen=self.include_frozen):
            if name_collector:
                name_collector.add_batch(batch)
            weighted = weight_features(space, batch.records, word_vectors)[0]
            buffer += weighted.items.view(np.uint8).data
            offsets.append(offsets[-1][-1] + weighted.offsets[1:])
            if self.progress:
                self.progress(len(weighted))
        return FeatureRecords(np.frombuffer(buffer, FEATURE_DTYPE), np.concatenate(offsets))

    def build_examples(
        self, rows: TrainingInput, ids: list[str], *, has_earlier_examples: bool = False
    ) -> Examples:
        """Encode training rows.

        rows (TrainingInput): The rows.
        ids (list[str]): A distinct id per row.
        has_earlier_examples (bool): Whether the examples will be added to others.
        RETURNS (Examples): The examples.
        RAISES (ValueError): If strings are given and the tokenizer would retain their words.
        """
        has_strings = not all(isinstance(text, Doc | Span) for text in rows.texts)
        if has_strings and not can_isolate_tokenizer(self.encoder.nlp):
            raise ValueError(
                "This pipeline's tokenizer has no `vocab` attribute, so the words of the texts "
                "would be saved with the pipeline. Add that attribute, or pass Docs."
            )
        name_collector = FeatureNameCollector(has_earlier_examples=has_earlier_examples)
        records = self.build_records(rows.texts, name_collector)
        labels = sorted({*names for names in (*rows.labels, *rows.unknown_labels)})
        return Examples(
            ids=ids,
            records=records,
            digests=records.compute_digests(),
            labels=tuple(labels),
            targets=build_target_matrix(labels, rows.labels, rows.unknown_labels),
            weights=rows.weights,
            origins=np.full(len(ids), Origin.REAL, np.uint8),
            feature_names=name_collector.names,
        )

    def reencode_examples(self, examples: Examples, texts: Mapping[str | int, Text]) -> Examples:
        """Encode examples again, retaining their labels and weights.

        examples (Examples): The examples.
        texts (Mapping[str | int, Text]): Their texts by id.
        RETURNS (Examples): The examples in the encoder's current space.
        RAISES (KeyError): If an example has no text.
        """
        text_by_id = {normalize_name("An id", id_): text for id_, text in texts.items()}
        if missing_ids := [id_ for id_ in examples.ids if id_ not in text_by_id]:
            raise KeyError(
                f"There is no text for {len(missing_ids)} examples, such as {missing_ids[:5]}. "
                "Pass every example's text, or forget those examples first."
            )
        rows = TrainingInput(
            texts=[text_by_id[id_] for id_ in examples.ids],
            labels=examples.label_lists,
            weights=examples.weights,
        )
        reencoded = self.build_examples(rows, examples.ids)
        return replace(
            reencoded,
            targets=examples.targets,
            origins=examples.origins,
            fold_targets=examples.fold_targets,
        )

    def find_example_ids(self, examples: Examples, texts: Iterable[Text]) -> list[list[str]]:
        """Return, for each text, the ids of the examples that have the same features."""
        digests: Sequence[int] = self.build_records(texts).compute_digests().tolist()
        ids_by_digest: dict[int, list[str]] = {}
        for digest, id_ in zip(examples.digests.tolist(), examples.ids):
            ids_by_digest.setdefault(digest, []).append(id_)
        return [list(ids_by_digest.get(digest, ())) for digest in digests]
