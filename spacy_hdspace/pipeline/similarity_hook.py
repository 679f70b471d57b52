"""The `hdspace_similarity` component: `Doc.similarity` and `Span.similarity` by hypervectors."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, override

from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from ..features.doc_data.records import get_doc_record
from ..features.doc_data.similarity import compute_similarity
from .component import Component

# Holds the encoder's name, or "" for the first. Unlike a hook, it survives serialization.
SIMILARITY_KEY = "hdspace.similarity"


class SimilarityHook(Component):
    """The `hdspace_similarity` component. It installs spaCy's similarity hooks on each Doc."""

    assignable_attributes = Component.assignable_attributes | {"encoder"}

    def __init__(self, nlp: Language, name: str, encoder: str | None) -> None:
        super().__init__(nlp, name)
        self.encoder = encoder

    def __call__(self, doc: Doc) -> Doc:
        """Install the hooks on one Doc.

        doc (Doc): An encoded Doc.
        RETURNS (Doc): The same Doc.
        RAISES (ValueError): If the Doc's record is missing or stale.
        """
        get_doc_record(doc, self.encoder)
        doc.user_data[SIMILARITY_KEY] = self.encoder or ""
        return _install_hooks(doc)

    def pipe(
        self, stream: Iterable[Doc], *, batch_size: int = 0, in_worker: bool = False
    ) -> Iterator[Doc]:
        """Install the hooks on a stream of Docs. A Doc that fails goes to the error handler.

        stream (Iterable[Doc]): Encoded Docs.
        batch_size (int): Unused; spaCy passes it.
        in_worker (bool): Silence spaCy's warning that hooks are lost, since they are restored.
        RETURNS (Iterator[Doc]): The same Docs, in order.
        """
        if in_worker:
            warnings.filterwarnings("ignore", r"\[W109\]")
        return super().pipe(stream)

    @override
    def _bind_pipeline(self, nlp: Language) -> None:
        super()._bind_pipeline(nlp)
        # Workers return Docs as bytes, without hooks, and spaCy runs nothing afterwards. This one
        # pipeline's `pipe` is therefore wrapped, until the component is removed from it.
        vars(nlp)["pipe"] = partial(_pipe_with_hooks, nlp)
        vars(nlp)["remove_pipe"] = partial(_remove_pipe_and_wrappers, nlp)


def _find_hook_names(nlp: Language) -> list[str]:
    return [name for name, component in nlp.components if isinstance(component, SimilarityHook)]


def _pipe_with_hooks(nlp: Language, texts: Iterable, **options: Any) -> Iterator:
    """`nlp.pipe`, reinstalling the hooks on Docs that come from worker processes."""
    # With tuples, spaCy calls `pipe` again for the bare Docs.
    if options.get("n_process", 1) == 1 or options.get("as_tuples"):
        return type(nlp).pipe(nlp, texts, **options)
    hook_options = {name: {"in_worker": True} for name in _find_hook_names(nlp)}
    options["component_cfg"] = hook_options | (options.get("component_cfg") or {})
    return map(_install_hooks, type(nlp).pipe(nlp, texts, **options))


def _remove_pipe_and_wrappers(nlp: Language, name: str) -> tuple:
    """`nlp.remove_pipe`, which also removes both wrappers with the last similarity component."""
    removed = type(nlp).remove_pipe(nlp, name)
    if not _find_hook_names(nlp):
        vars(nlp).pop("pipe", None)
        vars(nlp).pop("remove_pipe", None)
    return removed


def _install_hooks(doc: Doc) -> Doc:
    if SIMILARITY_KEY in doc.user_data:
        hook = partial(_compute_item_similarity, doc.user_data[SIMILARITY_KEY] or None)
        doc.user_hooks["similarity"] = hook
        doc.user_span_hooks["similarity"] = hook
    return doc


def _compute_item_similarity(
    encoder_name: str | None, item: Doc | Span, other: Doc | Span | Token
) -> float:
    if isinstance(other, Token):
        other = other.doc[other.i : other.i + 1]
    return compute_similarity(item, other, encoder_name)
