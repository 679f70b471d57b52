"""The gradients of the dialogue model's layers, against finite differences."""

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose

from spacy_hdspace.dialogue.recurrence import RecurrenceInput, Turns, build_recurrence
from spacy_hdspace.dialogue.sentence_model import build_sentence_model, encode_sentences
from spacy_hdspace.layers.sparse_embedding import EMBEDDING_NAME, pop_gradient
from tests.layers.test_layers import estimate_gradient


def test_recurrence_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    layer = build_recurrence(width=3, act_count=4, gate_count=2, rng=rng)
    for name in layer.param_names:
        layer.set_param(name, 0.5 * rng.normal(size=layer.get_param(name).shape))
    turns = Turns(
        gates=rng.random((6, 2, 2)),
        is_start=np.array([[1, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 0]], bool).T,
        is_change=np.array([[1, 0, 1, 1, 1, 0], [0, 1, 0, 0, 1, 1]], bool).T,
    )
    state = rng.normal(size=(2, layer.get_dim("state")))
    X = RecurrenceInput(rng.normal(size=(6, 2, 3)), turns, state)
    direction = rng.normal(size=(6, 2, 4))

    def compute_loss():
        return (layer.predict(X).logits * direction).sum()

    d_sentences = layer.begin_update(X)[1](direction)
    assert_allclose(d_sentences, estimate_gradient(compute_loss, X.sentences), atol=1e-6)
    for name in layer.param_names:
        expected = estimate_gradient(compute_loss, layer.get_param(name))
        assert_allclose(layer.get_grad(name), expected, atol=1e-6)


def test_sentence_model_gradients_match_directional_derivatives():
    rng = np.random.default_rng(0)
    encoder = spacy.blank("en").add_pipe("hdspace")
    X = encode_sentences(encoder, ["Do you like it?", "", "Yes"])
    model = build_sentence_model(5, rng)
    direction = rng.standard_normal((3, 5), np.float32)
    model.begin_update(X)[1](direction)
    parameters = [(layer, name) for layer in model.walk() for name in layer.param_names]
    assert len(parameters) == 6
    for layer, name in parameters:
        if layer.name == EMBEDDING_NAME:
            inputs, d_outputs = pop_gradient(layer)
            gradient = inputs.T @ d_outputs
        else:
            gradient = layer.get_grad(name)
        # Thinc pools in float32, which is too coarse for one coordinate at a time.
        step = 1e-3 * gradient / np.linalg.norm(gradient)
        value = layer.get_param(name)
        losses = []
        for shifted in (value + step, value - step, value):
            layer.set_param(name, shifted)
            losses.append((model.predict(X) * direction).sum())
        assert (losses[0] - losses[1]) / 2 == pytest.approx((gradient * step).sum(), rel=0.05)
