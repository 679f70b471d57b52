"""Copies a span to a Doc of its own, in time proportional to the span.

`Span.as_doc` reads the entities of the whole Doc, so a loop over its sentences is quadratic.
"""

import numpy as np
from spacy.attrs import IDS
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span

from ..features.doc_data.annotation import ANNOTATIONS
from ..features.doc_data.context import CONTEXT_KEY

_ATTR_NAMES = (*ANNOTATIONS, "NORM", "ENT_ID", "ENT_KB_ID")
_ATTR_IDS = [IDS[name] for name in _ATTR_NAMES]
_HEAD, _DEP, _SENT_START, _ENT_IOB = map(
    _ATTR_NAMES.index, ("HEAD", "DEP", "SENT_START", "ENT_IOB")
)
_IOB_INSIDE = 1
_IOB_BEGIN = 3
_UNSPECIFIED_DEPENDENCY = get_string_id("dep")


def copy_span_to_doc(span: Span) -> Doc:
    """Copy a span's tokens, their annotation and its Doc's context.

    span (Span): The span to copy.
    RETURNS (Doc): A new Doc whose text is `span.text`. Part of an entity becomes an entity.
    """
    spaces = [bool(token.whitespace_) and token.i < span.end - 1 for token in span]
    doc = Doc(span.vocab, words=[token.text for token in span], spaces=spaces)
    if len(span):
        array = span.to_array(_ATTR_IDS)  # type: ignore[attr-defined]
        array[0, _SENT_START] = 1
        if array[0, _ENT_IOB] == _IOB_INSIDE:
            array[0, _ENT_IOB] = _IOB_BEGIN
        _reattach_external_heads(span, array)
        doc.from_array(_ATTR_IDS, array)  # type: ignore[arg-type]
    doc.tensor = span.doc.tensor[span.start : span.end]
    if CONTEXT_KEY in span.doc.user_data:
        doc.user_data[CONTEXT_KEY] = span.doc.user_data[CONTEXT_KEY]
    return doc


def _reattach_external_heads(span: Span, array: np.ndarray) -> None:
    """Attach each token whose head is outside the span as `Span.as_doc` does.

    Its new head is its highest ancestor in the span, or else the first such token of its sentence.
    """
    head_offsets = array.view(np.int64)[:, _HEAD]
    head_indices = head_offsets + np.arange(len(span))
    root_by_sentence: dict[int, int] = {}
    for index in np.flatnonzero((head_indices < 0) | (head_indices >= len(span))).tolist():
        ancestors = [token.i - span.start for token in span[index].ancestors]
        internal = [ancestor for ancestor in ancestors if 0 <= ancestor < len(span)]
        head_index = internal[-1] if internal else root_by_sentence.setdefault(ancestors[-1], index)
        head_offsets[index] = head_index - index
        array[index, _DEP] = _UNSPECIFIED_DEPENDENCY
