"""The trained state of a tagger: the layers, and the acts, speakers and space that they assume."""

import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from thinc.api import Model

from ..layers.dense_layers import set_parameter
from ..serialization import Content, read_array
from ..vsa.space import Space
from .recurrence import RecurrenceInput, RecurrenceOutput, Turns, build_recurrence
from .sentence_model import Sentences, build_sentence_model

_HIDDEN_WIDTH = 96
# A speaker's matrices are corrections to the shared ones. A gate below 1 slows their learning.
_SPEAKER_GATE = 0.3
# The gates for "same speaker" and "speaker changed".
_SHARED_GATE_COUNT = 2


class Network:
    """The sentence model and the recurrence."""

    def __init__(
        self, space: Space, acts: Sequence[str], speakers: Sequence[str], rng: np.random.Generator
    ) -> None:
        self.space = space
        self.acts = tuple(acts)
        self.speakers = tuple(speakers)
        self._sentence_model = build_sentence_model(_HIDDEN_WIDTH, rng)
        self._recurrence = build_recurrence(
            width=_HIDDEN_WIDTH,
            act_count=len(acts),
            gate_count=_SHARED_GATE_COUNT + len(speakers),
            rng=rng,
        )

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`."""
        space = Space.from_json(content["space"])
        network = cls(space, content["acts"], content["speakers"], np.random.default_rng(0))
        for key, (layer, name) in network._get_parameter_keys().items():
            values = read_array(content["parameters"][key], "<f4")
            set_parameter(layer, name, values.reshape(layer.get_param(name).shape))
        return network

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {
            "space": self.space.json,
            "acts": list(self.acts),
            "speakers": list(self.speakers),
            "parameters": {
                key: np.asarray(layer.get_param(name), "<f4").tobytes()
                for key, (layer, name) in self._get_parameter_keys().items()
            },
        }

    @cached_property
    def checksum(self) -> int:
        """Identifies the weights that a state belongs to. Read it only after training."""
        return zlib.crc32(np.asarray(self._recurrence.get_param("W")).tobytes())

    def list_layers(self) -> list[Model]:
        """Return every layer once, in a fixed order."""
        return [*self._sentence_model.walk(), self._recurrence]

    def encode_turns(self, speakers: Sequence[str], previous: Sequence[str | None]) -> Turns:
        """Describe utterances by their speaker and the previous one, which is None at a start."""
        is_change = np.array([speaker != other for speaker, other in zip(speakers, previous)])
        speaker_gates = [
            [_SPEAKER_GATE * (speaker == known) for speaker in speakers] for known in self.speakers
        ]
        return Turns(
            gates=np.column_stack([~is_change, is_change, *speaker_gates]).astype(np.float32),
            is_start=np.array([speaker is None for speaker in previous]),
            is_change=is_change,
        )

    def run_sequences(
        self,
        sentences: Sentences,
        turns: Turns,
        rows: np.ndarray,
        *,
        state: np.ndarray | None = None,
        is_train: bool = False,
    ) -> tuple[RecurrenceOutput, Callable]:
        """Run both layers.

        sentences (Sentences): One row per utterance.
        turns (Turns): One row per utterance.
        rows (np.ndarray): The utterance indices to read, of shape (step, sequence).
        state (np.ndarray | None): The state before the first step; by default zeros.
        is_train (bool): Whether to apply dropout.
        RETURNS (tuple[RecurrenceOutput, Callable]): The output, and the backprop of its logits.
        """
        if state is None:
            state = np.zeros((rows.shape[1], self._recurrence.get_dim("state")), np.float32)
        vectors, backprop_vectors = self._sentence_model(
            sentences.take_rows(rows.ravel()), is_train
        )
        X = RecurrenceInput(vectors.reshape(*rows.shape, -1), turns.take_rows(rows), state)
        output, backprop_logits = self._recurrence(X, is_train)

        def backprop(d_logits: np.ndarray) -> None:
            backprop_vectors(backprop_logits(d_logits).reshape(vectors.shape))

        return output, backprop

    def _get_parameter_keys(self) -> dict[str, tuple[Model, str]]:
        layers = [layer for layer in self.list_layers() if layer.param_names]
        return {
            f"{index}.{name}": (layer, name)
            for index, layer in enumerate(layers)
            for name in layer.param_names
        }
