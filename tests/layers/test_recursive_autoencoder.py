"""The tree encoder against a direct implementation and finite differences, and its trees."""

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Adam, Ragged, fix_random_seed

from spacy_hdspace.layers.recursive_autoencoder import TreeNode, predict_trees
from spacy_hdspace.layers.tree_encoder import build_tree_encoder
from tests.layers.gradients import estimate_gradient

WIDTH = 3
TEXTS = ["a very good film", "not a good film at all"]


def create_encoder(reconstruction_weight=0.3):
    """Set random parameters in double precision, which finite differences need."""
    rng = np.random.default_rng(0)
    layer = build_tree_encoder(WIDTH, reconstruction_weight).initialize()
    for name in layer.param_names:
        layer.set_param(name, rng.normal(size=layer.get_param(name).shape))
    return layer


def create_sentences(lengths):
    data = np.random.default_rng(1).normal(size=(sum(lengths), WIDTH))
    return Ragged(data, np.array(lengths, "int32"))


def encode_directly(layer, X):
    """Score every adjacent pair again in each step. Returns the nodes and their total error."""

    def normalize(vector):
        return vector / np.sqrt(vector @ vector + 1e-8)

    def merge(left, right):
        children = np.append(left[0], right[0])
        parent = normalize(np.tanh(children @ layer.get_param("W") + layer.get_param("b")))
        decoded = parent @ layer.get_param("W_decoder") + layer.get_param("b_decoder")
        weights = np.repeat([left[1], right[1]], WIDTH) / (left[1] + right[1])
        return weights @ (decoded - children) ** 2, (parent, left[1] + right[1])

    vectors = []
    total_error = 0
    for sentence in np.split(X.data, X.lengths.cumsum()[:-1]):
        nodes = [(normalize(leaf), 1) for leaf in sentence]
        vectors += [vector for vector, _ in nodes]
        while len(nodes) > 1:
            candidates = list(map(merge, nodes, nodes[1:]))
            index = np.argmin([round(error, 5) for error, _ in candidates])
            error, parent = candidates[index]
            nodes[index : index + 2] = [parent]
            vectors.append(parent[0])
            total_error += error
    return np.reshape(vectors, (-1, WIDTH)), total_error


def train_pipeline(step_count=20, **settings):
    fix_random_seed(0)
    nlp = spacy.blank("xx")
    model = {"@architectures": "spacy_hdspace.RecursiveAutoencoder.v1", **settings}
    nlp.add_pipe("textcat", config={"model": model})
    examples = [
        Example.from_dict(nlp.make_doc(text), {"cats": {"yes": 1.0 - index, "no": 1.0 * index}})
        for index, text in enumerate(TEXTS)
    ]
    optimizer = nlp.initialize(lambda: examples, sgd=Adam(0.005))
    for _ in range(step_count):
        nlp.update(examples, sgd=optimizer)
    return nlp


def read_trees(nlp, texts):
    return predict_trees(nlp.get_pipe("textcat"), nlp.pipe(texts))


def list_nodes(node):
    return [node, *[*list_nodes(child) for child in node.children]]


@pytest.fixture(scope="module")
def nlp():
    return train_pipeline()


@given(st.lists(st.integers(0, 12), min_size=1, max_size=5))
def test_nodes_equal_direct_greedy_search(lengths):
    layer = create_encoder()
    X = create_sentences(lengths)
    Y = layer.predict(X)
    assert Y.lengths.tolist() == [max(2 * length - 1, 0) for length in lengths]
    assert_allclose(Y.data.ravel(), encode_directly(layer, X)[0].ravel(), atol=1e-9)


@pytest.mark.parametrize("reconstruction_weight", [0, 0.3])
@pytest.mark.parametrize("lengths", [[4, 0, 1, 6, 2], [1, 0]])
def test_gradient_of_joint_loss_matches_finite_differences(lengths, reconstruction_weight):
    def compute_loss():
        nodes, error = encode_directly(layer, X)
        return (nodes * direction).sum() + reconstruction_weight * error

    layer = create_encoder(reconstruction_weight)
    X = create_sentences(lengths)
    Y, backprop = layer.begin_update(X)
    direction = np.random.default_rng(2).normal(size=Y.data.shape)
    dX = backprop(Ragged(direction, Y.lengths))
    assert_allclose(dX.data, estimate_gradient(compute_loss, X.data), atol=1e-6)
    for name in layer.param_names:
        expected = estimate_gradient(compute_loss, layer.get_param(name))
        assert_allclose(layer.get_grad(name), expected, atol=1e-6)


def test_textcat_training_reduces_reconstruction_error(nlp):
    def sum_errors(pipeline):
        return sum(node.error for root in read_trees(pipeline, TEXTS) for node in list_nodes(root))

    assert sum_errors(nlp) < 0.5 * sum_errors(train_pipeline(step_count=0))
    assert sum_errors(nlp) < 0.5 * sum_errors(train_pipeline(reconstruction_weight=0.0))


def test_tree_is_binary_and_covers_doc(nlp):
    empty, single, root = read_trees(nlp, ["", "film", TEXTS[1]])
    assert empty is None
    assert (str(single), single.children, single.error) == ("film", (), 0)
    assert root.span.text == TEXTS[1]
    parents = [node for node in list_nodes(root) if node.children]
    assert len(parents) == 5
    for node in parents:
        left, right = node.children
        assert [*left.span, *right.span] == list(node.span)
        assert str(node) == f"({left} {right})"
        assert np.linalg.norm(node.vector) == pytest.approx(1, abs=1e-4)


def test_tree_is_independent_of_batch(nlp):
    texts = ["", "film " * 7, "a good " * 6, *TEXTS, "good"]
    expected = [str(*read_trees(nlp, [text])) for text in texts]
    assert list(map(str, read_trees(nlp, texts * 30))) == expected * 30


def test_tree_deeper_than_recursion_limit_is_formatted(nlp):
    leaf = TreeNode(Doc(nlp.vocab, words=["a"])[:], np.zeros(4), 0.0, ())
    root = leaf
    for _ in range(5000):
        root = TreeNode(leaf.span, leaf.vector, 0.0, (root, leaf))
    assert str(root) == "(" * 5000 + "a" + " a)" * 5000


def test_invalid_arguments_of_predict_trees_are_refused(nlp):
    with pytest.raises(TypeError, match="list of Docs"):
        predict_trees(nlp.get_pipe("textcat"), TEXTS)
    other = spacy.blank("xx")
    with pytest.raises(ValueError, match="must be a component with the architecture"):
        predict_trees(other.add_pipe("textcat"), [])
    config = {"model": {"@architectures": "spacy_hdspace.RecursiveAutoencoder.v1"}}
    with pytest.raises(ValueError, match="not trained"):
        predict_trees(other.add_pipe("textcat", "tree", config=config), [])
