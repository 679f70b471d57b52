"""The sentence models inside spaCy's textcat."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.vectors import Vectors
from thinc.api import Adam, Model, Ragged, fix_random_seed

from spacy_hdspace.layers.token_embedding import build_token_embedding

CONFIGS = Path(__file__).parents[2] / "configs" / "neural"
# The discriminative words share a shape, so only their identities or vectors can separate them.
ROWS = [("a good film", "yes"), ("good", "yes"), ("a dull film", "no"), ("dull", "no"), ("", "no")]
VECTORS = {"good": [3, 0], "fine": [3, 0], "dull": [0, 3], "poor": [0, 3]}
HASHED = {
    "@architectures": "spacy.MultiHashEmbed.v2",
    "width": 8,
    "attrs": ["NORM"],
    "rows": [100],
    "include_static_vectors": False,
}
ARCHITECTURES = ["NBoW", "MaxTDNN", "DCNN", "RecursiveAutoencoder"]
parametrize_models = pytest.mark.parametrize("name", ARCHITECTURES)


def build_blank_pipeline(vectors=False):
    # The multilingual tokenizer is much quicker to build than the English one.
    nlp = spacy.blank("xx")
    if vectors:
        table = np.array(list(VECTORS.values()), dtype="float32")
        nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=list(VECTORS))
    return nlp


def create_examples(nlp, rows):
    labels = sorted({label for _, label in rows})
    cats = [{label: float(label == gold) for label in labels} for _, gold in rows]
    return [Example.from_dict(nlp.make_doc(t), {"cats": c}) for (t, _), c in zip(rows, cats)]


def build_trained_textcat(name, data=ROWS, nlp=None, **settings):
    nlp = nlp or build_blank_pipeline()
    model = {"@architectures": f"spacy_hdspace.{name}.v1", **settings}
    nlp.add_pipe("textcat", config={"model": model})
    return train_pipeline(nlp, create_examples(nlp, data))


def train_pipeline(nlp, batch):
    fix_random_seed(0)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.005))
    for _ in range(50):
        nlp.update(batch, sgd=optimizer, drop=0.1)
    return nlp


def predict_scores(nlp, texts):
    return np.array([list(doc.cats.values()) for doc in nlp.pipe(texts)])


def assert_separates_labels(nlp, good="good", dull="dull"):
    assert nlp(good).cats["yes"] > 0.8
    assert nlp(dull).cats["no"] > 0.8


@pytest.fixture(scope="module", params=ARCHITECTURES)
def nlp(request):
    return build_trained_textcat(request.param)


def test_learns_with_no_arguments(nlp):
    assert_separates_labels(nlp)


def test_scores_do_not_depend_on_the_batch(nlp):
    texts = ["", "film", "a good a dull film " * 9, "", "a film", "good or dull , a film is", ""]
    alone = np.vstack([predict_scores(nlp, [text]) for text in texts])
    assert_allclose(alone.sum(axis=1), [bool(text) for text in texts], atol=1e-5)
    # Relative, because a confident model hides differences in its small probabilities.
    assert_allclose(predict_scores(nlp, texts), alone, rtol=1e-3)
    assert_allclose(predict_scores(nlp, texts[::-1]), alone[::-1], rtol=1e-3)


def test_loaded_model_has_equal_scores(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    texts = ["a film", "good", "never seen before"]
    assert_allclose(
        predict_scores(spacy.load(tmp_path), texts), predict_scores(nlp, texts), rtol=1e-5
    )


@parametrize_models
def test_only_nbow_ignores_word_order(name):
    rows = [("Mary likes John", "Mary"), ("John likes Mary", "John")]
    first, second = predict_scores(build_trained_textcat(name, rows), [text for text, _ in rows])
    assert abs(first - second).max() == pytest.approx(0 if name == "NBoW" else 1, abs=0.05)


@parametrize_models
def test_static_vectors_generalize_to_unseen_words(name):
    nlp = build_trained_textcat(name, nlp=build_blank_pipeline(vectors=True), static_vectors=True)
    assert_separates_labels(nlp, "a fine film", "a poor film")


@parametrize_models
def test_takes_any_embedding_layer(name):
    nlp = build_trained_textcat(name, embed=HASHED)
    tables = [node for node in nlp.get_pipe("textcat").model.walk() if node.name == "hashembed"]
    assert [table.get_param("E").shape for table in tables] == [(100, 8)]
    assert_separates_labels(nlp)


@pytest.mark.parametrize("name", ["DCNN", "RecursiveAutoencoder"])
def test_listens_to_a_shared_tok2vec(name):
    nlp = build_blank_pipeline()
    nlp.add_pipe("tok2vec", config={"model": HASHED})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 8}
    assert_separates_labels(build_trained_textcat(name, nlp=nlp, embed=listener))


@pytest.mark.parametrize("name", ["DCNN", "RecursiveAutoencoder"])
def test_scores_labels_separately_for_multilabel(name):
    nlp = build_blank_pipeline()
    model = {"@architectures": f"spacy_hdspace.{name}.v1", "exclusive_classes": False}
    nlp.add_pipe("textcat_multilabel", config={"model": model})
    both = Example.from_dict(nlp.make_doc("mixed"), {"cats": {"no": 1.0, "yes": 1.0}})
    train_pipeline(nlp, [*create_examples(nlp, ROWS), both])
    assert_allclose(
        predict_scores(nlp, ["good", "dull", "mixed"]), [[0, 1], [1, 0], [1, 1]], atol=0.2
    )


@pytest.mark.parametrize(("rows", "folds"), [(1, 0), (2, 1), (8, 3)])
def test_dcnn_folds_while_it_has_several_rows(rows, folds):
    nlp = build_trained_textcat(
        "DCNN", embed=HASHED, windows=[3, 2, 2], maps=[16, 16, 16], rows=rows, k=2
    )
    assert [node.name for node in nlp.get_pipe("textcat").model.walk()].count("fold") == folds
    assert_separates_labels(nlp)


def test_static_vectors_are_appended_and_receive_no_gradient():
    def embed_ones(model, docs, is_train):
        return [np.ones((len(doc), 1), dtype="float32") for doc in docs], lambda dY: dY

    docs = list(build_blank_pipeline(vectors=True).pipe(["good unknown", "", "dull"]))
    Y, backprop = build_token_embedding(
        Model("ones", embed_ones), static_vectors=True
    ).begin_update(docs)
    assert Y.data.tolist() == [[1, 3, 0], [1, 0, 0], [1, 0, 3]]
    gradients = backprop(Ragged(np.arange(9, dtype="float32").reshape(3, 3), Y.lengths))
    assert [gradient.tolist() for gradient in gradients] == [[[0], [3]], [], [[6]]]


def test_reads_floret_vectors():
    nlp = build_blank_pipeline()
    table = np.random.default_rng(0).normal(size=(50, 4)).astype("float32")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=table, mode="floret", minn=2, maxn=3
    )
    docs = [nlp("any word")]
    matrix = build_token_embedding(None, static_vectors=True).initialize(X=docs).predict(docs)
    assert_allclose(matrix.data[:, -4:], [token.vector for token in docs[0]], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("NBoW", {"width": 0}, "width must be an integer >= 1, got 0"),
        ("NBoW", {"width": "7"}, "width"),
        ("NBoW", {"static_vectors": "false"}, "static_vectors.*(without quotes|bool)"),
        ("NBoW", {"static_vectors": True}, "no word vectors. Set initialize.vectors"),
        ("MaxTDNN", {"window": 1}, "window must be an integer >= 2"),
        ("DCNN", {"windows": [3]}, "one value per layer"),
        ("DCNN", {"windows": [], "maps": []}, "one value per layer"),
        ("DCNN", {"maps": [4, -1]}, r"maps\[1\] must be .*, got -1"),
        ("DCNN", {"k": 0}, "k must be .*, got 0"),
        ("DCNN", {"rows": 6}, "multiple of 4"),
        ("DCNN", {"rows": 12}, "divisor of the embedding width 64"),
        ("RecursiveAutoencoder", {"width": 1}, "width must be an integer >= 4, got 1"),
        ("RecursiveAutoencoder", {"reconstruction_weight": -1.0}, "reconstruction_weight must be"),
    ],
)
def test_invalid_setting_error_names_the_parameter(name, settings, message):
    with pytest.raises(ValueError, match=message):
        build_trained_textcat(name, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.cfg")), ids=lambda path: path.stem)
def test_configs_train(path, tmp_path, request):
    uses_parser = "parser" in path.stem
    if uses_parser:
        request.getfixturevalue("load_english")
    source = build_blank_pipeline(vectors=True)
    source.to_disk(tmp_path / "vectors")
    corpus = tmp_path / "corpus.spacy"
    DocBin(docs=[example.reference for example in create_examples(source, ROWS)]).to_disk(corpus)
    overrides = {
        "paths.train": str(corpus),
        "paths.dev": str(corpus),
        "training.max_steps": 19,
        "training.eval_frequency": 19,
    }
    if not uses_parser:
        overrides |= {"paths.vectors": str(tmp_path / "vectors"), "nlp.lang": "xx"}
    nlp = init_nlp(spacy.util.load_config(path, overrides=overrides))
    train(nlp, tmp_path, stdout=io.StringIO())
    best = spacy.load(tmp_path / "model-best")
    assert best("good").cats["yes"] > 0.5 > best("dull").cats["yes"]


def test_importing_the_layers_loads_neither_numba_nor_scipy():
    code = (
        "import sys, spacy; before = set(sys.modules)\n"
        "import spacy_hdspace.layers.hypervector_models, spacy_hdspace.layers.sentence_models\n"
        "import spacy_hdspace.layers.recursive_autoencoder\n"
        "assert not {'numba', 'scipy'} & (set(sys.modules) - before)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
