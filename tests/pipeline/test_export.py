"""`spacy_hdspace.save` and `clf.export`: what they replace and which strings they write."""

import os
import subprocess
import sys

import numpy as np
import pytest
import spacy
import srsly
from spacy.kb import InMemoryLookupKB
from spacy.language import Language

import spacy_hdspace
from spacy_hdspace.analysis.search import Index
from tests.conftest import skip_or_fail_test
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline

SAMPLE_TEXTS = {
    "en": "The geese weren't chosen by Anna's colleagues in Paris on Monday.",
    "de": "Die Kinder sind gestern mit ihren Müttern nach Köln gefahren, weil es besser war.",
    "sv": "Barnen åkte till Göteborg igår och köpte de största böckerna.",
}


class HashTagger:
    """A third-party component that saves the hash of a string, but not the string."""

    def __init__(self, nlp, name, file_format):
        self.file_format = file_format
        self.key = 0

    def __call__(self, doc):
        doc[0].tag = self.key
        return doc

    def to_disk(self, path, exclude=()):
        if self.file_format == "json":
            srsly.write_json(path, self.key)
        else:
            path.write_bytes(b"pad" + self.key.to_bytes(8, self.file_format))

    def from_disk(self, path, exclude=()):
        if self.file_format == "json":
            self.key = srsly.read_json(path)
        else:
            self.key = int.from_bytes(path.read_bytes()[3:], self.file_format)


Language.factory("test_hash_tagger", default_config={"file_format": "json"})(HashTagger)


def read_all_files(directory):
    return b"".join(file.read_bytes() for file in directory.rglob("*") if file.is_file()).lower()


def get_annotations(doc):
    attributes = ["text", "norm_", "lemma_", "tag_", "pos_", "dep_", "ent_type_", "ent_id_"]
    return [
        [*(getattr(token, name) for name in attributes), str(token.morph), token.head.i]
        for token in doc
    ]


def test_full_disk_leaves_previous_model(tmp_path, monkeypatch):
    nlp, classifier = build_trained_pipeline()
    spacy_hdspace.save(nlp, tmp_path / "model")
    classifier.forget_label("card")

    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    for save in (spacy_hdspace.save, Language.to_disk):
        with pytest.raises(OSError, match="No space"):
            save(nlp, tmp_path / "model")
        assert spacy.load(tmp_path / "model")("my card")._.hd_label == "card"
    assert os.listdir(tmp_path) == ["model"]


