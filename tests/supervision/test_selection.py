"""`select_examples` and `compute_priorities`, and the neighbour graph that they use."""

import numpy as np
import pytest
import spacy
from scipy.sparse import csr_array

from spacy_hdspace.supervision import neighbours, selection
from spacy_hdspace.vsa.algebra import normalize_l2
from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline


def test_selection_beats_random_picks(corpus):
    texts, labels = map(np.array, corpus.generate_rows([200, 200, 40, 40, 40, 40], seed=2))
    test_texts, test_labels = corpus.generate_rows(40, seed=3)

    def run_review_loop(select_rows):
        _, clf = build_pipeline(reject=0)
        clf.learn(*corpus.generate_rows(1, seed=1))
        for _ in range(4):
            rows = select_rows(clf)
            clf.learn(texts[rows], labels[rows])
        return np.mean(np.array(clf.predict_labels(test_texts)) == test_labels)

    rng = np.random.default_rng(0)
    random_accuracies = [run_review_loop(lambda _: rng.choice(len(texts), 12)) for _ in range(3)]
    assert run_review_loop(lambda clf: clf.select_examples(texts, 12)) > max(random_accuracies)


def test_untrained_classifier_selects_one_text_per_group():
    groups = ["lost my card", "reset the password", "parcel is late"]
    texts = [f"{group} {word}" for group in groups for word in ("today", "again", "now", "sadly")]
    assert sorted(row // 4 for row in build_pipeline()[1].select_examples(texts, 3)) == [0, 1, 2]


@pytest.mark.parametrize("multi_label", [False, True])
def test_uncertain_text_precedes_certain_text(corpus, multi_label):
    _, clf = build_pipeline(multi_label=multi_label)
    texts, labels = corpus.generate_rows([40, 40], seed=1)
    clf.learn(texts, [[label] for label in labels] if multi_label else labels)
    candidates = [" ".join(corpus.topics[0][:6]), " ".join(corpus.topics[7][:6])]
    assert clf.select_examples(candidates) == [1, 0]


def test_repeats_examples_and_wordless_texts_are_excluded():
    _, clf = build_trained_pipeline()
    texts = ["", "new pin", "NEW PIN", TEXTS[0], "...", "close account"]
    assert sorted(clf.select_examples(texts)) == [1, 5]
    assert clf.select_examples(["", TEXTS[0]]) == clf.select_examples([]) == []


def test_inferred_texts_can_be_selected(corpus):
    _, clf = build_pipeline()
    clf.learn(*corpus.generate_rows(3, seed=1))
    texts, _ = corpus.generate_rows(10, seed=2)
    clf.learn_unlabelled(texts)
    assert sorted(clf.select_examples(texts, 100)) == list(range(60))


@pytest.mark.parametrize("max_candidate_count", [25, 5000])
def test_priorities_give_the_selection_order(corpus, monkeypatch, max_candidate_count):
    monkeypatch.setattr(selection, "MAX_CANDIDATE_COUNT", max_candidate_count)
    _, clf = build_pipeline()
    clf.learn(*corpus.generate_rows(3, seed=1))
    texts, _ = corpus.generate_rows(10, seed=2)
    priorities = clf.compute_priorities(texts)
    np.testing.assert_allclose(priorities[clf.select_examples(texts, 60)], np.r_[60:0:-1] / 60)


def test_export_can_select(tmp_path):
    build_trained_pipeline()[1].export(tmp_path / "export")
    clf = spacy.load(tmp_path / "export").get_pipe("hdspace_textcat")
    assert clf.select_examples(["show my account balance please", "send it"], 1) == [1]


@pytest.mark.parametrize("count", [-1, 1.5, None])
def test_invalid_count_is_refused(count):
    with pytest.raises(ValueError, match="count must be an integer"):
        build_trained_pipeline()[1].select_examples(TEXTS, count)


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_neighbours_equal_brute_force(convert):
    vectors = normalize_l2(np.random.default_rng(0).random((600, 8)))
    cosines = vectors @ vectors.T - np.eye(600)
    graph = neighbours.find_neighbours(convert(vectors), 4).toarray()
    np.testing.assert_allclose(np.sort(graph)[:, -4:], np.sort(cosines)[:, -4:], atol=1e-5)
    np.testing.assert_allclose(graph[graph > 0], cosines[graph > 0], atol=1e-5)


def test_every_row_has_neighbours_in_a_blocked_search(monkeypatch):
    monkeypatch.setattr(neighbours, "_MAX_BLOCK_SIZE", 30)
    vectors = normalize_l2(np.random.default_rng(0).random((100, 8)))
    assert neighbours.find_neighbours(vectors, 4).count_nonzero(axis=1).tolist() == [4] * 100
