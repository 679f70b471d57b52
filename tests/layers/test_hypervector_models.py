"""Embed and TextCat, against dense layers over the same hypervectors."""

import pickle
from datetime import date

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.training import Example
from spacy.vectors import Vectors
from thinc.api import Adam, fix_random_seed

from spacy_hdspace.layers.hypervector_models import build_embed, build_textcat

WIDTH = 1024
ROWS = 48
DATA = [("a good film", "yes"), ("good", "yes"), ("a dull film", "no"), ("dull", "no"), ("", "no")]
TEXTS = ["", "film", "not a good  film , not a good day", "", "dull film", ""]
EMBED = {"@architectures": "spacy_hdspace.Embed.v1", "width": 8, "rows": 256}
LINEAR = {"@architectures": "spacy_hdspace.TextCat.v1", "rows": 256}
TOK2VEC = {
    "@architectures": "spacy.Tok2Vec.v2",
    "embed": EMBED,
    "encode": {
        "@architectures": "spacy.MaxoutWindowEncoder.v2",
        "width": 8,
        "window_size": 1,
        "maxout_pieces": 2,
        "depth": 1,
    },
}
MODELS = {
    "linear": LINEAR,
    "ensemble": {
        "@architectures": "spacy.TextCatEnsemble.v2",
        "linear_model": LINEAR,
        "tok2vec": TOK2VEC,
    },
    "dcnn": {"@architectures": "spacy_hdspace.DCNN.v1", "embed": EMBED, "maps": [8, 8]},
}


def build_encoder_pipeline(**settings):
    nlp = spacy.blank("xx")
    vector_table = np.random.default_rng(0).normal(size=(3, 5)).astype("float32")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=vector_table, keys=["a", "film", "day"]
    )
    nlp.add_pipe("hdspace", config={"width": WIDTH, **settings})
    return nlp


def create_examples(nlp):
    return [
        Example.from_dict(nlp.make_doc(text), {"cats": {x: float(x == y) for x in ("yes", "no")}})
        for text, y in DATA
    ]


def train_pipeline(nlp, batch, annotates=("hdspace",), steps=30):
    fix_random_seed(0)
    optimizer = nlp.initialize(lambda: batch, sgd=Adam(0.03))
    for _ in range(steps):
        nlp.update(batch, sgd=optimizer, drop=0.1, annotates=annotates)
    return nlp


def build_trained_textcat(model, **options):
    nlp = build_encoder_pipeline()
    nlp.add_pipe("textcat", config={"model": model})
    return train_pipeline(nlp, create_examples(nlp), **options)


def predict_scores(nlp, texts):
    return np.array([list(doc.cats.values()) for doc in nlp.pipe(texts)])


@pytest.fixture(scope="module", params=MODELS)
def nlp(request):
    return build_trained_textcat(MODELS[request.param])


@pytest.fixture(scope="module")
def docs():
    nlp = build_encoder_pipeline()
    docs = [nlp.make_doc(text) for text in TEXTS]
    docs[2]._.hd_context = {"channel": "email", "sent": date(2020, 1, 1)}
    return list(nlp.pipe(docs))


def randomize_weights(model, docs, **samples):
    """Set the model's space and random weights. Returns the model and its projection layer."""
    fix_random_seed(0)
    model.initialize(X=docs, **samples).begin_update(docs)
    [projection] = [node for node in model.walk() if node.name == "hdspace_projection"]
    for name in projection.param_names:
        values = np.random.normal(size=projection.get_param(name).shape)
        projection.set_param(name, values.astype("float32"))
    return model, projection


def build_random_textcat(docs, **settings):
    model = build_textcat(rows=ROWS, gain=2.0, **settings)
    return randomize_weights(model, docs, Y=np.zeros((1, 3), "float32"))


def build_random_embed(docs):
    return randomize_weights(build_embed(4, rows=ROWS), docs)


def apply_dense_layer(projection, vectors):
    """Apply the equivalent dense layer, whose weights tile W to the width of the space."""
    weights = np.resize(projection.get_param("W"), (WIDTH, projection.get_dim("nO")))
    return vectors @ weights + projection.get_param("b")


@pytest.mark.parametrize("exclusive", [True, False])
def test_scores_equal_dense_layer_over_the_hypervector(docs, exclusive):
    model, projection = build_random_textcat(docs, exclusive_classes=exclusive)
    odds = np.exp(apply_dense_layer(projection, 2 * np.array([doc._.hypervector for doc in docs])))
    expected = odds / (odds.sum(axis=1, keepdims=True) if exclusive else 1 + odds)
    expected[[not len(doc) for doc in docs]] = 0
    assert_allclose(model.predict(docs), expected, atol=1e-5)


def test_embeddings_equal_dense_layer_over_token_unit_vectors(docs):
    model, projection = build_random_embed(docs)
    for doc, actual in zip(docs, model.predict(docs), strict=True):
        vectors = np.array([token._.hv for token in doc]).reshape(-1, WIDTH)
        Y = apply_dense_layer(
            projection, vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        )
        expected = (Y - Y.mean(axis=1, keepdims=True)) / Y.std(axis=1, keepdims=True)
        assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("dropout", [0.0, 0.5])
