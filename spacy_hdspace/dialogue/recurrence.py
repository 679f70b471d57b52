"""The recurrence over utterances: `h = tanh(S s + W z)` and `p = softmax(O h)`.

`S s` is the projected sentence vector. The state z holds the previous h, the previous p and the
last h of the turn before the previous utterance's. Since p is the layer's own prediction, in
training too, no gold act is ever an input.

W and O are weighted sums of several matrices: one for "same speaker", one for "speaker changed"
and one per known speaker. `Turns.gates` holds the weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from thinc.api import Model

from ..layers.dense_layers import draw_weights, set_parameter

# The inputs of W besides the state: a constant, and whether the conversation starts.
_EXTRA_INPUT_COUNT = 2


class Turns(NamedTuple):
    """Who speaks. The leading dimensions are (step, sequence), or one row per utterance.

    gates (np.ndarray): The weight of each matrix, in an additional last dimension.
    is_start (np.ndarray): Whether the utterance is the first of its conversation.
    is_change (np.ndarray): Whether the previous utterance had another speaker.
    """

    gates: np.ndarray
    is_start: np.ndarray
    is_change: np.ndarray

    def take_rows(self, rows: np.ndarray) -> Turns:
        """Index every field with `rows`."""
        return Turns(self.gates[rows], self.is_start[rows], self.is_change[rows])


class RecurrenceInput(NamedTuple):
    """`sentences` has the shape (step, sequence, width), and `state` (sequence, state width)."""

    sentences: np.ndarray
    turns: Turns
    state: np.ndarray


class RecurrenceOutput(NamedTuple):
    """`logits` has the shape (step, sequence, act). `state` follows the last step."""

    logits: np.ndarray
    state: np.ndarray


def build_recurrence(
    *, width: int, act_count: int, gate_count: int, rng: np.random.Generator
) -> Model[RecurrenceInput, RecurrenceOutput]:
    """Build the layer. Its backprop maps the gradient of the logits to that of the sentences."""
    state_width = 2 * width + act_count
    input_width = state_width + _EXTRA_INPUT_COUNT
    layer: Model = Model(
        "dialogue_recurrence",
        _forward_recurrence,
        dims={"state": state_width},
        params={"W": None, "O": None},
    )
    set_parameter(
        layer, "W", draw_weights(rng, (gate_count * input_width, width), 0.3 / input_width**0.5)
    )
    set_parameter(layer, "O", draw_weights(rng, (gate_count * (width + 1), act_count), 0.05))
    return layer


def _apply_gates(gates: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Return one scaled copy of each input row per gate, side by side, as a matrix."""
    products = gates[..., :, None] * inputs[..., None, :]
    return products.reshape(-1, gates.shape[-1] * inputs.shape[-1])


def _backprop_gates(gates: np.ndarray, d_products: np.ndarray) -> np.ndarray:
    return (gates[:, None, :] @ d_products.reshape(*gates.shape, -1))[:, 0]


def _forward_recurrence(
    model: Model, X: RecurrenceInput, is_train: bool
) -> tuple[RecurrenceOutput, Callable]:
    recurrent_weights = np.asarray(model.get_param("W"))
    output_weights = np.asarray(model.get_param("O"))
    gates, is_start, is_change = X.turns
    step_count, sequence_count, width = X.sentences.shape
    state_width = X.state.shape[1]
    act_columns = slice(width, state_width - width)
    turn_columns = slice(state_width - width, state_width)
    dtype = X.sentences.dtype

    # Both arrays end in a column of ones, for the biases.
    inputs = np.ones((step_count, sequence_count, state_width + _EXTRA_INPUT_COUNT), dtype)
    inputs[..., state_width] = is_start
    hidden = np.ones((step_count, sequence_count, width + 1), dtype)
    logits = np.empty((step_count, sequence_count, output_weights.shape[1]), dtype)
    probabilities = np.empty_like(logits)
    state = X.state
    for step in range(step_count):
        state = state * ~is_start[step, :, None]
        inputs[step, :, :state_width] = state
        context = _apply_gates(gates[step], inputs[step]) @ recurrent_weights
        hidden[step, :, :width] = np.tanh(X.sentences[step] + context)
        logits[step] = _apply_gates(gates[step], hidden[step]) @ output_weights
        probabilities[step] = softmax(logits[step], axis=1)
        earlier_turn = np.where(is_change[step, :, None], state[:, :width], state[:, turn_columns])
        state = np.hstack([hidden[step, :, :width], probabilities[step], earlier_turn])

    def backprop(d_outputs: np.ndarray) -> np.ndarray:
        d_logits = d_outputs.copy()
        d_sentences = np.empty_like(X.sentences)
        d_state = np.zeros_like(state)
        for step in reversed(range(step_count)):
            weighted = d_state[:, act_columns] * probabilities[step]
            d_logits[step] += weighted - probabilities[step] * weighted.sum(axis=1, keepdims=True)
            d_hidden = _backprop_gates(gates[step], d_logits[step] @ output_weights.T)[:, :width]
            d_sentences[step] = (d_hidden + d_state[:, :width]) * (1 - hidden[step, :, :width] ** 2)
            d_earlier_turn = d_state[:, turn_columns]
            d_inputs = _backprop_gates(gates[step], d_sentences[step] @ recurrent_weights.T)
            d_state = d_inputs[:, :state_width]
            d_state[:, :width] += d_earlier_turn * is_change[step, :, None]
            d_state[:, turn_columns] += d_earlier_turn * ~is_change[step, :, None]
            d_state *= ~is_start[step, :, None]
        row_count = step_count * sequence_count
        model.inc_grad("W", _apply_gates(gates, inputs).T @ d_sentences.reshape(row_count, -1))
        model.inc_grad("O", _apply_gates(gates, hidden).T @ d_logits.reshape(row_count, -1))
        return d_sentences

    return RecurrenceOutput(logits, state), backprop
