"""`learn_unlabelled`: accuracy, the status of inferred labels, privacy and invalid input."""

import pickle

import numpy as np
import pytest
import spacy

import spacy_hdspace
from spacy_hdspace.supervision import label_inference
from tests.helpers import build_pipeline


def compute_accuracy(clf, texts, labels):
    return np.mean(np.array(clf.labels)[clf.predict_probabilities(texts).argmax(axis=1)] == labels)


def build_few_shot_pipeline(corpus, shot_count=3, **config):
    nlp, clf = build_pipeline(**config)
    clf.learn(*corpus.generate_rows(shot_count, seed=1))
    return nlp, clf


@pytest.fixture
def pool(corpus):
    return corpus.generate_rows(60, seed=2)[0]


@pytest.fixture
def test_rows(corpus):
    return corpus.generate_rows(40, seed=3)


@pytest.fixture
def student(corpus, pool):
    nlp, clf = build_few_shot_pipeline(corpus)
    return nlp, clf, clf.learn_unlabelled(pool, teacher=corpus.embed_texts)


@pytest.mark.parametrize("method", ["refined", "centroid"])
@pytest.mark.parametrize("has_teacher", [False, True])
def test_pool_improves_accuracy(corpus, pool, test_rows, method, has_teacher):
    _, clf = build_few_shot_pipeline(corpus, method=method)
    assert compute_accuracy(clf, *test_rows) < 0.7
    clf.learn_unlabelled(pool, teacher=corpus.embed_texts if has_teacher else None)
    assert compute_accuracy(clf, *test_rows) > 0.9


def test_teacher_relates_words_that_share_no_text(corpus):
    _, clf = build_pipeline()
    clf.learn([" ".join(topic[:6]) for topic in corpus.topics[:3]], ["L0", "L1", "L2"])
    groups = [(index, start) for index in range(3) for start in range(6, 30, 4)]
    texts = [" ".join(corpus.topics[index][start : start + 4]) for index, start in groups]
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts)
    assert [clf.inferred_labels[id_] for id_ in ids] == [f"L{index}" for index, _ in groups]


def test_unbalanced_pool_is_not_equalized(corpus):
    _, clf = build_few_shot_pipeline(corpus, 5)
    texts, labels = corpus.generate_rows([300, 100, 30, 30, 10, 10], seed=2)
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts)
    assert np.mean(np.array(list(map(clf.inferred_labels.get, ids))) == labels) > 0.9


@pytest.mark.parametrize("has_teacher", [False, True])
def test_out_of_scope_texts_are_not_learned_and_stay_rejected(corpus, has_teacher):
    _, clf = build_few_shot_pipeline(corpus, 15, reject=0.05)
    texts, _ = corpus.generate_rows([200] * 6 + [150] * 2, seed=2)
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts if has_teacher else None)
    assert ids[:1200].count(None) < 120
    assert ids[1200:].count(None) > 290
    new_texts, _ = corpus.generate_rows([0] * 6 + [50] * 2, seed=5)
    assert clf.predict_labels(new_texts).count(None) > 90


@pytest.mark.parametrize("has_teacher", [False, True])
@pytest.mark.parametrize("counts", [[150] * 6, [600, 150, 60, 60, 20, 20]], ids=str)
def test_pool_within_scope_is_learned_whole(corpus, has_teacher, counts):
    _, clf = build_few_shot_pipeline(corpus, 15)
    texts, _ = corpus.generate_rows(counts, seed=2)
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts if has_teacher else None)
    assert ids.count(None) < 0.02 * len(ids)


def test_one_example_per_label_gives_calibrated_probabilities(corpus, pool, test_rows):
    """A held-out example is then the only one of its label, so its error says nothing."""
    _, clf = build_few_shot_pipeline(corpus, 1)
    clf.learn_unlabelled(pool, teacher=corpus.embed_texts)
    confidence = clf.predict_probabilities(test_rows[0]).max(axis=1).mean()
    assert confidence == pytest.approx(compute_accuracy(clf, *test_rows), abs=0.2)


