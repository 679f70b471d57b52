"""What the components share: the binding to a pipeline, batching and serialization."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ..serialization import deserialize_content, read_content, serialize_content, write_content

# Maximum tokens per batch. At 700, a batch stays in the CPU cache from tokenization to doc.cats.
SMALL_BATCH_TOKEN_COUNT = 700
LARGE_BATCH_TOKEN_COUNT = 5000


def iter_doc_batches(
    docs: Iterable[Doc], max_doc_count: int = 1000, max_token_count: int = LARGE_BATCH_TOKEN_COUNT
) -> Iterator[list[Doc]]:
    """Group Docs into batches that share a vocabulary.

    docs (Iterable[Doc]): The Docs.
    max_doc_count (int): The maximum number of Docs in a batch.
    max_token_count (int): The number of tokens that ends a batch.
    YIELDS (list[Doc]): The batches, in order.
    RAISES (TypeError): If an item is not a Doc.
    """
    batch: list[Doc] = []
    token_count = 0
    for doc in docs:
        if not isinstance(doc, Doc):
            raise TypeError(f"Expected a Doc, got {doc!r:.60}. Pass nlp(text).")
        if batch and doc.vocab is not batch[0].vocab:
            yield batch
            batch = []
            token_count = 0
        batch.append(doc)
        token_count += len(doc)
        if token_count >= max_token_count or len(batch) >= max_doc_count:
            yield batch
            batch = []
            token_count = 0
    if batch:
        yield batch


class Component(Pipe):
    """A component that knows its pipeline, and refuses assignments that would have no effect."""

    # Public attributes that can be assigned, besides properties that have a setter.
    assignable_attributes: ClassVar[frozenset[str]] = frozenset({"name", "nlp", "error_handler"})

    def __init__(self, nlp: Language, name: str) -> None:
        self.name = name
        self._bind_pipeline(nlp)

    def __setattr__(self, attribute: str, value: object) -> None:
        if not attribute.startswith("_") and attribute not in self.assignable_attributes:
            member = getattr(type(self), attribute, None)
            if not callable(member) and not getattr(member, "fset", None):
                raise AttributeError(
                    f"{attribute!r} cannot be assigned on the component {self.name!r}. Pass a "
                    f"setting when the component is added, as config={{{attribute!r}: ...}}. "
                    "`reencode` moves a classifier's examples into a new classifier."
                )
        super().__setattr__(attribute, value)
        if attribute == "name":
            # `add_pipe(source=...)` reuses this object and calls no hook: it only assigns the
            # name. The receiving pipeline is therefore read from the calling frame.
            caller = sys._getframe(1)
            if caller.f_code is Language.create_pipe_from_source.__code__:
                self._bind_pipeline(caller.f_locals["self"])

    def _bind_pipeline(self, nlp: Language) -> None:
        """Make `nlp` the pipeline that this component reads texts with and exports."""
        self.nlp = nlp


class StatefulComponent[State](Component):
    """A component that annotates Docs in batches, and saves its state as one checksummed file."""

    # The file is `{file_kind}.bin`.
    file_kind: ClassVar[str]

    def __call__(self, doc: Doc) -> Doc:
        """Annotate one Doc.

        doc (Doc): The Doc, which is modified in place.
        RETURNS (Doc): The same Doc.
        """
        self._annotate_docs([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Annotate a stream of Docs. A batch that fails goes to spaCy's error handler.

        stream (Iterable[Doc]): The Docs, which are modified in place.
        batch_size (int): The maximum number of Docs in a batch.
        YIELDS (Doc): The same Docs, in order.
        """
        for docs in iter_doc_batches(stream, batch_size, self._get_batch_token_count()):
            try:
                self._annotate_docs(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)  # type: ignore[arg-type]
            else:
                yield from docs

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialize the component.

        exclude (Iterable[str]): "examples" omits a classifier's examples.
        RETURNS (bytes): The content of the component's file.
        """
        return serialize_content(self.file_kind, self._dump_state(exclude))

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load the component in place.

        data (bytes): The result of `to_bytes`.
        exclude (Iterable[str]): Unused; spaCy passes it.
        RETURNS (Self): The component.
        RAISES (ValueError): If the data is damaged, or was saved with another config.
        """
        source = f"The data for {self.name!r}"
        self._restore_state(deserialize_content(self.file_kind, data, self._parse_state, source))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save the component. Its file is replaced atomically.

        path (str | Path): The component's directory.
        exclude (Iterable[str]): "examples" omits a classifier's examples.
        """
        file_path = Path(path, f"{self.file_kind}.bin")
        write_content(file_path, self.file_kind, self._dump_state(exclude))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Load the component in place.

        path (str | Path): The component's directory.
        exclude (Iterable[str]): Unused; spaCy passes it.
        RETURNS (Self): The component.
        RAISES (ValueError): If the file is damaged, or was saved with another config.
        """
        file_path = Path(path, f"{self.file_kind}.bin")
        self._restore_state(read_content(file_path, self.file_kind, self._parse_state))
        return self

    def _get_batch_token_count(self) -> int:
        return SMALL_BATCH_TOKEN_COUNT

    def _annotate_docs(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError

    def _dump_state(self, exclude: Iterable[str]) -> dict[str, Any]:
        raise NotImplementedError

    def _parse_state(self, content: dict[str, Any]) -> State:
        """Build a state from `content` without modifying the component."""
        raise NotImplementedError

    def _restore_state(self, state: State) -> None:
        raise NotImplementedError
