"""From strings, Docs and spans to feature records. Every method reads its texts here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..features.doc_data.context import set_context
from ..features.doc_data.records import RECORDS_KEY
from ..features.encoder_spec import EncoderSpec
from ..features.extraction.extractor import merge_features
from ..features.extraction.text_extractor import TextExtractor
from ..vsa.records import FeatureRecords
from .component import iter_doc_batches
from .isolated_vocab import (
    IsolatedVocab,
    apply_components,
    can_isolate_tokenizer,
    get_tokenizer_state,
)
from .span_docs import copy_span_to_doc
from .texts import Text, TextWithContext, iter_text_chunks

# The code of these packages leaves a Doc's text and context as they are.
_TEXT_PRESERVING_PACKAGES = ("spacy.", "spacy_hdspace.")
# Features of this many characters fit in the CPU cache.
_MAX_BATCH_LENGTH = 50_000


class TextBatch(NamedTuple):
    """The features of consecutive texts.

    records (FeatureRecords): One unweighted row per text.
    texts (list[str]): The string of each row.
    get_names (Callable): From indices into `records.items` to (role, symbol) pairs.
    """

    records: FeatureRecords
    texts: list[str]
    get_names: Callable[[np.ndarray], list[tuple[str, str]]]


class EncoderSetup(NamedTuple):
    """What a text passes through: the tokenizer of `nlp`, `upstream_names`, then the encoder."""

    nlp: Language
    upstream_names: list[str]
    encoder_name: str
    spec: EncoderSpec

    def get_string_extractor(self) -> TextExtractor | None:
        """Return what gives a string the features of its Doc without building one, if anything."""
        steps = [self.nlp.tokenizer, *map(self.nlp.get_pipe, self.upstream_names)]
        # A user's tokenizer or component may clean the text, or set its context.
        if all(type(step).__module__.startswith(_TEXT_PRESERVING_PACKAGES) for step in steps):
            return self.spec.text_extractor
        return None


class RecordReader:
    """Reads texts as the encoder's pipeline would, without adding strings to its vocabulary."""

    def __init__(self) -> None:
        self._cached_vocab: tuple[list[object], IsolatedVocab] | None = None

    def __reduce__(self) -> tuple:
        # The cached vocabulary holds the words of recent texts.
        return type(self), ()

    def read_records(self, setup: EncoderSetup, texts: Iterable[Text]) -> Iterator[TextBatch]:
        """Extract the features of a stream of texts. Safe with threads.

        setup (EncoderSetup): The pipeline and the encoder.
        texts (Iterable[Text]): The texts. Docs are not modified, and are annotated only if they
            are not yet. A span is read as a Doc of its own, with its Doc's context.
        YIELDS (TextBatch): The features, in the order of `texts`.
        RAISES (TypeError): If an item is not a text.
        RAISES (ValueError): If a text is too long or lacks annotation that the encoder reads.
        """
        extractor = setup.get_string_extractor()
        for chunk, has_only_strings in iter_text_chunks(texts, setup.nlp.max_length):
            if extractor and has_only_strings:
                yield from _read_strings(extractor, cast("Sequence[str]", chunk), setup.nlp.vocab)
                continue
            docs = self._build_docs(setup, chunk)
            # An upstream component may return a Doc with another text.
            strings = [
                text if isinstance(text, str) and not setup.upstream_names else doc.text
                for text, doc in zip(chunk, docs)
            ]
            start = 0
            for batch in iter_doc_batches(docs):
                _, extraction = setup.spec.extract_features(batch, setup.nlp.vocab)
                end = start + len(batch)
                yield TextBatch(extraction.records, strings[start:end], extraction.get_names)
                start = end

    def _build_docs(self, setup: EncoderSetup, texts: Sequence[Text]) -> list[Doc]:
        """Return an annotated Doc for each text."""
        strings = [text for text in texts if not isinstance(text, Doc | Span)]
        items = [text for text in texts if isinstance(text, Doc | Span)]
        string_docs = iter(self._process_strings(setup, strings) if strings else ())
        item_docs = iter(_process_docs(setup, items))
        return [next(item_docs if isinstance(text, Doc | Span) else string_docs) for text in texts]

    def _process_strings(
        self, setup: EncoderSetup, texts: Sequence[str | TextWithContext]
    ) -> list[Doc]:
        strings = [text if isinstance(text, str) else text.text for text in texts]
        vocab = self._get_isolated_vocab(setup)
        docs = vocab.tokenize_texts(strings) if vocab else list(map(setup.nlp.make_doc, strings))
        for text, doc in zip(texts, docs):
            if isinstance(text, TextWithContext):
                set_context(doc, text.context)
        if not setup.upstream_names:
            return docs
        annotate = vocab.annotate_docs if vocab else apply_components
        return annotate(list(map(setup.nlp.get_pipe, setup.upstream_names)), docs)

    def _get_isolated_vocab(self, setup: EncoderSetup) -> IsolatedVocab | None:
        """Return the cached vocabulary, or a new one if it is full or the pipeline changed."""
        if not can_isolate_tokenizer(setup.nlp):
            return None
        with_lexeme_attrs = bool(setup.upstream_names) or any(
            family.uses_lexemes for family in setup.spec.families
        )
        state = [with_lexeme_attrs, *get_tokenizer_state(setup.nlp)]
        cached = self._cached_vocab
        if cached is None or cached[0] != state or cached[1].is_full:
            cached = (state, IsolatedVocab(setup.nlp, with_lexeme_attrs=with_lexeme_attrs))
            self._cached_vocab = cached
        return cached[1]


def _read_strings(
    extractor: TextExtractor, texts: Sequence[str], vocab: Vocab
) -> Iterator[TextBatch]:
    batch_size = max(1, _MAX_BATCH_LENGTH * len(texts) // max(1, sum(map(len, texts))))
    for batch in batched(texts, batch_size, strict=False):
        extraction = merge_features([extractor.extract_texts(batch, vocab)], len(batch))
        yield TextBatch(extraction.records, list(batch), extraction.get_names)


def _process_docs(setup: EncoderSetup, items: Sequence[Doc | Span]) -> list[Doc]:
    """Copy spans to Docs, and annotate copies of the Docs that upstream components have not."""
    docs = [copy_span_to_doc(item) if isinstance(item, Span) else item for item in items]
    if not setup.upstream_names:
        return docs
    # Some tokenizers set tags, so one present attribute does not show that the components ran.
    required_attrs = setup.spec.required_annotations
    rows = [
        row
        for row, (item, doc) in enumerate(zip(items, docs))
        if setup.encoder_name not in item.doc.user_data.get(RECORDS_KEY, ())
        and not (required_attrs and all(map(doc.has_annotation, required_attrs)))
    ]
    if rows:
        components = map(setup.nlp.get_pipe, setup.upstream_names)
        for row, doc in zip(rows, apply_components(components, [docs[row].copy() for row in rows])):
            docs[row] = doc
    return docs