def test_pool_supplies_the_rejection_cutoff_when_examples_are_few(corpus, student, test_rows):
    _, clf, _ = student
    rng = np.random.default_rng(0)
    topicless_texts = [" ".join(rng.choice(corpus.common_words, 6)) for _ in range(50)]
    clf.reject = 0.04
    assert clf.predict_labels(test_rows[0]).count(None) < 24
    assert clf.predict_labels(topicless_texts).count(None) > 40


def test_texts_like_none_examples_are_not_learned(corpus):
    _, clf = build_few_shot_pipeline(corpus)
    clf.learn_none(corpus.generate_rows([0] * 6 + [3], seed=4)[0])
    ids = clf.learn_unlabelled(
        corpus.generate_rows([40] * 7, seed=2)[0], teacher=corpus.embed_texts
    )
    assert ids[:240].count(None) < 24
    assert ids[240:].count(None) > 34


@pytest.mark.parametrize("has_teacher", [False, True])
def test_multi_label_pool_improves_f1(corpus, has_teacher):
    _, clf = build_pipeline(multi_label=True)
    clf.learn(*corpus.generate_multi_label_rows(24, seed=1))
    test_rows = corpus.generate_multi_label_rows(200, seed=3)
    initial_f1 = clf.evaluate(*test_rows).micro_f1
    texts, _ = corpus.generate_multi_label_rows(400, seed=2)
    clf.learn_unlabelled(texts, teacher=corpus.embed_texts if has_teacher else None)
    assert clf.evaluate(*test_rows).micro_f1 > initial_f1 + 0.1
    assert max(map(len, clf.inferred_labels.values())) > 1


def test_misleading_teacher_is_overridden(corpus, pool, test_rows):
    def embed_common_words(texts):
        return [[word in text for word in corpus.common_words] for text in texts]

    _, clf = build_few_shot_pipeline(corpus, 20)
    initial_accuracy = compute_accuracy(clf, *test_rows)
    clf.learn_unlabelled(pool, teacher=embed_common_words)
    assert compute_accuracy(clf, *test_rows) > initial_accuracy - 0.02


