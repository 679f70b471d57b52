"""The dialogue act tagger's public interface."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, override

import numpy as np
from scipy.special import softmax
from spacy.language import Language

from ..analysis.encoders import get_encoder
from ..layers.persistence import PersistentModel
from ..pipeline.encoder import Encoder
from ..pipeline.texts import Text, check_iterable
from ..serialization import Content
from ..validation import check_int
from .inputs import Utterances
from .network import Network
from .sentence_model import encode_sentences
from .training import train_network

# The cost of each step grows with the number of speakers that have weights of their own.
_MAX_SPEAKER_COUNT = 4


class ConversationState(NamedTuple):
    """What a tagger retains of a conversation. It has a fixed size, and holds no text.

    speaker (str): The speaker of the latest utterance.
    vector (bytes): The recurrent state.
    checksum (int): Identifies the weights that computed `vector`.
    """

    speaker: str
    vector: bytes
    checksum: int


class TaggedUtterance(NamedTuple):
    """The result for one utterance.

    act (str): The most probable act.
    probabilities (dict[str, float]): The probability of each act.
    state (ConversationState): The state to pass with the conversation's next utterance.
    """

    act: str
    probabilities: dict[str, float]
    state: ConversationState


class DialogueTagger(PersistentModel[Network]):
    """Tags each utterance from its text, its speaker and the earlier utterances.

    Tagging modifies nothing, so one tagger serves any number of conversations and threads.
    """

    _file_kind = "dialogue_tagger"

    def __init__(self, nlp: Language, *, encoder: str = "hdspace") -> None:
        """Create an untrained tagger.

        nlp (Language): The pipeline that encodes utterances.
        encoder (str): The name of its `hdspace` component.
        RAISES (ValueError): If the pipeline has no such encoder.
        """
        get_encoder(nlp, encoder)
        self._nlp = nlp
        self._encoder_name = encoder

    @property
    def acts(self) -> tuple[str, ...]:
        """The acts of the training conversations, sorted; empty before training."""
        return self._state.acts if self._state else ()

    def train(
        self,
        conversations: Iterable[Iterable[Sequence]],
        *,
        epoch_count: int | None = None,
        seed: int = 0,
    ) -> list[float]:
        """Train from scratch, replacing any earlier weights.

        conversations (Iterable[Iterable[Sequence]]): Lists of (speaker, text, act), in order.
        epoch_count (int | None): The number of passes. By default 4, or more for a small corpus.
        seed (int): The seed of the initial weights, the batch order and dropout.
        RETURNS (list[float]): The mean cross-entropy of each epoch.
        RAISES (TypeError): If an utterance is not a (speaker, text, act) tuple.
        RAISES (ValueError): If there is no utterance, or a value is invalid.
        """
        if epoch_count is not None:
            check_int("epoch_count", epoch_count, 1)
        check_int("seed", seed, 0)
        check_iterable("conversations", conversations)
        utterances = Utterances(self._nlp.max_length, has_acts=True)
        for index, conversation in enumerate(conversations):
            utterances.add_conversation(f"conversations[{index}]", conversation)
        if not utterances.texts:
            raise ValueError("conversations must contain at least one utterance, got none.")
        acts = sorted(set(utterances.acts))
        act_ids = {act: index for index, act in enumerate(acts)}
        speakers = [
            name for name, _ in Counter(utterances.speakers).most_common(_MAX_SPEAKER_COUNT)
        ]
        encoder = get_encoder(self._nlp, self._encoder_name)
        rng = np.random.default_rng(seed)
        network = Network(encoder.space, acts, speakers, rng)
        losses = train_network(
            network,
            encode_sentences(encoder, utterances.texts),
            network.encode_turns(utterances.speakers, utterances.previous_speakers),
            np.array([act_ids[act] for act in utterances.acts]),
            epoch_count=epoch_count,
            rng=rng,
        )
        self._state = network
        return losses

    def tag_utterance(
        self, speaker: str | int, text: Text, state: ConversationState | None = None
    ) -> TaggedUtterance:
        """Tag the next utterance of a conversation. Raises as `tag_conversation` does.

        speaker (str | int): The speaker, who need not have occurred in training.
        text (Text): A string, Doc or span.
        state (ConversationState | None): The previous result's `state`, or None at the start.
        RETURNS (TaggedUtterance): The act, its probabilities and the next state.
        """
        return self.tag_conversation([(speaker, text)], state)[0]

    def tag_conversation(
        self, utterances: Iterable[Sequence], state: ConversationState | None = None
    ) -> list[TaggedUtterance]:
        """Tag consecutive utterances, with the results of calling `tag_utterance` on each.

        utterances (Iterable[Sequence]): (speaker, text) pairs, in order.
        state (ConversationState | None): The state before the first of them, if any.
        RETURNS (list[TaggedUtterance]): One result per utterance.
        RAISES (TypeError): If an utterance is not a (speaker, text) pair.
        RAISES (ValueError): If the tagger is not trained, or `state` is from other weights.
        """
        network = self._get_state()
        vector = None if state is None else _read_state_vector(state, network)
        parsed = Utterances(self._nlp.max_length, has_acts=False)
        parsed.add_conversation("utterances", utterances, state.speaker if state else None)
        if not parsed.texts:
            return []
        sentences = encode_sentences(self._require_encoder(network), parsed.texts)
        turns = network.encode_turns(parsed.speakers, parsed.previous_speakers)
        results = []
        for row, speaker in enumerate(parsed.speakers):
            (logits, vector), _ = network.run_sequences(
                sentences, turns, np.array([[row]]), state=vector
            )
            results.append(
                TaggedUtterance(
                    act=network.acts[logits.argmax()],
                    probabilities=dict(zip(network.acts, softmax(logits.ravel()).tolist())),
                    state=ConversationState(speaker, vector.tobytes(), network.checksum),
                )
            )
        return results

    def _require_encoder(self, network: Network) -> Encoder:
        encoder = get_encoder(self._nlp, self._encoder_name)
        if encoder.space != network.space:
            raise ValueError(
                f"The encoder {self._encoder_name!r} has other settings than the tagger was "
                f"trained with ({network.space.describe_differences(encoder.space)}). Use the "
                "pipeline that it was trained with."
            )
        return encoder

    @override
    def _dump_state(self, state: Network) -> Content:
        return state.to_dict()

    @override
    def _parse_state(self, content: Content) -> Network:
        return Network.from_dict(content)

    @override
    def _restore_state(self, state: Network) -> None:
        self._require_encoder(state)
        self._state = state


def _read_state_vector(state: ConversationState, network: Network) -> np.ndarray:
    if not isinstance(state, ConversationState):
        raise TypeError(f"state must be the `state` of an earlier result, got {state!r:.60}.")
    if state.checksum != network.checksum:
        raise ValueError(
            "state was computed by a tagger with other weights. Tag the conversation again from "
            "its start."
        )
    return np.frombuffer(state.vector, np.float32)[None]
