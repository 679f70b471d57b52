"""A modified Doc gives the right result or a clear error, never a stale result."""

from itertools import product

import numpy as np
import pytest
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from tests.helpers import build_trained_pipeline


@pytest.fixture(scope="module")
def nlp():
    return build_trained_pipeline()[0]


def merge_tokens(doc):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    return doc


def assign_context(doc):
    doc._.hd_context = {"channel": "chat"}
    return doc


def copy_suffix_with_user_data(doc):
    return doc[1:].as_doc(copy_user_data=True)


CHANGES_THAT_KEEP_THE_RECORD = [merge_tokens, assign_context, copy_suffix_with_user_data]
CHANGES_THAT_DROP_THE_RECORD = [lambda doc: doc[1:].as_doc(), lambda doc: Doc.from_docs([doc, doc])]
VECTOR_GETTERS = [
    lambda doc: doc._.hypervector,
    lambda doc: doc[0]._.hv,
    lambda doc: doc[:1]._.hypervector,
]


@pytest.mark.filterwarnings("ignore:.*W10[12]")
@pytest.mark.parametrize(
    ("encoder", "change"),
    [
        *(({"defaults": "v1"}, change) for change in CHANGES_THAT_KEEP_THE_RECORD),
        *product([{"defaults": "v1"}, {}], CHANGES_THAT_DROP_THE_RECORD),
    ],
)
def test_changed_doc_must_be_encoded_again(encoder, change):
    nlp, clf = build_trained_pipeline(encoder=encoder)
    doc = change(nlp("where is my new card"))
    for read in (*VECTOR_GETTERS, clf):
        with pytest.raises(ValueError, match="[Rr]un the encoder again"):
            read(doc)
    assert nlp(doc)._.hd_label == "card"


@pytest.mark.parametrize("change", CHANGES_THAT_KEEP_THE_RECORD)
@pytest.mark.parametrize("is_read_before_change", [False, True])
@pytest.mark.parametrize(
    "read", [*VECTOR_GETTERS, "cats"], ids=["doc", "token", "span", "classifier"]
)
def test_text_only_encoder_rebuilds_record_of_changed_doc(nlp, change, is_read_before_change, read):
    def read_cats(doc):
        return list(nlp.get_pipe("hdspace_textcat")(doc).cats.values())

    read = read_cats if read == "cats" else read
    doc = nlp("where is my new card")
    if is_read_before_change:
        read(doc)
    expected = read(nlp(change(nlp.make_doc(doc.text))))
    np.testing.assert_allclose(read(change(doc)), expected, atol=1e-6)


def test_results_copied_to_another_text_raise(nlp):
    doc = nlp("where is my new card")
    same_length = nlp.make_doc("show me that balance")
    same_length.user_data = dict(doc.user_data)
    for other in (doc[:2].as_doc(copy_user_data=True), same_length):
        with pytest.raises(ValueError, match="not the text that 'hdspace_textcat' classified"):
            _ = other._.hd_label
    assert doc._.hd_label == "card"


def test_labels_stay_readable_after_later_components_change_tokens(load_english):
    nlp, _ = build_trained_pipeline(load_english(), spans="sents")
    text = "Send money to Ann Lee in New York. I lost my Gold Card."

    def read_results():
        doc = nlp(text)
        return len(doc), [item._.hd_results for item in (doc, *doc.sents)]

    token_count, expected = read_results()
    ruler = nlp.add_pipe("entity_ruler", config={"overwrite_ents": True})
    ruler.add_patterns([{"label": "PRODUCT", "pattern": "Gold Card"}])
    nlp.add_pipe("merge_entities")
    assert read_results() == (token_count - 3, expected)


def test_forgetting_all_examples_removes_earlier_results():
    nlp, clf = build_trained_pipeline()
    doc = nlp("where is my new card")
    doc.cats["other"] = 0.5
    clf.forget(list(clf.example_labels))
    clf(doc)
    assert doc.cats == {"other": 0.5}
    assert doc._.hd_label is None
    assert doc._.hd_results == {}


def test_changed_annotation_makes_the_record_stale(english):
    doc = english("Dogs chase cats")
    doc[0].dep_ = "dobj"
    with pytest.raises(ValueError, match="stale"):
        _ = doc._.hypervector


def test_records_survive_serialization(english):
    doc = english("The dog, however, was not seen in Paris.")
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    copies = [
        doc.copy(),
        Doc(english.vocab).from_bytes(doc.to_bytes()),
        *DocBin().from_bytes(stored).get_docs(Vocab()),
    ]
    for copy in copies:
        np.testing.assert_array_equal(copy._.hypervector, doc._.hypervector)
    with pytest.raises(ValueError, match="bare Vocab"):
        english.get_pipe("hdspace")(copies[-1])


def test_computed_attributes_cannot_be_set(nlp):
    with pytest.raises(AttributeError, match="cannot be set"):
        nlp("a")._.hd_label = "card"
