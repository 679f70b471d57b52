"""The dialogue tagger as a user trains, calls and saves it."""

import pickle

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose

from spacy_hdspace.dialogue import DialogueTagger

# Model-written. The same text has different acts, by previous act, by turn and by speaker.
CONVERSATIONS = [
    [("agent", "Is it on?", "question"), ("customer", "Yes.", "answer")],
    [("agent", "It is late.", "statement"), ("customer", "Yes.", "agreement")],
    [("agent", "It is late.", "statement"), ("agent", "Yes.", "filler")],
    [("agent", "Sorry.", "apology")],
    [("customer", "Sorry.", "repeat_request")],
    [("agent", "开着吗？", "question"), ("customer", "对", "answer")],
    [("agent", "很晚了。", "statement"), ("customer", "对", "agreement")],
]
UTTERANCES = [("agent", "Is it on?"), ("customer", ""), ("guest", "Yes"), ("agent", "<p>É &amp; ?")]


def create_tagger(**encoder_config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("hdspace", config=encoder_config)
    return DialogueTagger(nlp)


def get_probabilities(results):
    return np.array([list(result.probabilities.values()) for result in results])


@pytest.fixture(scope="module")
def tagger():
    tagger = create_tagger()
    tagger.train(CONVERSATIONS)
    return tagger


@pytest.mark.parametrize("conversation", CONVERSATIONS)
def test_act_depends_on_history_and_speaker(tagger, conversation):
    results = tagger.tag_conversation(utterance[:2] for utterance in conversation)
    assert [result.act for result in results] == [utterance[2] for utterance in conversation]


def test_interleaved_online_tagging_equals_tagging_whole_conversations(tagger):
    conversations = [UTTERANCES, UTTERANCES[::-1]]
    histories = [[], []]
    for utterances in zip(*conversations):
        for history, utterance in zip(histories, utterances):
            history.append(tagger.tag_utterance(*utterance, history[-1].state if history else None))
    for history, conversation in zip(histories, conversations):
        expected = get_probabilities(tagger.tag_conversation(conversation))
        assert_allclose(get_probabilities(history), expected, atol=1e-6)
        assert_allclose(expected.sum(axis=1), 1, atol=1e-5)


def test_empty_conversation_has_no_results(tagger):
    assert tagger.tag_conversation([]) == []


def test_saved_and_pickled_taggers_continue_conversation(tagger, tmp_path):
    first, *expected = tagger.tag_conversation(UTTERANCES)
    tagger.to_disk(tmp_path / "tagger.bin")
    loaded = create_tagger().from_disk(tmp_path / "tagger.bin")
    for restored in (loaded, pickle.loads(pickle.dumps(tagger))):
        assert restored.tag_conversation(UTTERANCES[1:], first.state) == expected


def test_seed_determines_weights():
    def train_weights(seed):
        tagger = create_tagger()
        tagger.train(CONVERSATIONS, epoch_count=2, seed=seed)
        return tagger.to_bytes()

    assert train_weights(0) == train_weights(0) != train_weights(1)


def test_state_of_other_weights_is_refused(tagger):
    other = create_tagger()
    other.train([[("A", "", "silence")]], epoch_count=1)
    with pytest.raises(ValueError, match="other weights"):
        tagger.tag_utterance("A", "Yes.", other.tag_utterance("A", "Hi").state)


def test_other_encoder_is_refused(tagger):
    with pytest.raises(ValueError, match="other settings.*seed"):
        create_tagger(seed=1).from_bytes(tagger.to_bytes())


def test_untrained_tagger_raises():
    with pytest.raises(ValueError, match="not trained"):
        create_tagger().tag_utterance("A", "Yes.")


@pytest.mark.parametrize(
    ("conversations", "error", "message"),
    [
        ([[]], ValueError, "at least one utterance"),
        (CONVERSATIONS[0], TypeError, r"conversations\[0\]\[0\] must be \(speaker, text, act\)"),
        ([[], [("A", None, "answer")]], TypeError, r"conversations\[1\]: The text in row 0"),
        ([[("A", "Yes.", None)]], ValueError, r"act of conversations\[0\]\[0\]"),
    ],
)
def test_invalid_conversations_leave_weights_unchanged(tagger, conversations, error, message):
    expected = tagger.tag_utterance("agent", "Yes.")
    with pytest.raises(error, match=message):
        tagger.train(conversations)
    assert tagger.tag_utterance("agent", "Yes.") == expected
