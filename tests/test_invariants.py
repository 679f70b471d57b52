"""The six invariants in docs/how-it-works.md."""

import os
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_hdspace.vsa import bundle, cosine, sequence
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline

SENTENCES = [
    "The bone was not chewed by the dog, the dog said.",
    "What is the name of the longest river in Peru?",
    "Mail me at a@b.org  before 12:30\n",
]
words = st.sampled_from(["a", "dog", "Dog", "not", ",", "42", "é", "猫", "😀", "\n", "chews"])
texts = st.lists(words, max_size=9).map(" ".join) | st.text(max_size=20)


def add_word_vectors(nlp):
    rng = np.random.default_rng(0)
    for word in ["the", "dog", "bone", "river", "chewed", "card", "balance", "money"]:
        nlp.vocab.set_vector(word, rng.normal(size=12).astype("f"))
    return nlp


def compute_reference_vector(encoder, features):
    """Compute the documented sum with the public algebra only."""
    space = encoder.space
    groups = defaultdict(lambda: defaultdict(list))
    for family, feature in features:
        groups[family][feature.role, feature.symbol].append(feature.weight)
    total = np.zeros(space.width)
    for family, repeats in groups.items():
        weights = np.array([sum(w) for w in repeats.values()])
        if not space.plain:
            weights *= [(1 + np.log(len(w))) / len(w) for w in repeats.values()]
            weights /= np.linalg.norm(weights)
        seeds = [space.permute(space.seed_vector(symbol), role) for role, symbol in repeats]
        total += encoder.families[family] * bundle(*seeds, weights=weights)
    return total / (np.linalg.norm(total) or 1)


@pytest.fixture(scope="module")
def narrow_nlp():
    return build_pipeline(encoder={"width": 1000, "nonzeros": 4})[0]


@pytest.fixture(scope="module")
def parser_pipeline(load_english):
    return build_trained_pipeline(add_word_vectors(load_english()), {"width": 4096})


@given(st.lists(texts, min_size=1, max_size=5))
def test_1_batch_and_order_do_not_matter(narrow_nlp, batch):
    batch_vectors = [doc._.hypervector for doc in narrow_nlp.pipe(batch[::-1])][::-1]
    assert_allclose(batch_vectors, [narrow_nlp(text)._.hypervector for text in batch], atol=1e-6)


def test_1_batch_does_not_matter_with_a_parser(parser_pipeline):
    nlp = parser_pipeline[0]
    docs = list(nlp.pipe(["", *SENTENCES, " ", *TEXTS]))
    batch_vectors = [doc._.hypervector for doc in docs]
    assert_allclose(
        batch_vectors, [nlp.get_pipe("hdspace")(d)._.hypervector for d in docs], atol=1e-6
    )


