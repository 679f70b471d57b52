import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_hdspace.analysis.search import Index
from spacy_hdspace.analysis.similarity import export
from spacy_hdspace.vsa import bundle, cosine
from tests.helpers import TEXTS

WORDS = ["dog", "cat", "fox", "ran", "sat"]
SHORT_TEXTS = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
IDS = st.sampled_from([*range(10), "0", "a"])
# A dict adds or replaces texts, and an id removes one.
EDITS = st.lists(st.dictionaries(IDS, SHORT_TEXTS, max_size=6) | IDS, max_size=15)
SENTENCES = {
    "chased": "The dog chased the cat.",
    "chases": "The dog chases the cat.",
    "swapped": "The cat chased the dog.",
    "passive": "The postman was bitten by two dogs.",
    "rates": "The bank raised its rates.",
}


@pytest.fixture
def index(word_nlp):
    index = Index(word_nlp)
    index.add(["dog ran", "cat sat", ""], ["a", 2, "empty"])
    return index


def get_ids(hits):
    return [hit.id for hit in hits]


def apply_edits(index, edits):
    """Edit the index, search after each edit to fill its caches, and return the texts by id."""
    texts = {}
    for edit in edits:
        if isinstance(edit, dict):
            index.add(edit.values(), edit)
            texts.update(edit)
        elif edit in texts:
            index.remove(edit)
            del texts[edit]
        index.search("dog")
    return texts


def test_search_by_text_and_by_structure(english):
    index = Index(english)
    index.add(SENTENCES.values(), SENTENCES)
    assert get_ids(index.search("Did the bank raise rates?", k=1)) == ["rates"]
    where = {"agent": "dog", "tense": "past"}
    assert set(get_ids(index.search(where=where))) == {"chased", "passive"}
    assert get_ids(index.search("The postman", where=where)) == ["passive", "chased"]
    (hit,) = index.search(where={"agent": ["dog", "Number=Plur"]})
    space = index.space
    query = space.permute(bundle(*map(space.seed_vector, ["dog", "Number=Plur"])), "agent")
    expected = cosine(query, english(SENTENCES["passive"])._.hypervector)
    assert hit == ("passive", pytest.approx(expected, abs=1e-6))


def test_unknown_role_warns(index):
    with pytest.warns(UserWarning, match="'wrod'") as caught:
        assert index.search(where={"wrod": "dog"}) == []
    assert caught[0].filename == __file__


def test_docs_spans_and_context_are_indexed(blank_nlp):
    email = blank_nlp.make_doc("dog ran")
    email._.hd_context = {"channel": "email"}
    doc = blank_nlp("fox sat . cat sat")
    index = Index(blank_nlp)
    index.add([blank_nlp(email), "dog ran", doc[:2], doc[3:]], np.arange(4))
    assert get_ids(index.search(where={"context.channel": "email"})) == [0]
    assert get_ids(index.search("fox", k=1)) == [2]
    assert get_ids(index.search(doc[3:], k=1)) == [3]


def test_strings_leave_no_trace_in_saved_pipeline(blank_nlp, tmp_path):
    index = Index(blank_nlp)
    index.add(["Zyxwquorb called"], ["a"])
    assert get_ids(index.search("Qwopzt called")) == ["a"]
    blank_nlp.to_disk(tmp_path)
    strings = (tmp_path / "vocab" / "strings.json").read_text().lower()
    assert "zyxwquorb" not in strings
    assert "qwopzt" not in strings


@given(EDITS, SHORT_TEXTS, st.sampled_from([None, *WORDS]), st.integers(1, 13))
@pytest.mark.filterwarnings("ignore:No text in the index")
def test_unweighted_search_matches_dense_cosines_after_any_edits(
    word_nlp, tmp_path_factory, edits, query, word, k
):
    index = Index(word_nlp, weighted=False)
    texts = apply_edits(index, edits)
    index.to_disk(path := tmp_path_factory.getbasetemp() / "index")
    expected = {
        id_: cosine(word_nlp(text)._.hypervector, word_nlp(query)._.hypervector)
        for id_, text in texts.items()
        if not word or word in text
    }
    for copy in (index, Index(word_nlp).from_disk(path)):
        hits = copy.search(query, where=word and {"word": word}, k=k)
        best_cosines = sorted(expected.values(), reverse=True)[:k]
        assert [hit.cosine for hit in hits] == pytest.approx(best_cosines, abs=1e-5)
        assert dict(hits) == pytest.approx({id_: expected[id_] for id_ in get_ids(hits)}, abs=1e-5)
        assert len(copy) == len(texts)
        assert len(dict(hits)) == len(hits)


@given(EDITS, SHORT_TEXTS)
def test_weighted_search_does_not_depend_on_edit_history(blank_nlp, tmp_path_factory, edits, query):
    index = Index(blank_nlp)
    texts = apply_edits(index, edits)
    index.to_disk(path := tmp_path_factory.getbasetemp() / "index")
    rebuilt = Index(blank_nlp)
    rebuilt.add(texts.values(), texts)
    expected = dict(rebuilt.search(query, k=20))
    assert expected.keys() == texts.keys()
    for copy in (index, Index(blank_nlp, weighted=False).from_disk(path)):
        assert dict(copy.search(query, k=20)) == pytest.approx(expected, abs=1e-5)
        ids, rows = copy.export(32)
        assert set(ids) == set(texts)
        assert rows == pytest.approx(export(blank_nlp.pipe(map(texts.get, ids)), 32), abs=1e-5)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("where", [None, {"word": "card"}])
