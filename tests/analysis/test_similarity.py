import itertools
import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.assemble import assemble_cli
from spacy.tokens import Doc, DocBin

from spacy_hdspace.analysis import projection
from spacy_hdspace.analysis.similarity import export, similarity
from spacy_hdspace.vsa import cosine

CONFIG = Path(__file__).parents[2] / "configs" / "similarity.cfg"
TEXTS = ["the dog chased the cat", "the cat chased the dog", "rates rose again", "a dog barked", ""]
WORDS = st.lists(st.sampled_from(["dog", "cat", "not", "chased", "the", "."]), max_size=8)


def build_pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace", config=config)
    nlp.add_pipe("hdspace_similarity")
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return build_pipeline()


@pytest.fixture(scope="module")
def sentence_nlp(load_english):
    nlp = load_english(exclude=["ner"])
    settings = spacy.util.load_config(CONFIG)["components"]["hdspace"]
    nlp.add_pipe(settings.pop("factory"), config=settings)
    nlp.add_pipe("hdspace_similarity")
    return nlp


def approx_dense_cosine(a, b):
    return pytest.approx(cosine(a._.hypervector, b._.hypervector), abs=1e-5)


@given(WORDS, WORDS)
def test_hook_returns_cosine_of_dense_vectors(nlp, first, second):
    a, b = nlp.pipe([" ".join(first), " ".join(second)])
    for x, y in [(a, b), (a[1:4], b), (a, b[:2]), (a[:2], a[2:])]:
        assert x.similarity(y) == approx_dense_cosine(x, y)
    for token in b[:1]:
        assert a.similarity(token) == approx_dense_cosine(a, b[:1])


def test_hook_is_absent_when_disabled():
    nlp = build_pipeline()
    assert not next(nlp.pipe(TEXTS, disable=["hdspace_similarity"])).user_hooks


@pytest.mark.slow
def test_hook_is_absent_after_removing_component():
    nlp = build_pipeline()
    nlp.remove_pipe("hdspace_similarity")
    assert not any(doc.user_hooks for doc in list(nlp.pipe(TEXTS, n_process=2)))


@pytest.mark.parametrize(
    "method",
    ["fork", *(pytest.param(name, marks=pytest.mark.slow) for name in ("spawn", "forkserver"))],
)
def test_hook_survives_saving_and_workers(nlp, tmp_path, monkeypatch, capfd, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"the start method {method} is unavailable")
    monkeypatch.setattr(spacy.language.mp, "Process", multiprocessing.get_context(method).Process)
    monkeypatch.setattr(spacy.language.mp, "Queue", multiprocessing.get_context(method).Queue)
    nlp.to_disk(tmp_path)
    rows = spacy.load(tmp_path).pipe(zip(TEXTS, "abcde"), as_tuples=True, n_process=2, batch_size=2)
    docs, contexts = zip(*rows)
    assert "".join(contexts) == "abcde"
    assert docs[0].similarity(docs[1]) == approx_dense_cosine(nlp(TEXTS[0]), nlp(TEXTS[1]))
    assert docs[3][:2].similarity(docs[0]) == approx_dense_cosine(docs[3][:2], docs[0])
    assert "W109" not in capfd.readouterr().err


def test_hook_survives_copies_and_can_be_restored_after_docbin(nlp):
    a, b = nlp.pipe(TEXTS[:2])
    data = DocBin(docs=[a], store_user_data=True).to_bytes()
    (stored,) = DocBin(store_user_data=True).from_bytes(data).get_docs(nlp.vocab)
    for doc in (
        a.copy(),
        pickle.loads(pickle.dumps(a)),
        nlp.get_pipe("hdspace_similarity")(stored),
    ):
        assert doc.similarity(b) == approx_dense_cosine(a, b)


def test_hook_uses_configured_encoder():
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    words = {"words": {"@hdspace_families": "spacy_hdspace.Words.v1"}}
    nlp.add_pipe("hdspace", "bag", config={"defaults": False, "families": words})
    nlp.add_pipe("hdspace_similarity", config={"encoder": "bag"})
    a, b = nlp.pipe(TEXTS[:2])
    assert a.similarity(b) == pytest.approx(1)
    assert similarity(a, b) < 0.95


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda nlp, doc: doc.similarity(build_pipeline(seed=1)("dog")), ValueError, "seed is 1"),
        (
            lambda nlp, doc: export([doc] * 500 + [build_pipeline(seed=1)("dog")], 16),
            ValueError,
            "seed is 1",
        ),
        (lambda nlp, doc: doc.similarity(nlp.make_doc("dog")), ValueError, "no record"),
        (lambda nlp, doc: doc.similarity(nlp.vocab["dog"]), TypeError, "Doc or Span"),
        (lambda nlp, doc: nlp("dog", disable=["hdspace"]), ValueError, "no record"),
        (lambda nlp, doc: export(doc, 64), TypeError, "in a list"),
        (lambda nlp, doc: export([doc], 8), ValueError, "width must be"),
    ],
)
def test_invalid_input_raises_error_naming_cause(nlp, call, error_type, message):
    with pytest.raises(error_type, match=message):
        call(nlp, nlp(TEXTS[0]))


