"""Every live change agrees with training from scratch."""

import random

import pytest
import spacy

from spacy_hdspace.prototypes import updates
from tests.helpers import (
    LABELS,
    TEXTS,
    build_pipeline,
    build_trained_pipeline,
    compute_max_score_difference,
    generate_dataset,
)

TEST_TEXTS = generate_dataset(60, labels=14, seed=9)[0]


@pytest.mark.parametrize(
    "settings",
    [{}, {"method": "centroid"}, {"multi_label": True}],
    ids=["refined", "centroid", "multi"],
)
@pytest.mark.parametrize("seed", range(2))
def test_random_updates_match_retraining(settings, seed, monkeypatch):
    rng = random.Random(seed)
    multi_label = "multi_label" in settings
    texts, labels = generate_dataset(1200, labels=12, seed=seed)
    labels[:20] = ["small"] * 10 + ["tiny"] * 10
    rows = {str(i): (text, {label}, 1.0) for i, (text, label) in enumerate(zip(texts, labels))}

    def learn_rows(clf, ids):
        texts, labels, weights = zip(*(rows[id_] for id_ in ids))
        clf.learn(
            texts, [list(x) if multi_label else min(x) for x in labels], ids=ids, weights=weights
        )

    def relabel_rows(old, new):
        for id_, (text, labels, weight) in list(rows.items()):
            if old in labels:
                rows[id_] = text, (labels - {old}) | new, weight
                if not rows[id_][1]:
                    del rows[id_]

    live = build_pipeline(**settings)
    clf = live[1]
    learn_rows(clf, list(rows))
    with monkeypatch.context() as patch:
        patch.setattr(updates, "train_model", lambda _: pytest.fail("The model was retrained."))
        for step, text in enumerate(generate_dataset(8, labels=14, seed=seed + 5)[0]):
            id_ = rng.choice([f"new{step}", rng.choice(list(rows))])
            rows[id_] = (
                text,
                set(rng.sample(["L1", "L2", "A", "Z"], 1 + multi_label)),
                rng.uniform(0.5, 2),
            )
            learn_rows(clf, [id_])
        removed_ids = rng.sample(sorted(rows), 5)
        clf.forget(removed_ids)
        for id_ in removed_ids:
            del rows[id_]
        clf.rename_label("L3", "B")
        relabel_rows("L3", {"B"})
        clf.merge_labels(["small"], into="tiny")
        relabel_rows("small", {"tiny"})
        clf.forget_label("tiny")
        relabel_rows("tiny", set())
    retrained = build_pipeline(**settings)
    learn_rows(retrained[1], list(rows))
    assert clf.example_labels == retrained[1].example_labels
    assert compute_max_score_difference(live, retrained, TEST_TEXTS) < 0.01


@pytest.mark.parametrize("words", [8, 30])
def test_updates_after_loading_match_retraining(tmp_path, words):
    texts, labels = generate_dataset(700, words=words)
    nlp, clf = build_pipeline()
    clf.learn(texts[:690], labels[:690], ids=range(690))
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    clf = loaded.get_pipe("hdspace_textcat")
    clf.learn(texts[690:], labels[690:], ids=range(690, 700))
    clf.forget([0, 1])
    retrained = build_pipeline()
    retrained[1].learn(texts[2:], labels[2:])
    if words == 30:
        # Long texts use IDF weights, which an incremental update does not refit.
        assert compute_max_score_difference((loaded, clf), retrained, TEST_TEXTS) < 0.1
        clf.calibrate()
    assert compute_max_score_difference((loaded, clf), retrained, TEST_TEXTS) < 0.01


def test_content_ids_are_unique_and_explicit_ids_replace():
    nlp, clf = build_pipeline()
    ids = clf.learn(["a b", "a b", "c d"], ["x", "x", "y"])
    assert len(set(ids + clf.learn(["a b"], ["x"]))) == len(clf.example_labels) == 4
    clf.learn(["e"], ["x"], ids=[7])
    clf.learn(["f"], ["z"], ids=["7"])
    assert clf.example_labels["7"] == "z"
    clf.forget(list(clf.example_labels))
    assert clf.labels == ()
    assert nlp("a b").cats == {}


def test_learning_from_a_stream_through_the_same_classifier():
    nlp, clf = build_trained_pipeline()
    clf.learn(nlp.pipe(["open a loan", "close my loan"]), (label for label in ["loan", "loan"]))
    assert nlp("a loan")._.hd_label == "loan"


def test_reencoding_keeps_edited_labels(load_english):
    old = build_trained_pipeline()[1]
    old.rename_label("card", "plastic")
    new = build_pipeline(load_english())
    retrained = build_pipeline(load_english())
    new[1].reencode(dict(enumerate(TEXTS)), source=old)
    retrained[1].learn(TEXTS, [label.replace("card", "plastic") for label in LABELS])
    assert new[1].example_labels == old.example_labels
    assert compute_max_score_difference(new, retrained, TEXTS) < 0.01


def test_reencoding_after_new_patterns():
    nlp, clf = build_trained_pipeline()
    nlp.get_pipe("hdspace").add_patterns([{"label": "mine", "pattern": [{"LOWER": "my"}]}])
    with pytest.raises(ValueError, match="reencode"):
        nlp("my card")
    clf.reencode(dict(enumerate(TEXTS)))
    assert [part["symbol"] for part in clf.explain(nlp("my card")).constructions] == ["mine"]


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_updates_with_none_examples_match_retraining(method):
    texts, labels = generate_dataset(800)
    none_texts = ["tell me a joke", "sing me a song", "what is the weather"]
    live = build_pipeline(method=method)
    live[1].learn(texts, labels)
    ids = [*live[1].learn_none([text]) for text in none_texts]
    live[1].learn(["open a loan"], ["loan"])
    live[1].forget(ids[:1])
    retrained = build_pipeline(method=method)
    retrained[1].learn([*texts, "open a loan"], [*labels, "loan"])
    retrained[1].learn_none(none_texts[1:])
    retrained[1].calibrate()
    assert compute_max_score_difference(live, retrained, TEST_TEXTS + none_texts) < 0.01
    assert live[0]("sing a song")._.hd_label is None
    live[1].forget(ids[1:])
    assert sum(live[0]("sing a song").cats.values()) == pytest.approx(1, abs=1e-5)


def test_update_that_moves_the_median_weight_matches_retraining():
    texts, labels = generate_dataset(803)
    weights = [1] * 401 + [5] * 402
    live = build_pipeline()
    live[1].learn(texts[:800], labels[:800], weights=weights[:800])
    live[1].learn(texts[800:], labels[800:], weights=weights[800:])
    retrained = build_pipeline()
    retrained[1].learn(texts, labels, weights=weights)
    assert compute_max_score_difference(live, retrained, TEST_TEXTS) < 0.01
