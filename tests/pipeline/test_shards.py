"""Merging classifiers that learned separate shards."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import (
    LABELS,
    TEXTS,
    build_pipeline,
    compute_max_score_difference,
    generate_dataset,
)

NARROW_ENCODER = {"width": 4096}
PROBES = generate_dataset(40, seed=1)[0]


def train_shard(texts, labels, encoder=NARROW_ENCODER, ids=None, weights=None, **classifier):
    nlp, clf = build_pipeline(encoder=encoder, threads=1, **classifier)
    clf.learn(texts, labels, ids=ids, weights=weights)
    return nlp, clf


@settings(max_examples=6)
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0.5, 4)), min_size=15, max_size=15))
def test_centroid_shards_merge_to_the_sum_of_all_examples(draws):
    """Shards may be empty, or lack labels."""
    shard_indices, weights = map(np.array, zip(*draws))
    texts = np.array(TEXTS)
    labels = np.array(LABELS)
    (nlp, clf), *others = (
        train_shard(texts[mask], labels[mask], weights=weights[mask], method="centroid")
        for mask in (shard_indices == index for index in range(3))
    )
    clf.merge(*(other for _, other in others))
    vectors = np.array([doc._.hypervector for doc in nlp.pipe(TEXTS)])
    assert clf.labels == tuple(sorted(set(LABELS)))
    for label, prototype in clf.prototypes.items():
        total = (weights * (labels == label)) @ vectors
        np.testing.assert_allclose(prototype, total / np.linalg.norm(total), atol=1e-6)


# A small shard is a live change; a large one triggers retraining.
@pytest.mark.parametrize("split_index", [300, 590])
@pytest.mark.parametrize("method", ["centroid", "refined"])
def test_merged_shards_agree_with_training_from_scratch(method, split_index):
    texts, labels = generate_dataset(600)
    unsharded = train_shard(texts, labels, method=method)
    merged = train_shard(texts[:split_index], labels[:split_index], method=method)
    assert compute_max_score_difference(merged, unsharded, PROBES) > (
        0.01 if method == "refined" else 0
    )
    merged[1].merge(train_shard(texts[split_index:], labels[split_index:], method=method)[1])
    assert merged[1].example_labels == unsharded[1].example_labels
    assert compute_max_score_difference(merged, unsharded, PROBES) < 0.01
    for label in unsharded[1].labels if method == "centroid" else ():
        assert np.array_equal(merged[1].prototypes[label], unsharded[1].prototypes[label])


def test_multi_label_shards_merge():
    texts, labels = generate_dataset(120)
    labels = [[label, "late"] if row >= 100 else [label] for row, label in enumerate(labels)]
    merged = train_shard(texts[:80], labels[:80], multi_label=True)
    merged[1].merge(train_shard(texts[80:], labels[80:], multi_label=True)[1])
    assert (
        compute_max_score_difference(merged, train_shard(texts, labels, multi_label=True), PROBES)
        < 0.01
    )


def test_text_in_two_shards_counts_twice():
    merged = train_shard(TEXTS, LABELS)
    _, other = train_shard(TEXTS[:3], LABELS[:3])
    saved = other.to_bytes()
    merged[1].merge(other, other)
    unsharded = train_shard(TEXTS + 2 * TEXTS[:3], LABELS + 2 * LABELS[:3])
    assert merged[1].example_labels == unsharded[1].example_labels
    assert other.to_bytes() == saved


def test_merged_shard_can_be_forgotten():
    merged = train_shard(TEXTS[:10], LABELS[:10])
    merged[1].merge(train_shard(TEXTS[10:], LABELS[10:], ids=list("abcde"))[1])
    merged[1].forget(list("abcde"))
    assert compute_max_score_difference(merged, train_shard(TEXTS[:10], LABELS[:10]), TEXTS) < 0.01


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"encoder": {"width": 2048}}, "width.*2048"),
        ({"encoder": {**NARROW_ENCODER, "nonzeros": 4}}, "nonzeros"),
        ({"encoder": {**NARROW_ENCODER, "seed": 1}}, "seed"),
        ({"encoder": {**NARROW_ENCODER, "plain": True}}, "plain"),
        ({"encoder": {**NARROW_ENCODER, "weights": {"words": 2.0}}}, "words"),
        ({"method": "centroid"}, "method"),
        ({"cost": 1.0}, "cost"),
        ({"multi_label": True}, "multi_label"),
        ({"ids": range(14, 29)}, "the id '14'"),
    ],
)
def test_refused_merge_names_the_cause_and_changes_nothing(other, cause):
    clf = train_shard(TEXTS, LABELS, ids=range(15))[1]
    saved = clf.to_bytes()
    with pytest.raises(ValueError, match=cause):
        clf.merge(
            train_shard(["a fine shard"], ["fine"])[1], train_shard(TEXTS, LABELS, **other)[1]
        )
    assert clf.to_bytes() == saved


def test_predict_only_export_cannot_be_merged():
    exported = build_pipeline(encoder=NARROW_ENCODER)[1]
    exported.from_bytes(train_shard(TEXTS, LABELS)[1].to_bytes(exclude=["examples"]))
    with pytest.raises(ValueError, match="predict-only"):
        build_pipeline(encoder=NARROW_ENCODER)[1].merge(exported)