@pytest.mark.parametrize("build", [build_random_textcat, build_random_embed])
def test_gradients_match_finite_differences(docs, build, dropout):
    def forward():
        fix_random_seed(1)
        return model.begin_update(docs)

    def compute_loss(name, values):
        projection.set_param(name, values)
        return sum((y * d).sum(dtype="float64") for y, d in zip(forward()[0], directions))

    model, projection = build(docs)
    projection.attrs["dropout_rate"] = dropout
    Y, backprop = forward()
    assert np.allclose(np.vstack(Y), np.vstack(model.predict(docs))) == (not dropout)
    rng = np.random.default_rng(0)
    directions = [rng.normal(size=y.shape).astype("float32") for y in Y]
    backprop(
        [d.copy() for d in directions] if build is build_random_embed else np.array(directions)
    )
    for name in projection.param_names:
        values = projection.get_param(name).copy()
        for step in 3e-3 * rng.normal(size=(5, *values.shape)).astype("float32"):
            change = (compute_loss(name, values + step) - compute_loss(name, values - step)) / 2
            assert (projection.get_grad(name) * step).sum() == pytest.approx(
                change, rel=0.01, abs=1e-5
            )
        projection.set_param(name, values)


def test_trained_model_separates_labels(nlp):
    assert nlp("good").cats["yes"] > 0.8
    assert nlp("a dull film").cats["no"] > 0.8


@pytest.mark.parametrize("build", [build_random_textcat, build_random_embed])
def test_output_does_not_depend_on_the_batch(docs, build):
    model, _ = build(docs)
    for doc, batched in zip(docs, model.predict(docs[::-1])[::-1], strict=True):
        assert_allclose(model.predict([doc])[0], batched, atol=1e-6)


def test_loaded_model_has_equal_scores_and_refuses_another_space(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    other_space_doc = build_encoder_pipeline(seed=1)("good")
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        textcat = copy.get_pipe("textcat")
        with pytest.raises(ValueError, match="this layer is trained with .seed is 1, expected 0"):
            textcat(other_space_doc)
        with pytest.raises(ValueError, match="seed is 1, expected 0"):
            textcat.model.begin_update([other_space_doc])
        with pytest.raises(ValueError, match="no record from the encoder"):
            textcat(copy.make_doc("good"))
        assert_allclose(predict_scores(copy, TEXTS), predict_scores(nlp, TEXTS), rtol=1e-5)


def test_space_is_unset_after_failed_update_and_after_initialize(docs):
    other_space_docs = [build_encoder_pipeline(seed=1)("good")]
    model = build_embed(4, rows=ROWS).initialize()
    with pytest.raises(ValueError, match="seed is 0, expected 1"):
        model.begin_update(other_space_docs + docs)
    model.begin_update(docs)
    assert model.initialize().begin_update(other_space_docs)[0][0].any()


@pytest.mark.parametrize("name", MODELS)
def test_training_without_the_encoder_raises_error_with_hint(name):
    with pytest.raises(ValueError, match="training.annotating_components"):
        build_trained_textcat(MODELS[name], annotates=())


def test_encoder_parameter_selects_component():
    nlp = build_encoder_pipeline()
    nlp.add_pipe("hdspace", name="second", config={"seed": 1})
    nlp.add_pipe("textcat", config={"model": {**LINEAR, "encoder": "second"}})
    train_pipeline(nlp, create_examples(nlp), annotates=["hdspace", "second"])
    with nlp.select_pipes(disable="hdspace"):
        assert nlp("good").cats["yes"] > 0.8


def test_embed_trains_tagger_and_ner_through_shared_tok2vec():
    nlp = build_encoder_pipeline()
    nlp.add_pipe("tok2vec", config={"model": TOK2VEC})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 8}
    for name in ("tagger", "ner"):
        model = nlp.get_factory_meta(name).default_config["model"]
        config = {"model": {**model, "tok2vec": listener}}
        nlp.add_pipe(name, config=config)
    gold = {"tags": ["N", "V", "N"], "entities": ["U-WHO", "O", "O"]}
    doc = train_pipeline(nlp, [Example.from_dict(nlp.make_doc("Mary likes tea"), gold)])(
        "Mary likes tea"
    )
    assert [token.tag_ for token in doc] == gold["tags"]
    assert [(entity.text, entity.label_) for entity in doc.ents] == [("Mary", "WHO")]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({**LINEAR, "rows": 0}, "rows must be .*, got 0"),
        ({**LINEAR, "gain": -1.0}, "gain must be .*, got -1"),
        ({**LINEAR, "encoder": ""}, "name of an hdspace component"),
        ({**LINEAR, "encoder": "absent"}, "no record from the encoder 'absent'"),
        ({**LINEAR, "exclusive_classes": "false"}, "exclusive_classes"),
        ({**MODELS["dcnn"], "embed": {**EMBED, "width": 1}}, "width must be .*, got 1"),
    ],
)
def test_invalid_setting_error_names_the_parameter(model, message):
    with pytest.raises(ValueError, match=message):
        build_trained_textcat(model)


def test_tokens_of_a_dense_space_are_refused():
    with pytest.raises(ValueError, match="1024 non-zero coordinates.*sparse seeds"):
        build_random_embed([build_encoder_pipeline(nonzeros=WIDTH)("good")])
