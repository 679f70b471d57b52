import tracemalloc

import pytest

from tests.helpers import build_pipeline, compute_max_score_difference, generate_dataset


@pytest.mark.parametrize("label_count", [7, 70])
def test_model_larger_than_one_slice_round_trips(label_count):
    texts, labels = generate_dataset(1500, labels=label_count, words=20)
    original = build_pipeline()
    original[1].learn(texts, labels)
    data = original[1].to_bytes()
    loaded = build_pipeline()
    loaded[1].from_bytes(data)
    assert compute_max_score_difference(original, loaded, texts[:50]) == 0
    assert loaded[1].to_bytes() == data


def test_loading_peaks_below_one_and_a_half_times_the_weights(tmp_path):
    _, clf = build_pipeline()
    clf.learn(*generate_dataset(1000, labels=300))
    clf.to_disk(tmp_path)
    _, loaded = build_pipeline()
    loaded.from_disk(tmp_path)  # Imports and compiles outside the measurement.
    tracemalloc.start()
    try:
        loaded.from_disk(tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * loaded._store.model.prototypes.weights.nbytes