def test_search_batch_equals_single_searches(blank_nlp, weighted, where):
    index = Index(blank_nlp, weighted=weighted)
    index.add(TEXTS[:12], range(12))
    index.add(TEXTS[12:], range(12, 15))
    queries = ["lost card", blank_nlp("my balance"), "", blank_nlp("send money now")[:2], "bank"]
    expected = [index.search(query, where=where, k=3) for query in queries]
    assert [len(hits) for hits in expected] == [3] * 5
    assert index.search_batch(iter(queries), k=3, where=where) == expected
    assert index.search_batch([]) == []


def test_equal_cosines_are_returned_in_insertion_order(word_nlp):
    index = Index(word_nlp)
    index.add(["dog"] * 9, range(9))
    index.add(["dog"], [9])
    assert get_ids(index.search("dog", k=4)) == [0, 1, 2, 3]
    assert get_ids(index.search("dog", k=2**70)) == list(range(10))


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda index, _: index.add(["fox", "fox"], ["a"]), ValueError, "2 texts and 1 ids"),
        (lambda index, _: index.add(["fox"], ["a", "b"]), ValueError, "1 texts and 2 ids"),
        (lambda index, _: index.add(["fox", "fox"], ["a", "a"]), ValueError, "'a' more than once"),
        (lambda index, _: index.add(["fox"] * 600 + [None], range(601)), TypeError, "None"),
        (lambda index, other: index.add([other("fox")], ["a"]), ValueError, "seed is 1"),
        (lambda index, other: index.add([other.make_doc("fox")], ["a"]), ValueError, "no record"),
        (lambda index, _: index.add("fox", ["a"]), TypeError, "texts must be"),
        (lambda index, _: index.add(["fox"], "a"), TypeError, "ids must be"),
        (lambda index, _: index.add(["fox"], [1.5]), ValueError, r"ids\[0\]"),
        (lambda index, _: index.add(["fox"], [True]), ValueError, r"ids\[0\]"),
        (lambda index, _: index.add(["fox"], [2**64]), ValueError, r"ids\[0\]"),
        (lambda index, _: index.add(["fox"], ["\ud800"]), ValueError, r"ids\[0\]"),
        (lambda index, _: index.remove(["a", "b"]), KeyError, r"\['b'\]"),
        (lambda index, other: index.search(other("dog")), ValueError, "seed is 1"),
        (lambda index, _: index.search(), ValueError, "empty"),
        (lambda index, _: index.search("dog", k=0), ValueError, "k must be"),
        (lambda index, _: index.search(where="dog"), ValueError, "where must"),
        (lambda index, _: index.search(where={"a": 1}), ValueError, "where must"),
        (lambda index, _: index.search(where={"a": []}), ValueError, "where must"),
        (lambda index, _: index.search_batch("dog"), TypeError, "texts must be"),
        (lambda index, _: index.find_duplicates(0), ValueError, "threshold must be"),
        (lambda index, _: index.find_duplicates(90), ValueError, "threshold must be"),
        (lambda index, _: Index(index.nlp, weighted="no"), ValueError, "weighted must be"),
        (lambda index, _: Index(spacy.blank("en")), ValueError, "no encoder"),
    ],
)
def test_failed_call_changes_nothing(index, other_nlp, call, error_type, message):
    hits_before = index.search("dog cat")
    with pytest.raises(error_type, match=message):
        call(index, other_nlp)
    assert index.search("dog cat") == hits_before
    assert len(index) == 3


@pytest.fixture(scope="module")
def other_nlp(build_word_pipeline):
    return build_word_pipeline(seed=1)


def test_encoder_change_after_indexing_is_refused(build_word_pipeline):
    nlp = build_word_pipeline()
    index = Index(nlp)
    nlp.get_pipe("hdspace").add_patterns([{"label": "pet", "pattern": [{"LOWER": "dog"}]}])
    with pytest.raises(ValueError, match="changed after the index was created"):
        index.add(["dog"], ["a"])


def test_search_is_correct_while_another_thread_edits(word_nlp, index):
    docs = list(word_nlp.pipe(["fox"] * 3))
    query = word_nlp("cat sat")
    searches_done = threading.Event()
    editing_started = threading.Event()

    def edit_until_done():
        while not searches_done.is_set():
            editing_started.set()
            index.add(docs, ["x", "y", "z"])
            index.remove(["x", "y"])

    with ThreadPoolExecutor(1) as pool:
        editing = pool.submit(edit_until_done)
        editing_started.wait()
        try:
            results = [index.search(query, k=1) for _ in range(200)]
        finally:
            searches_done.set()
        editing.result()
    assert results == [[(2, pytest.approx(1))]] * 200
    assert len(index) == 4