@pytest.mark.slow
def test_1_process_and_hash_seed_do_not_matter(english):
    code = (
        "import spacy, sys; nlp = spacy.load('en_core_web_sm'); encoder = nlp.add_pipe('hdspace');"
        "sys.stdout.buffer.write(encoder.space.settings_digest.encode() + "
        "nlp(sys.argv[1])._.hypervector.tobytes())"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    out = subprocess.check_output([sys.executable, "-c", code, SENTENCES[0]], env=environment)
    assert out[:16].decode() == english.get_pipe("hdspace").space.settings_digest
    assert_allclose(np.frombuffer(out[16:], "f"), english(SENTENCES[0])._.hypervector, atol=1e-6)


@given(texts)
def test_2_length_is_one_and_tokens_sum_to_it(narrow_nlp, text):
    doc = narrow_nlp(text)
    vector = doc._.hypervector
    assert vector.dtype == np.float32
    assert vector.shape == (1000,)
    assert np.linalg.norm(vector) == pytest.approx(1 if text.strip() else 0, abs=1e-5)
    assert_allclose(sum((token._.hv for token in doc), np.zeros(1000)), vector, atol=1e-5)


@pytest.mark.parametrize("text", SENTENCES)
def test_2_tokens_sum_with_roles_and_word_vectors(parser_pipeline, text):
    doc = parser_pipeline[0](text)
    assert {"roles", "vectors", "target_vectors"} <= set(
        parser_pipeline[0].get_pipe("hdspace").families
    )
    assert_allclose(sum(token._.hv for token in doc), doc._.hypervector, atol=1e-5)


def test_2_span_vector_sums_features_inside_span(narrow_nlp):
    encoder = narrow_nlp.get_pipe("hdspace")
    doc = narrow_nlp(SENTENCES[0])
    inside = [(family, f) for family, f in encoder.features(doc) if f.start >= 2 and f.end <= 6]
    assert_allclose(doc[2:6]._.hypervector, compute_reference_vector(encoder, inside), atol=1e-5)
    assert_allclose(doc[:]._.hypervector, doc._.hypervector, atol=1e-6)


@given(texts)
def test_3_kernel_equals_formula(narrow_nlp, text):
    encoder = narrow_nlp.get_pipe("hdspace")
    doc = narrow_nlp(text)
    assert_allclose(
        doc._.hypervector, compute_reference_vector(encoder, encoder.features(doc)), atol=1e-5
    )


@pytest.mark.parametrize(
    "config",
    [
        {"width": 2048},
        {"width": 2000, "nonzeros": 20, "plain": True},
        {"width": 99, "nonzeros": 99},
    ],
)
def test_3_kernel_equals_formula_with_parser(english, config):
    nlp = spacy.blank("en")
    annotations = ["TAG", "POS", "MORPH", "LEMMA", "DEP", "HEAD", "ENT_IOB", "ENT_TYPE"]
    config = {**config, "annotations": annotations, "dependency_labels": "english"}
    encoder = nlp.add_pipe("hdspace", config=config)
    for doc in encoder.pipe(english.pipe(SENTENCES)):
        assert_allclose(
            doc._.hypervector, compute_reference_vector(encoder, encoder.features(doc)), atol=1e-5
        )


def test_3_vector_equals_paper_equation_4(load_english):
    def build_block(name, **settings):
        return {"@hdspace_families": f"spacy_hdspace.{name}.v1", **settings}

    families = {
        "w": build_block("Words"),
        "r": build_block("Roles", only=["agent"]),
        "m": build_block("Morphology", only=["tense", "agent"]),
        "c": build_block(
            "WordClasses", lexicons={"animate": ["dog"]}, roles=["agent"], everywhere=False
        ),
        "x": build_block("Context"),
    }
    nlp = load_english()
    config = {"width": 2000, "nonzeros": 20, "plain": True, "defaults": False}
    space = nlp.add_pipe("hdspace", config={**config, "families": families}).space
    doc = nlp.make_doc("Dogs eat bones")
    doc._.hd_context = {"place": "Barcelona"}
    terms = {
        "word": ["dogs", "eat", "bones"],
        "tense": ["present"],
        "agent": ["Class=animate", "Number=Plur", "dog"],
        "context.place": ["Barcelona"],
    }
    parts = [space.permute(bundle(*map(space.seed_vector, x)), role) for role, x in terms.items()]
    assert cosine(nlp(doc)._.hypervector, bundle(*parts)) == pytest.approx(1, abs=1e-5)


def test_3_letter_ngrams_are_products_of_permuted_seeds():
    letters = {"@hdspace_families": "spacy_hdspace.LetterProducts.v1", "shortest": 3, "longest": 3}
    config = {"width": 1000, "plain": True, "defaults": False, "families": {"letters": letters}}
    nlp = build_pipeline(encoder=config)[0]
    text = " a book "
    space = nlp.get_pipe("hdspace").space
    seeds = [space.seed_vector(letter, dense=True) for letter in text]
    ngrams = [sequence(space, seeds[i : i + 3], role="characters", product=True) for i in range(6)]
    assert cosine(nlp("a book")._.hypervector, bundle(*ngrams)) == pytest.approx(1, abs=1e-5)


def test_3_word_vectors_keep_their_cosines():
    nlp = add_word_vectors(spacy.blank("en"))
    families = {"v": {"@hdspace_families": "spacy_hdspace.Vectors.v1"}}
    nlp.add_pipe("hdspace", config={"defaults": False, "families": families})
    table = nlp.vocab.vectors.data
    lengths = np.linalg.norm(table, axis=1, keepdims=True)
    centre = (table / np.where(lengths, lengths, 1)).mean(axis=0)
    dog, bone, river = (
        nlp.vocab[w].vector / nlp.vocab[w].vector_norm - centre for w in ("dog", "bone", "river")
    )
    actual = cosine(nlp("Dog bone zzz")._.hypervector, nlp("river")._.hypervector)
    assert actual == pytest.approx(cosine(dog + bone, river), abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"rarity": True}, {"method": "centroid"}])
def test_4_score_is_gain_times_cosine_plus_offset(settings):
    nlp, clf = build_trained_pipeline(**settings)
    doc = nlp("has my money transfer arrived")
    for label, score in clf.scores(doc).items():
        similarity = cosine(doc._.hypervector, clf.prototypes[label])
        assert score == pytest.approx(clf.gains[label] * similarity + clf.offsets[label], abs=1e-5)


def test_4_centroid_is_sum_of_examples():
    nlp, clf = build_trained_pipeline(method="centroid")
    total = sum(nlp(text)._.hypervector for text, label in zip(TEXTS, LABELS) if label == "card")
    assert cosine(total, clf.prototypes["card"]) == pytest.approx(1, abs=1e-5)
    assert (clf.gains["card"], clf.offsets["card"]) == (pytest.approx(1), 0)


