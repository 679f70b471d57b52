"""Saving and loading of the neural models that are not pipeline components."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Self

from spacy.language import Language

from ..serialization import (
    Content,
    deserialize_content,
    read_content,
    serialize_content,
    write_content,
)


class PersistentModel[State](ABC):
    """A model whose trained state is one immutable object, replaced only on success."""

    _file_kind: ClassVar[str]
    _state: State | None = None

    def to_bytes(self) -> bytes:
        """Serialize the settings, vocabulary and weights. Pipelines are not included.

        RETURNS (bytes): The content of the file that `to_disk` writes.
        RAISES (ValueError): If the model is not trained.
        """
        return serialize_content(self._file_kind, self._dump_state(self._get_state()))

    def to_disk(self, path: str | Path) -> None:
        """Write the settings, vocabulary and weights to one file, which is replaced atomically.

        path (str | Path): The file's path.
        RAISES (ValueError): If the model is not trained.
        """
        write_content(Path(path), self._file_kind, self._dump_state(self._get_state()))

    def from_bytes(self, data: bytes) -> Self:
        """Replace the settings, vocabulary and weights.

        data (bytes): The result of `to_bytes`.
        RETURNS (Self): This model.
        RAISES (ValueError): If the data is damaged, or does not match this model's pipelines.
        """
        self._restore_state(
            deserialize_content(self._file_kind, data, self._parse_state, "The data")
        )
        return self

    def from_disk(self, path: str | Path) -> Self:
        """Replace the settings, vocabulary and weights.

        path (str | Path): A file that `to_disk` wrote.
        RETURNS (Self): This model.
        RAISES (ValueError): If the file is damaged, or does not match this model's pipelines.
        """
        self._restore_state(read_content(Path(path), self._file_kind, self._parse_state))
        return self

    def __getstate__(self) -> tuple[dict[str, object], bytes | None]:
        """Copies and worker processes receive the saved form, because layers hold closures."""
        return vars(self) | {"_state": None}, None if self._state is None else self.to_bytes()

    def __setstate__(self, state: tuple[dict[str, object], bytes | None]) -> None:
        attributes, data = state
        vars(self).update(attributes)
        if data:
            self.from_bytes(data)

    def _get_state(self) -> State:
        if self._state is None:
            raise ValueError(
                f"This {type(self).__name__} is not trained. Call train() or from_disk() first."
            )
        return self._state

    @abstractmethod
    def _dump_state(self, state: State) -> Content:
        """Get the stored form of `state`."""

    @abstractmethod
    def _parse_state(self, content: Content) -> State:
        """Build a state from its stored form."""

    @abstractmethod
    def _restore_state(self, state: State) -> None:
        """Adopt a loaded state. Raises ValueError if it does not match the pipelines."""


def check_language(name: str, nlp: Language, expected_lang: str) -> None:
    """Raise ValueError unless the pipeline `name` has the language that a model was trained in."""
    if nlp.lang != expected_lang:
        raise ValueError(
            f"{name} has the language {nlp.lang!r}, but the model was trained with "
            f"{expected_lang!r}. Use a pipeline with the same tokenizer as in training."
        )