@pytest.mark.parametrize("options", [{}, {"folds": 3}])
def test_random_labels_cross_validate_at_chance(corpus, options):
    # Each example has its own cluster in the pool, to which its label propagates.
    rng = np.random.default_rng(0)
    clusters = [["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(6)] for _ in range(80)]
    texts = [" ".join(rng.choice(words, 3, replace=False)) for words in clusters for _ in range(8)]
    _, clf = build_pipeline()
    labels = [f"L{index % 4}" for index in range(80)]
    ids = clf.learn(texts[::8], labels)
    clf.learn_unlabelled(texts)
    assert compute_accuracy(clf, texts[1::8], labels) > 0.7
    clf.from_bytes(clf.to_bytes())
    evaluation = clf.evaluate(**options)
    assert [row["id"] for row in evaluation.rows] == ids
    assert evaluation.accuracy < 0.4


def test_probabilities_are_calibrated_on_real_labels(corpus, pool, test_rows):
    def corrupt_labels(labels):
        return [f"L{(int(x[1]) + 1) % 6}" if row % 3 == 0 else x for row, x in enumerate(labels)]

    _, clf = build_pipeline()
    texts, labels = corpus.generate_rows(30, seed=1)
    clf.learn(texts, corrupt_labels(labels))
    clf.learn_unlabelled(pool, teacher=corpus.embed_texts)
    assert clf.evaluate(test_rows[0], corrupt_labels(test_rows[1])).calibration_error < 0.15


def test_inferred_labels_are_listed_apart(student):
    _, clf, ids = student
    assert list(clf.inferred_labels) == [id_ for id_ in ids if id_]
    assert len(clf.example_labels) == 18


def test_audit_ignores_inferred_labels(corpus, pool):
    _, clf = build_few_shot_pipeline(corpus, 20)
    clf.learn([" ".join(corpus.topics[0][:12])], ["L1"], ids=["wrong"])
    expected = clf.audit()
    assert expected.mislabelled[0]["id"] == "wrong"
    clf.learn_unlabelled(pool)
    assert clf.audit() == expected


def test_nearest_examples_are_not_inferred(student, pool):
    nlp, clf, _ = student
    nearest = clf.explain(nlp(pool[0])).nearest
    assert [example["id"] in clf.example_labels for example in nearest] == [True] * 3


def test_reencoding_retains_marks(corpus, student, pool):
    _, clf, ids = student
    texts = dict(zip([*clf.example_labels, *ids], corpus.generate_rows(3, seed=1)[0] + pool))
    _, target = build_pipeline(encoder={"seed": 1})
    target.reencode({id_: text for id_, text in texts.items() if id_}, source=clf)
    assert target.inferred_labels == clf.inferred_labels
    assert len(target.evaluate().rows) == 18


def test_pool_texts_can_be_test_rows(corpus, student):
    assert student[1].evaluate(*corpus.generate_rows(60, seed=2)).left_out == 0


@pytest.mark.parametrize("label", ["L5", None])
def test_real_label_overrides_inferred_label(student, pool, label):
    _, clf, ids = student
    assert clf.inferred_labels[ids[0]] == "L0"
    real_ids = clf.learn([pool[0].upper()], [label]) if label else clf.learn_none([pool[0]])
    assert ids[0] not in clf.inferred_labels
    assert clf.find_examples([pool[0]]) == [real_ids]
    assert clf.learn_unlabelled(pool)[0] is None


def test_merge_removes_overridden_and_repeated_inferences(corpus, student, pool):
    _, clf, ids = student
    _, shard = build_few_shot_pipeline(corpus)
    real_ids = shard.learn([pool[0]], ["L5"])
    shard.learn_unlabelled(pool, teacher=corpus.embed_texts)
    clf.merge(shard)
    assert clf.find_examples(pool[:2]) == [real_ids, [ids[1]]]


def test_second_call_replaces_inferred_labels(student, pool):
    _, clf, _ = student
    ids = clf.learn_unlabelled(pool[::2])
    assert set(clf.inferred_labels) == set(ids) - {None}
    assert clf.learn_unlabelled([]) == []
    assert clf.inferred_labels == {}


def test_forget_inferred_restores_the_model(corpus, student):
    _, clf, _ = student
    clf.forget_inferred()
    _, expected = build_few_shot_pipeline(corpus)
    texts = corpus.generate_rows(5, seed=3)[0]
    np.testing.assert_allclose(
        clf.predict_probabilities(texts), expected.predict_probabilities(texts), atol=1e-6
    )


def test_label_changes_apply_to_inferred_labels(student):
    _, clf, _ = student
    clf.merge_labels(["L0", "L1"], into="merged")
    clf.forget_label("L2")
    clf.forget([id_ for id_, label in clf.example_labels.items() if label == "L3"])
    clf.calibrate()
    assert clf.labels == ("L4", "L5", "merged")
    assert set(clf.inferred_labels.values()) == set(clf.labels)
    clf.forget(list(clf.example_labels))
    assert clf.labels == ()


def test_scale_of_real_weights_has_no_effect(corpus, pool, student):
    _, clf = build_pipeline()
    clf.learn(*corpus.generate_rows(3, seed=1), weights=[0.001] * 18)
    clf.learn_unlabelled(pool, teacher=corpus.embed_texts)
    expected = student[1].predict_probabilities(pool)
    np.testing.assert_allclose(clf.predict_probabilities(pool), expected, atol=1e-3)


def test_saved_pipeline_retains_marks_and_can_use_a_teacher(corpus, student, pool, tmp_path):
    nlp, clf, _ = student
    spacy_hdspace.save(nlp, tmp_path / "model")
    loaded = spacy.load(tmp_path / "model").get_pipe("hdspace_textcat")
    assert loaded.inferred_labels == clf.inferred_labels
    assert loaded.predict_labels(pool) == clf.predict_labels(pool)
    # With the examples' texts in the pool, the teacher has the same input as before.
    loaded.learn_unlabelled(corpus.generate_rows(3, seed=1)[0] + pool, teacher=corpus.embed_texts)
    assert loaded.inferred_labels == clf.inferred_labels
    loaded.learn_unlabelled(pool, teacher=corpus.embed_texts)
    assert compute_accuracy(loaded, *corpus.generate_rows(40, seed=3)) > 0.9


def test_texts_are_not_saved(corpus, pool, tmp_path):
    nlp, clf = build_few_shot_pipeline(corpus)
    clf.learn([f"{pool[0]} zqexample"], ["L0"])
    clf.learn_descriptions({"L0": "zqdescription"})
    assert clf.learn_unlabelled([f"{pool[1]} zqunlabelled", *pool], teacher=corpus.embed_texts)[0]
    nlp.to_disk(tmp_path)
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    content = saved + pickle.dumps(nlp)
    assert [x for x in (b"zqexample", b"zqdescription", b"zqunlabelled") if x in content] == []


def test_inferred_example_can_be_forgotten(student, pool):
    _, clf, _ = student
    clf.forget(clf.find_examples([pool[0]])[0])
    assert clf.find_examples([pool[0]]) == [[]]


def test_repeats_share_an_id_and_wordless_texts_have_none(corpus, pool):
    nlp, clf = build_few_shot_pipeline(corpus)
    ids = clf.learn_unlabelled(iter(["", " ?! ", pool[0], nlp(pool[0]), *pool]))
    assert ids[:2] == [None, None]
    assert ids[2] == ids[3] == ids[4] is not None


@pytest.mark.parametrize("has_teacher", [False, True])
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("texts", [["卡丢了"], ["我的卡丢了吗", "无关"]])
def test_one_example_and_a_tiny_pool(corpus, texts, multi_label, has_teacher):
    _, clf = build_pipeline(spacy.blank("xx"), multi_label=multi_label)
    clf.learn(["我的卡丢了"], [["card"] if multi_label else "card"])
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts if has_teacher else None)
    assert set(clf.inferred_labels) == set(ids) - {None}
    assert np.isfinite(clf.predict_probabilities(texts)).all()


def test_progress_reports_each_stage_to_its_end(corpus, pool):
    calls = []
    _, clf = build_few_shot_pipeline(corpus)
    clf.learn_unlabelled(pool, teacher=corpus.embed_texts, progress=lambda *x: calls.append(x))
    finished_stages = [stage for stage, completed, total in calls if completed == total]
    assert finished_stages == ["reading", "embedding", "inferring", "training"]


@pytest.mark.parametrize(
    ("teacher", "error", "message"),
    [
        (3, TypeError, "teacher must be"),
        ("", TypeError, "teacher must be"),
        (lambda texts: np.ones(len(texts)), ValueError, "one vector per text"),
        (lambda texts: np.ones((1, 4)), ValueError, r"shape \(1, 4\)"),
        (lambda texts: np.full((len(texts), 4), np.nan), ValueError, "NaN"),
    ],
)
def test_invalid_teacher_leaves_the_model_unchanged(student, pool, teacher, error, message):
    _, clf, _ = student
    expected = clf.to_bytes()
    with pytest.raises(error, match=message):
        clf.learn_unlabelled(pool, teacher=teacher)
    assert clf.to_bytes() == expected


def test_untrained_classifier_is_refused(pool):
    with pytest.raises(ValueError, match="learned nothing"):
        build_pipeline()[1].learn_unlabelled(pool)


def test_oversized_pool_is_refused(corpus, pool, monkeypatch):
    monkeypatch.setattr(label_inference, "MAX_CELL_COUNT", 600)
    with pytest.raises(ValueError, match="limit is 100 unlabelled texts, got 360"):
        build_few_shot_pipeline(corpus)[1].learn_unlabelled(pool)


@pytest.mark.slow
def test_real_sentence_model_teaches_synonyms():
    pytest.importorskip("sentence_transformers")
    _, clf = build_pipeline()
    clf.learn_descriptions({"animals": "animals and pets", "money": "banking and finance"})
    texts = ["my puppy barks", "the kitten purrs", "mortgage interest rose", "repay my loan"]
    clf.learn_unlabelled(texts, teacher="sentence-transformers/all-MiniLM-L6-v2")
    assert clf.predict_labels(["puppy barks", "mortgage loan"]) == ["animals", "money"]