def test_4_explanations_sum_to_the_score(parser_pipeline):
    nlp, clf = parser_pipeline
    doc = nlp.make_doc("Was my card not sent to Paris?")
    doc._.hd_context = {"channel": "chat"}
    doc = nlp(doc)
    explanation = clf.explain(doc)
    scores = clf.scores(doc)
    assert explanation.constructions
    for parts in (
        explanation.features,
        explanation.roles,
        [*explanation.tokens, explanation.whole],
    ):
        total = explanation.offset + sum(part["contribution"] for part in parts)
        margin = (
            explanation.offset
            - explanation.runner_up_offset
            + sum(part["margin"] for part in parts)
        )
        assert total == pytest.approx(scores[explanation.label], abs=1e-4)
        assert margin == pytest.approx(
            scores[explanation.label] - scores[explanation.runner_up], abs=1e-4
        )


def test_4_scoring_can_be_limited_to_families():
    nlp, clf = build_trained_pipeline(encoder={"width": 1024}, method="centroid")
    doc = nlp("where is my money")
    encoder = nlp.get_pipe("hdspace")
    words = compute_reference_vector(
        encoder, [item for item in encoder.features(doc) if item[0] == "words"]
    )
    expected = cosine(words, clf.prototypes["card"])
    assert clf.scores(doc, ["words"])["card"] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="wrods"):
        clf.scores(doc, ["wrods"])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"width": 512}, "width is 512"),
        ({"seed": 1}, "seed is 1"),
        ({"weights": {"words": 2.0}}, "words"),
        ({"patterns": [{"label": "x", "pattern": [{"LOWER": "x"}]}]}, "patterns"),
    ],
)
def test_5_other_settings_are_rejected(config, cause):
    nlp, clf = build_trained_pipeline()
    with pytest.raises(ValueError, match=cause):
        clf(build_pipeline(encoder=config)[0]("my card"))
    nlp.replace_pipe("hdspace", "hdspace", config=config)
    with pytest.raises(ValueError, match="reencode"):
        clf.learn(["my card"], ["card"])


@pytest.mark.parametrize("missing", ["parser", "attribute_ruler", "lemmatizer", "ner"])
@pytest.mark.filterwarnings("ignore:.*W108")
def test_5_missing_annotation_is_rejected(parser_pipeline, missing):
    nlp, clf = parser_pipeline
    with nlp.select_pipes(disable=[missing]):
        with pytest.raises(ValueError, match=missing):
            nlp("Where is my card?")
        with pytest.raises(ValueError, match=missing):
            clf.learn(["Where is my card?"], ["card"])


def test_5_other_word_vectors_are_rejected(parser_pipeline):
    stored = DocBin(docs=[parser_pipeline[0]("my card")], store_user_data=True).to_bytes()
    [doc] = DocBin().from_bytes(stored).get_docs(Vocab())
    with pytest.raises(ValueError, match="word vectors"):
        _ = doc._.hypervector


ROW_1 = r"row 1|\[1\]"


def iter_failing_texts():
    yield "a text"
    raise OSError("input stream failed")


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda clf: clf.learn(["a", "b"], ["x"]), ValueError, "2 texts"),
        (lambda clf: clf.learn(["a", "b"], ["x", None]), ValueError, ROW_1),
        (lambda clf: clf.learn(["a", "b"], ["x", float("nan")]), ValueError, ROW_1),
        (lambda clf: clf.learn(["a"], [["x", "y"]]), ValueError, "multi_label"),
        (lambda clf: clf.learn(["a", 3], ["x", "y"]), TypeError, ROW_1),
        (lambda clf: clf.learn("ab", "xy"), TypeError, "list"),
        (lambda clf: clf.learn(["a"], ["x"], weights=[-1]), ValueError, "weight"),
        (lambda clf: clf.learn(["a" * 1_000_001], ["x"]), ValueError, "max_length"),
        (lambda clf: clf.learn(iter_failing_texts(), ["x", "y"]), OSError, "input stream failed"),
        (lambda clf: clf.forget(["0", "nope"]), KeyError, "nope"),
        (lambda clf: clf.forget_label("nope"), KeyError, "nope"),
        (lambda clf: clf.rename_label("card", "balance"), ValueError, "merge_labels"),
        (lambda clf: clf.reencode({"0": "a"}), KeyError, "14"),
        (lambda clf: clf.from_bytes(clf.to_bytes()[:-1]), ValueError, "truncated"),
    ],
)
def test_6_failed_call_leaves_model_unchanged(call, error_type, message):
    clf = build_trained_pipeline()[1]
    before = clf.to_bytes()
    with pytest.raises(error_type, match=message):
        call(clf)
    assert clf.to_bytes() == before
