"""Files that commit 2deeb99 wrote must give the results that it recorded.

The samples are never regenerated: users hold files like them.
"""

from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_hdspace.analysis.search import Index
from spacy_hdspace.analysis.wordspace import WordSpace
from spacy_hdspace.cli.main import main

SAMPLES = Path(__file__).parent / "samples" / "format1"
EXPECTED = srsly.read_json(SAMPLES / "pipeline_expected.json")


def classify_with_context(nlp, prediction):
    doc = nlp.make_doc(prediction["text"])
    doc._.hd_context = prediction["context"]
    return nlp(doc)


def assert_recorded_predictions(nlp):
    classifier = nlp.get_pipe("hdspace_textcat")
    for expected in EXPECTED["predictions"]:
        doc = classify_with_context(nlp, expected)
        assert doc._.hd_label == expected["label"]
        assert doc.cats == pytest.approx(expected["cats"], abs=1e-5)
        assert classifier.scores(doc) == pytest.approx(expected["scores"], abs=1e-5)
        contributions = [token["contribution"] for token in classifier.explain(doc).tokens]
        assert contributions == pytest.approx(expected["token_contributions"], abs=1e-5)


@pytest.mark.parametrize("directory", ["pipeline", "exported_pipeline"])
def test_pipeline_gives_recorded_predictions_before_and_after_saving(directory, tmp_path):
    nlp = spacy.load(SAMPLES / directory)
    assert_recorded_predictions(nlp)
    nlp.to_disk(tmp_path)
    assert_recorded_predictions(spacy.load(tmp_path))


def test_pipeline_keeps_examples_and_feature_names():
    nlp = spacy.load(SAMPLES / "pipeline")
    classifier = nlp.get_pipe("hdspace_textcat")
    assert classifier.example_labels == EXPECTED["example_labels"]
    expected_features = [pytest.approx(row, abs=1e-5) for row in EXPECTED["strongest_features"]]
    assert classifier.strongest_features("card", 3) == expected_features
    classifier.learn(["reset my password", "I forgot the password"], ["login", "login"])
    assert nlp("password reset")._.hd_label == "login"


def test_command_line_reads_saved_column_schema(tmp_path):
    (tmp_path / "input.csv").write_text(
        "message,channel,amount,day,location,tags\nI DON'T see my new card!,web,25,02.03.2024,,\n"
    )
    arguments = [SAMPLES / "pipeline", tmp_path / "input.csv", "-o", tmp_path / "output.jsonl"]
    assert not main(["predict", *map(str, arguments)])
    [row] = srsly.read_jsonl(tmp_path / "output.jsonl")
    expected = EXPECTED["predictions"][0]
    assert row["hd_label"] == expected["label"]
    assert row["hd_confidence"] == pytest.approx(max(expected["cats"].values()), abs=1e-3)


def test_docbin_keeps_vectors_and_results():
    nlp = spacy.load(SAMPLES / "pipeline")
    docs = DocBin().from_disk(SAMPLES / "classified_docs.bin").get_docs(nlp.vocab)
    for doc, expected in zip(docs, EXPECTED["predictions"], strict=True):
        assert doc._.hd_label == expected["label"]
        assert doc._.hd_results["hdspace_textcat"]["cats"] == pytest.approx(expected["cats"])
        encoded_doc = classify_with_context(nlp, expected)
        np.testing.assert_allclose(doc._.hypervector, encoded_doc._.hypervector, atol=1e-6)
        np.testing.assert_allclose(doc[1]._.hv, encoded_doc[1]._.hv, atol=1e-6)


def test_index_gives_recorded_hits():
    index = Index(spacy.load(SAMPLES / "pipeline")).from_disk(SAMPLES / "pipeline_index.bin")
    expected_hits = [(id_, pytest.approx(cosine, abs=1e-5)) for id_, cosine in EXPECTED["search"]]
    assert index.search("my new card", k=8) == expected_hits


def test_word_space_gives_recorded_vectors():
    word_space = WordSpace.from_disk(SAMPLES / "wordspace.bin")
    expected = EXPECTED["wordspace"]
    assert list(word_space.words) == expected["words"]
    assert dict(word_space.following("my", 3)) == pytest.approx(dict(expected["following"]))
    assert dict(word_space.neighbours("card", 3)) == pytest.approx(
        dict(expected["neighbours"]), abs=1e-3
    )
    np.testing.assert_allclose(word_space.vector("card"), expected["vector"], atol=1e-3)


@pytest.mark.parametrize("component_name", ["linear", "convolutional"])
def test_thinc_model_gives_recorded_scores(component_name):
    nlp = spacy.load(SAMPLES / "thinc_pipeline")
    docs = list(nlp.pipe(prediction["text"] for prediction in EXPECTED["predictions"]))
    scores = nlp.get_pipe(component_name).model.predict(docs)
    np.testing.assert_allclose(scores, EXPECTED["thinc"][component_name], atol=1e-5)


def test_new_encoder_with_v1_settings_has_pinned_digest():
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("dog", np.arange(4, dtype="f"))
    encoder = nlp.add_pipe("hdspace", config=EXPECTED["encoder"]["config"])
    assert encoder.space.json == EXPECTED["encoder"]["space"]
    assert '"digest":"d4810d4dedee1fb9"' in encoder.space.json
