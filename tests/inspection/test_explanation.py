import json

import pytest

from spacy_hdspace.prototypes import svm
from spacy_hdspace.vsa import cosine
from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline

SETTINGS = [{}, {"rarity": True}, {"method": "centroid"}]
MARKUP = "<script>alert(1)</script> \x1b[2J"


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_explanation_ranks_the_discriminative_token_first(settings):
    nlp, clf = build_trained_pipeline(**settings)
    doc = nlp("is the transfer done")
    explanation = clf.explain(doc)
    assert max(explanation.tokens, key=lambda token: token["margin"])["text"] == "transfer"
    assert json.loads(json.dumps(explanation.to_dict()))["label"] == "transfer"
    assert "transfer" in str(explanation)
    assert clf.explain(doc, "card").runner_up == "transfer"


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("grouping", ["features", "roles", "tokens"])
def test_contributions_and_offset_sum_to_the_score(settings, grouping):
    nlp, clf = build_trained_pipeline(**settings)
    clf.learn(["open a loan"], ["loan"])
    clf.learn_none(["tell me a joke"])
    doc = nlp("can I open a loan with my card")
    for label, score in clf.scores(doc).items():
        explanation = clf.explain(doc, label)
        total = sum(item["contribution"] for item in getattr(explanation, grouping))
        assert explanation.offset + total == pytest.approx(score, abs=1e-4)
        assert explanation.probability == pytest.approx(doc.cats[label], abs=1e-5)
        assert explanation.decision == doc._.hd_label


@pytest.mark.parametrize("is_reloaded", [False, True])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_nearest_examples_match_hypervector_cosines(settings, is_reloaded):
    nlp, clf = build_trained_pipeline(**settings)
    if is_reloaded:
        clf.from_bytes(clf.to_bytes())
    doc = nlp("is the transfer done")
    cosines = {
        str(row): cosine(doc._.hypervector, nlp(text)._.hypervector)
        for row, text in enumerate(TEXTS)
    }
    expected = {id_: cosines[id_] for id_ in sorted(cosines, key=cosines.get)[-4:]}
    actual = {example["id"]: example["cosine"] for example in clf.explain(doc, nearest=4).nearest}
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_strongest_features_include_the_keyword(is_reloaded):
    _, clf = build_trained_pipeline()
    if is_reloaded:
        clf.from_bytes(clf.to_bytes())
    features = clf.strongest_features("balance", 50)
    assert next(item["symbol"] for item in features if item["role"] == "word") == "balance"


def test_explain_does_not_cache_an_oversized_design_matrix(monkeypatch):
    cache = {}
    monkeypatch.setattr(svm, "_design_matrices", cache)
    monkeypatch.setattr(svm, "MAX_CACHED_ENTRIES", 10)
    nlp, clf = build_trained_pipeline()
    assert clf.explain(nlp("my card")).nearest
    assert not cache
    monkeypatch.setattr(svm, "MAX_CACHED_ENTRIES", 10**6)
    clf.explain(nlp("my card"))
    assert len(cache) == 1


def test_rendering_escapes_markup_and_control_characters():
    nlp, clf = build_pipeline()
    clf.learn([MARKUP, "plain"], ["<b>", "x"])
    explanation = clf.explain(nlp(MARKUP))
    assert "<script" not in explanation._repr_html_()
    assert "&lt;b&gt;" in explanation._repr_html_()
    assert "\x1b" not in str(explanation)