def test_export_above_memory_limit_is_refused(nlp, monkeypatch):
    monkeypatch.setattr(projection, "MAX_DENSE_BYTES", 2 * 16 * 4)
    assert export(nlp.pipe(TEXTS[:2]), 16).shape == (2, 16)
    with pytest.raises(ValueError, match="3 vectors of width 16 exceed the limit"):
        export(nlp.pipe(TEXTS[:3]), 16)


def test_retokenized_doc_keeps_its_vector_with_text_families(nlp):
    doc = nlp(TEXTS[0])
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    assert doc.similarity(nlp(TEXTS[0])) == pytest.approx(1)


def test_retokenized_doc_is_refused_with_token_families():
    doc = build_pipeline(defaults="v1")(TEXTS[0])
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    with pytest.raises(ValueError, match="stale"):
        doc.similarity(doc)


@pytest.mark.parametrize("width", [100, 384, 4096])
def test_export_cosine_error_is_inverse_square_root_of_width(nlp, width):
    rng = np.random.default_rng(0)
    docs = list(nlp.pipe(" ".join(f"w{i}" for i in rng.integers(40, size=6)) for _ in range(80)))
    exact = nlp.get_pipe("hdspace").to_matrix(docs, sparse=True)
    rows = export(docs, width)
    assert rows.shape == (80, width)
    assert rows.dtype == np.float32
    errors = rows @ rows.T - (exact @ exact.T).toarray()
    assert np.diag(errors) == pytest.approx(0, abs=1e-5)
    assert np.sqrt(np.mean(errors**2)) < 1.2 / np.sqrt(width)
    assert export(docs[7:8], width)[0] == pytest.approx(rows[7])


def test_export_accepts_empty_input_and_empty_text(nlp):
    assert export([], 32).shape == (0, 32)
    assert not export([nlp("")], 32).any()


def test_similarity_config_ranks_paraphrase_above_swapped_words(sentence_nlp):
    doc, passive, swapped, negated, unrelated = sentence_nlp.pipe(
        [
            "The old dog chased a black cat.",
            "A black cat was chased by the old dog.",
            "The black cat chased an old dog.",
            "The old dog did not chase a black cat.",
            "The bank did not raise its rates.",
        ]
    )
    assert doc.similarity(passive) > doc.similarity(swapped) > doc.similarity(unrelated) + 0.3
    assert doc.similarity(negated) < 0.5
    assert negated.similarity(unrelated) < 0.1


def test_similarity_config_assembles_to_equivalent_pipeline(sentence_nlp, tmp_path):
    context = type("Context", (), {"args": []})()
    assemble_cli(context, CONFIG, tmp_path / "out", None, False)
    texts = ["The colour of the sky faded.", "The sky lost its colour."]
    expected = similarity(*sentence_nlp.pipe(texts))
    a, b = spacy.load(tmp_path / "out").pipe(texts)
    assert 0 < expected < 1
    assert a.similarity(b) == pytest.approx(expected)


def test_content_order_pairs_words_within_each_sentence(sentence_nlp):
    encoder = sentence_nlp.get_pipe("hdspace")
    docs = list(
        sentence_nlp.pipe(["Fish swim.", "Old dogs chase black cats quickly. Birds do not bark."])
    )
    features = encoder.features(docs[1])
    first = ["old", "dog", "chase", "black", "cat", "quickly"]
    pairs = {
        f"{a} {b}": 0.75 ** (j - i - 1)
        for (i, a), (j, b) in itertools.combinations(enumerate(first), 2)
        if j - i <= 4
    }
    negated = {"bird": 1, "bark": 1, "bird bark": 1}
    expected = {"content": dict.fromkeys(first, 1) | pairs | negated, "negated": negated}
    for family, weights in expected.items():
        actual = {feature.symbol: feature.weight for name, feature in features if name == family}
        assert actual == pytest.approx(weights)
    assert similarity(docs[1][7:], sentence_nlp("Birds do not bark.")) == pytest.approx(1, abs=1e-5)


def test_content_links_are_invariant_to_voice_conjunct_order_and_label_scheme(sentence_nlp):
    def extract_links(nlp, doc):
        features = nlp.get_pipe("hdspace").features(nlp(doc))
        return {feature.symbol for _, feature in features if feature.role == "link"}

    expected = {"chase subject dog", "chase subject fox", "chase object cat", "chase in park"}
    assert extract_links(sentence_nlp, "The dog and the fox chased the cat in the park.") > expected
    assert (
        extract_links(sentence_nlp, "The cat was chased in the park by the fox and the dog.")
        > expected
    )
    family = {"links": {"@hdspace_families": "spacy_hdspace.ContentLinks.v1"}}
    ud_nlp = build_pipeline(defaults=False, families=family, dependency_labels="ud")
    words = "cat was chase in park by fox and dog"
    pos = "NOUN AUX VERB ADP NOUN ADP NOUN CCONJ NOUN"
    deps = "nsubj:pass aux:pass root case obl case obl:agent cc conj"
    heads = [2, 2, 2, 4, 2, 6, 2, 8, 6]
    doc = Doc(ud_nlp.vocab, words.split(), pos=pos.split(), heads=heads, deps=deps.split())
    assert extract_links(ud_nlp, doc) > expected