def test_killed_save_leaves_previous_model_and_next_save_removes_partial_copy(tmp_path):
    nlp, _ = build_trained_pipeline()
    path = tmp_path / "model"
    spacy_hdspace.save(nlp, path)
    code = (
        "import os, sys, spacy, spacy_hdspace, srsly; nlp = spacy.load(sys.argv[1]);"
        "nlp.get_pipe('hdspace_textcat').forget_label('card'); write = srsly.write_json;"
        "srsly.write_json = lambda p, x: os._exit(9) if p.name == 'strings.json' else write(p, x);"
        "spacy_hdspace.save(nlp, sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert spacy.load(path)("my card")._.hd_label == "card"
    assert len(list(tmp_path.rglob("classifier.bin"))) == 2
    spacy_hdspace.save(nlp, path)
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize(
    ("destination", "message"),
    [(".", "not a saved pipeline"), ("model", "notes.txt"), ("model/notes.txt", "not a saved")],
)
def test_save_refuses_to_delete_other_files(tmp_path, destination, message):
    nlp, _ = build_trained_pipeline()
    spacy_hdspace.save(nlp, tmp_path / "model")
    (tmp_path / "model" / "notes.txt").write_text("notes")
    with pytest.raises(ValueError, match=message):
        spacy_hdspace.save(nlp, tmp_path / destination)
    assert (tmp_path / "model" / "notes.txt").read_text() == "notes"


def test_export_replaces_an_export_but_not_a_model_with_examples(tmp_path):
    nlp, classifier = build_trained_pipeline()
    spacy_hdspace.save(nlp, tmp_path / "model")
    expected = read_all_files(tmp_path / "model")
    classifier.export(tmp_path / "export")
    classifier.export(tmp_path / "export")
    with pytest.raises(ValueError, match="training examples.*another directory"):
        classifier.export(tmp_path / "model")
    with pytest.raises(ValueError, match="training examples.*another directory"):
        spacy_hdspace.save(spacy.load(tmp_path / "export"), tmp_path / "model")
    assert read_all_files(tmp_path / "model") == expected
    assert sorted(os.listdir(tmp_path)) == ["export", "model"]


def test_model_can_be_replaced_after_forgetting_all_examples(tmp_path):
    nlp, classifier = build_trained_pipeline()
    spacy_hdspace.save(nlp, tmp_path)
    classifier.forget(range(len(TEXTS)))
    spacy_hdspace.save(nlp, tmp_path)
    assert not spacy.load(tmp_path).get_pipe("hdspace_textcat").labels


@pytest.mark.parametrize("has_parser", [False, True])
def test_save_writes_no_word_of_a_processed_text(has_parser, load_english, tmp_path):
    nlp, classifier = build_trained_pipeline(load_english() if has_parser else None)
    text = "Zyxwquorb called about the card"
    nlp(text)
    classifier.forget(classifier.learn([text], ["card"]))
    classifier.learn([nlp("Vlorpish transfer")], ["transfer"])
    Index(nlp).add([nlp("Grumblex balance")], ids=["a"])
    spacy_hdspace.save(nlp, tmp_path)
    content = read_all_files(tmp_path)
    assert [word for word in (b"zyxwq", b"vlorp", b"grumblex") if word in content] == []
    assert "called" not in srsly.read_json(tmp_path / "vocab" / "strings.json")
    assert nlp.vocab.strings[nlp.vocab.strings["Zyxwquorb"]] == "Zyxwquorb"


@pytest.mark.parametrize("predict_only", [False, True])
@pytest.mark.parametrize(
    "model_name",
    ["en_core_web_sm", "de_core_news_sm", pytest.param("sv_core_news_md", marks=pytest.mark.slow)],
)
def test_trained_pipeline_gives_equal_annotations_after_saving(model_name, predict_only, tmp_path):
    if not spacy.util.is_package(model_name):
        skip_or_fail_test(f"{model_name} is not installed: run `make install`")
    nlp, classifier = build_pipeline(spacy.load(model_name))
    classifier.learn(list(nlp.pipe(TEXTS)), LABELS)
    spacy_hdspace.save(nlp, tmp_path, predict_only=predict_only)
    loaded = spacy.load(tmp_path)
    for text in [SAMPLE_TEXTS[nlp.lang], *TEXTS]:
        actual = loaded(text)
        expected = nlp(text)
        assert get_annotations(actual) == get_annotations(expected)
        assert actual.cats == pytest.approx(expected.cats, abs=1e-6)
        np.testing.assert_array_equal(actual.vector, expected.vector)


def test_rulers_vectors_and_lookups_work_after_saving(tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("kiwi", np.ones(3, "float32"))
    nlp.vocab.lookups.add_table("lexeme_norm", {"colour": "color"})
    lookups = spacy.lookups.Lookups()
    lookups.add_table("lemma_lookup", {"geese": "goose", "mice": "mouse"})
    nlp.add_pipe("lemmatizer", config={"mode": "lookup"}).initialize(lookups=lookups)
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "acme"}]], {"TAG": "BRAND", "MORPH": "A=b"})
    pattern = {"label": "COMPANY", "pattern": "Acme Corp", "id": "acme-1"}
    nlp.add_pipe("entity_ruler").add_patterns([pattern])
    nlp.add_pipe("span_ruler").add_patterns([{"label": "BIRD", "pattern": [{"LEMMA": "goose"}]}])
    nlp("mice")
    nlp.to_disk(tmp_path / "reference")
    spacy_hdspace.save(nlp, tmp_path / "saved")
    reference = spacy.load(tmp_path / "reference")
    loaded = spacy.load(tmp_path / "saved")
    assert "mice" not in loaded.vocab.strings
    assert [loaded.vocab.strings[key] for key in loaded.vocab.vectors] == ["kiwi"]
    doc = loaded("Acme Corp colour geese")
    assert get_annotations(doc) == get_annotations(reference(doc.text))
    assert [(span.label_, span.text) for span in doc.spans["ruler"]] == [("BIRD", "geese")]


def test_knowledge_base_keeps_its_entities_and_no_processed_words(tmp_path):
    nlp = spacy.blank("en")
    knowledge_base = InMemoryLookupKB(nlp.vocab, entity_vector_length=2)
    knowledge_base.add_entity("Q90", freq=1, entity_vector=[1, 0])
    knowledge_base.add_alias("Paris", ["Q90"], [1.0])
    nlp.add_pipe("entity_linker").set_kb(lambda vocab: knowledge_base)
    nlp.initialize()
    nlp.make_doc("Zyxwquorb")
    spacy_hdspace.save(nlp, tmp_path)
    assert b"zyxwq" not in read_all_files(tmp_path)
    [candidate] = spacy.load(tmp_path).get_pipe("entity_linker").kb.get_alias_candidates("Paris")
    assert candidate.entity_ == "Q90"
    assert candidate.alias_ == "Paris"


@pytest.mark.parametrize("file_format", ["json", "little", "big"])
def test_string_that_a_custom_component_saves_as_a_hash_is_kept(tmp_path, file_format):
    nlp = spacy.blank("xx")
    tagger = nlp.add_pipe("test_hash_tagger", config={"file_format": file_format})
    tagger.key = nlp.vocab.strings.add("CUSTOM_TAG")
    spacy_hdspace.save(nlp, tmp_path)
    assert spacy.load(tmp_path)("word")[0].tag_ == "CUSTOM_TAG"
