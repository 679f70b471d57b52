"""`defaults = "v1"` rebuilds the encoder that format-1 files were written with."""

import hashlib

import numpy as np
import pytest
import spacy

from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline

EXTRA_SETTINGS = {
    "lexicons": {"animate": ["dog"]},
    "patterns": [{"label": "x", "pattern": [{"LOWER": "x"}]}],
}


# Commit 2deeb99 gave these checksums of `space.json`, which holds the weights and the digest.
@pytest.mark.parametrize(
    ("name", "has_extras", "expected"),
    [
        ("blank:en", False, "949de85f6c54b171"),
        ("blank:en", True, "c31f36b60f937d9e"),
        ("blank:de", False, "e581299bf8fde210"),
        ("blank:de", True, "21456ada14e4dce8"),
        ("blank:zh", False, "04868d2bbf44daa9"),
        ("blank:zh", True, "d27767b7e04f686e"),
        ("en_core_web_sm", False, "95af9b3bdfd237c7"),
        ("en_core_web_sm", True, "40bf8f54fddaade3"),
        ("de_core_news_sm", False, "4dd4572b0369d7df"),
        ("de_core_news_sm", True, "ec7c190bf720b5cd"),
    ],
)
def test_space_equals_that_of_format_1_defaults(load_model, name, has_extras, expected):
    nlp = spacy.load(name) if name.startswith("blank:") else load_model(name)
    config = {"defaults": "v1"}
    if has_extras:
        nlp.vocab.set_vector("dog", np.arange(4, dtype="f"))
        config |= EXTRA_SETTINGS
    space = nlp.add_pipe("hdspace", config=config).space
    assert hashlib.sha256(space.json.encode()).hexdigest()[:16] == expected


def test_unknown_defaults_raise():
    with pytest.raises(ValueError, match="defaults must be .* got 'v0'"):
        build_pipeline(encoder={"defaults": "v0"})


def test_v1_shard_merges_only_with_v1_shards(tmp_path):
    build_trained_pipeline(encoder={"defaults": "v1"})[0].to_disk(tmp_path)
    old = spacy.load(tmp_path).get_pipe("hdspace_textcat")
    _, clf = build_pipeline(encoder={"defaults": "v1"})
    clf.learn(["open a mortgage"], ["loan"])
    clf.merge(old)
    assert clf.predict_labels([*TEXTS, "a mortgage"]) == [*LABELS, "loan"]
    with pytest.raises(ValueError, match="settings"):
        build_pipeline()[1].merge(old)


def test_reencode_upgrades_v1_model():
    _, old = build_trained_pipeline(encoder={"defaults": "v1"})
    _, clf = build_pipeline()
    clf.reencode(dict(enumerate(TEXTS)), source=old)
    expected = build_trained_pipeline()[1].predict_probabilities(TEXTS)
    assert clf.example_labels == old.example_labels
    np.testing.assert_allclose(clf.predict_probabilities(TEXTS), expected, atol=1e-4)
