"""Settings, and the binding of components to their pipeline."""

import pytest
import spacy

from spacy_hdspace.pipeline.tokenizer import make_space_tokenizer
from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline


@pytest.mark.parametrize(
    ("encoder", "classifier", "message"),
    [
        ({"width": 4}, {}, "width must be .* got 4"),
        ({"weights": {"wrods": 1.0}}, {}, "'wrods'"),
        ({"weights": {"roles": 1.0}}, {}, "this pipeline has only"),
        ({"weights": {"words": -1.0}}, {}, "weight of family 'words'"),
        ({"defaults": False}, {}, "No feature family"),
        ({"dependency_labels": "penn"}, {}, "dependency_labels"),
        ({"lexicons": {"animate": "dog"}}, {}, "animate"),
        ({"families": {"v": "Words"}}, {}, "Family 'v' must be"),
        ({"families": {"v": {"@hdspace_families": "spacy_hdspace.Vectors.v1"}}}, {}, "vectors"),
        ({}, {"method": "svm"}, "method must be .* got 'svm'"),
        ({}, {"reject": 5.0}, "reject must be .* got 5"),
    ],
)
def test_invalid_setting_raises(encoder, classifier, message):
    with pytest.raises(ValueError, match=message):
        build_trained_pipeline(None, encoder, **classifier)


@pytest.mark.parametrize("name", ["hdspace", "hdspace_textcat"])
def test_assigning_a_fixed_setting_raises(name):
    nlp, _ = build_pipeline()
    settings = nlp.get_pipe_config(name).keys() - {"factory", "reject", "scorer"}
    for setting in [*settings, "threshold"]:
        with pytest.raises(AttributeError, match=f"'{setting}' cannot be assigned"):
            setattr(nlp.get_pipe(name), setting, 1)


def test_assigned_thresholds_take_effect_and_are_saved():
    _, clf = build_trained_pipeline()
    with pytest.raises(TypeError):
        clf.thresholds["card"] = 1.0
    clf.thresholds = {"card": 1.0}
    loaded = build_pipeline()[1].from_bytes(clf.to_bytes())
    assert loaded.thresholds["card"] == 1
    assert loaded.predict_labels(["my card", "my balance"]) == [None, "balance"]


def test_classifier_without_an_encoder_raises():
    clf = spacy.blank("en").add_pipe("hdspace_textcat")
    with pytest.raises(ValueError, match="has no encoder"):
        clf.learn(["a"], ["x"])


def test_sourced_classifier_learns_with_and_exports_the_receiving_pipeline(tmp_path):
    # These families read tokens, so their features show which tokenizer ran.
    source, _ = build_trained_pipeline(encoder={"defaults": "v1"})
    expected_cats = source(TEXTS[0]).cats
    nlp = spacy.blank("en")
    nlp.tokenizer = make_space_tokenizer()(nlp)
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("hdspace", source=source)
    clf = nlp.add_pipe("hdspace_textcat", source=source)
    # Changing the source pipeline must not bind the components to it again.
    source.add_pipe("sentencizer", name="later")
    assert nlp(TEXTS[0]).cats == expected_cats
    text = "can't log-in, help!"
    ids = clf.learn([text], ["login"])
    assert clf.find_examples([nlp.make_doc(text), source.make_doc(text)]) == [ids, []]
    clf.export(tmp_path)
    assert spacy.load(tmp_path).pipe_names == nlp.pipe_names


def test_failed_batch_goes_to_the_error_handler():
    nlp, _ = build_trained_pipeline()
    nlp.add_pipe("hdspace_similarity")
    failures = []
    nlp.set_error_handler(lambda name, component, docs, error: failures.append((name, len(docs))))
    assert list(nlp.pipe(TEXTS[:2], disable=["hdspace"])) == []
    assert list(nlp.pipe(TEXTS[:1], disable=["hdspace", "hdspace_textcat"])) == []
    assert failures == [("hdspace_textcat", 2), ("hdspace_similarity", 1)]


def test_removing_the_last_similarity_component_restores_the_pipeline():
    nlp, _ = build_pipeline()
    attributes = set(vars(nlp))
    for name in ("first", "second"):
        nlp.add_pipe("hdspace_similarity", name=name)
    nlp.remove_pipe("first")
    assert "pipe" in vars(nlp)
    nlp.remove_pipe("second")
    assert set(vars(nlp)) == attributes
