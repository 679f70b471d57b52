"""Holds a classifier's current model, and serializes the changes to it."""

import threading
from collections.abc import Iterable

from ...prototypes.model import Model
from ..texts import Text
from .inference import Predictor
from .inputs import get_string


class ModelStore:
    """A model is immutable, so readers take no lock and a failed change has no effect."""

    def __init__(self, model: Model | None = None) -> None:
        self._model = model
        # The last snapshot of the model, which holds its word cache.
        self.predictor: Predictor | None = None
        # The texts of the examples that this process has learned, by id, for a teacher to embed.
        # They are neither saved nor pickled.
        self.example_texts: dict[str, str] = {}
        # Writers hold it from reading `model` until they assign the new one.
        self.write_lock = threading.RLock()

    @property
    def model(self) -> Model | None:
        """The current model."""
        return self._model

    @model.setter
    def model(self, model: Model | None) -> None:
        self._model = model
        self.predictor = None

    def retain_texts(self, ids: Iterable[str], texts: Iterable[Text]) -> None:
        """Record the texts of examples that were just learned."""
        self.example_texts.update(zip(ids, map(get_string, texts)))

    def release_texts(self) -> None:
        """Discard the texts of examples that the model no longer has."""
        ids = self.model.require_examples().id_to_row if self.model else {}
        for id_ in self.example_texts.keys() - ids.keys():
            del self.example_texts[id_]

    def __reduce__(self) -> tuple:
        # A lock cannot be pickled; the copy gets a new one.
        return type(self), (self.model,)
