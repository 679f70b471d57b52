"""Keeps examples current while spaCy trains the components that annotate them.

The classifier learns when it is initialized, and a parser that is not frozen is untrained then.
"""

import zlib
from collections.abc import Iterable

from spacy.tokens import Doc
from thinc.api import Model as ThincModel
from thinc.api import to_numpy

from ...features.doc_data.context import CONTEXT_KEY
from ...prototypes.model import Model
from ...prototypes.training_data import TrainingContext
from ...prototypes.updates import add_examples
from ..encoder import Encoder
from ..texts import Text
from .example_builder import ExampleBuilder


class UpstreamMonitor:
    """Retains training texts in memory, and detects changes to the upstream weights."""

    def __init__(self) -> None:
        # Set by each training step, so that the weights are compared only during training.
        self.has_pending_check = False
        self._texts: dict[str, Doc] = {}
        self._weights_checksum: int | None = None

    def __reduce__(self) -> tuple:
        # Training texts are never serialized.
        return type(self), ()

    def retain_texts(self, encoder: Encoder, ids: Iterable[str], texts: Iterable[Text]) -> None:
        """Retain the Docs that were just learned, if a trainable component annotates them."""
        if not _find_upstream_models(encoder):
            return
        if self._weights_checksum is None:
            self._weights_checksum = _compute_weights_checksum(encoder)
        self._texts.update((id_, doc) for id_, doc in zip(ids, texts) if isinstance(doc, Doc))

    def refresh_model(self, model: Model, encoder: Encoder, context: TrainingContext) -> Model:
        """Return `model`, retrained on new annotation if the upstream weights have changed."""
        if not self._texts:
            return model
        checksum = _compute_weights_checksum(encoder)
        examples = model.require_examples()
        ids = [id_ for id_ in examples.ids if id_ in self._texts]
        if ids and checksum != self._weights_checksum:
            reencoded = ExampleBuilder(encoder, include_frozen=True).reencode_examples(
                examples.take_rows(examples.find_rows(ids)),
                {id_: _tokenize_again(encoder, self._texts[id_]) for id_ in ids},
            )
            model = add_examples(model, reencoded, context)
        self._weights_checksum = checksum
        return model


def _find_upstream_models(encoder: Encoder) -> list[ThincModel]:
    if set(encoder.spec.attrs) <= {"ORTH", "SPACY"}:
        return []
    components = map(encoder.nlp.get_pipe, encoder.get_upstream_names(include_frozen=True))
    models = (getattr(component, "model", None) for component in components)
    return [model for model in models if isinstance(model, ThincModel)]


def _compute_weights_checksum(encoder: Encoder) -> int:
    checksum = 0
    for model in _find_upstream_models(encoder):
        for layer in model.walk():
            for name in filter(layer.has_param, layer.param_names):
                checksum = zlib.crc32(to_numpy(layer.get_param(name)).tobytes(), checksum)
    return checksum


def _tokenize_again(encoder: Encoder, doc: Doc) -> Doc:
    """Return a Doc with the same text and context, but without the outdated annotation."""
    new_doc = encoder.nlp.make_doc(doc.text)
    if CONTEXT_KEY in doc.user_data:
        new_doc.user_data[CONTEXT_KEY] = doc.user_data[CONTEXT_KEY]
    return new_doc
