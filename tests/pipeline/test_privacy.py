"""Saved classifiers contain no words of individual examples."""

import pytest
import spacy

from tests.helpers import (
    LABELS,
    TEXTS,
    build_pipeline,
    compute_max_score_difference,
    generate_dataset,
)

SECRET = "Zyxwquorb 4929187654 called about the card"


def read_all_files(directory):
    return b"".join(
        file.read_bytes() for file in sorted(directory.rglob("*")) if file.is_file()
    ).lower()


@pytest.mark.parametrize("base", ["en", "zh", "parser"])
def test_saved_files_contain_no_word_of_a_single_example(base, load_english, tmp_path):
    nlp, classifier = build_pipeline(load_english() if base == "parser" else spacy.blank(base))
    classifier.learn([*TEXTS, SECRET, SECRET], [*LABELS, "card", "card"])
    classifier.learn(["Vlorpish 鱻 transfer"], ["transfer"])
    classifier.evaluate(["Grumblex balance"], ["balance"])
    nlp.to_disk(tmp_path)
    for content in (read_all_files(tmp_path), nlp.to_bytes().lower()):
        for word in ("zyxwq", "4929187654", "vlorp", "grumblex", "鱻", "\\u9c7b"):
            assert word.encode() not in content
    assert spacy.load(tmp_path).get_pipe("hdspace_textcat").strongest_features("transfer")


@pytest.mark.parametrize("base", ["blank", "patterns", "parser"])
def test_learning_from_texts_equals_learning_from_docs(load_english, base):
    config = {"patterns": [{"label": "stop", "pattern": [{"IS_STOP": True}]}] * (base != "blank")}
    text_nlp, text_classifier = build_pipeline(load_english() if base == "parser" else None, config)
    doc_nlp, doc_classifier = build_pipeline(load_english() if base == "parser" else None, config)
    for nlp in (text_nlp, doc_nlp):
        nlp.vocab["card"].is_stop = True
        nlp.tokenizer.add_special_case("savings", [{"ORTH": "sav"}, {"ORTH": "ings"}])
    texts = [*TEXTS, "The colours weren't chosen by Zorblat's geese in Paris"]
    text_classifier.learn(texts, [*LABELS, "card"])
    doc_classifier.learn(list(doc_nlp.pipe(texts)), [*LABELS, "card"])
    assert text_classifier.to_bytes() == doc_classifier.to_bytes()


@pytest.mark.parametrize("settings", [{"rarity": True}, {"method": "centroid"}])
def test_forgetting_an_example_equals_never_learning_it(settings):
    texts, labels = generate_dataset(600)
    _, expected = build_pipeline(**settings)
    _, actual = build_pipeline(**settings)
    # Enough independent examples share the word for its feature name to be saved.
    texts[-8:] = [f"zyxwquorb {text}" for text in texts[-8:]]
    expected.learn(texts[:-7], labels[:-7])
    ids = actual.learn(texts, labels)
    assert b"zyxwquorb" in actual.to_bytes()
    actual.forget(ids[-7:])
    assert b"zyxwquorb" not in actual.to_bytes()
    assert actual.to_bytes() == expected.to_bytes()


def test_export_has_equal_scores_and_no_examples_or_processed_words(load_english, tmp_path):
    nlp, classifier = build_pipeline(load_english())
    classifier.learn(TEXTS, LABELS, ids=[f"ticket-{i}" for i in range(len(TEXTS))])
    nlp(SECRET)
    classifier.export(tmp_path)
    assert b"zyxwquorb" not in read_all_files(tmp_path)
    assert b"ticket-1" not in read_all_files(tmp_path)
    loaded = spacy.load(tmp_path)
    exported = loaded.get_pipe("hdspace_textcat")
    assert (
        compute_max_score_difference(
            (nlp, classifier), (loaded, exported), [*TEXTS, "Was Anna's card sent to Rome?"]
        )
        < 1e-6
    )
    assert exported.explain(loaded("my card")).label == "card"
    with pytest.raises(ValueError, match="predict-only"):
        exported.learn(["a"], ["card"])
