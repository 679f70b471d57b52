"""Results, splits, metrics, caches and timing."""

import itertools
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import spacy
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.__main__ import parse_options
from benchmarks.harness.cache import load_parses
from benchmarks.harness.datasets import get_labels, get_texts, load_dataset, sample_few_shot
from benchmarks.harness.embedding_cache import wrap_encode
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Provenance, Results, get_current_provenance
from benchmarks.harness.timing import time_interleaved

EARLIER_RUN = Provenance("2026-01-01", "abc1234", "3.11.7", "another machine", "")


@pytest.mark.parametrize(
    ("keys", "has_earlier_run", "has_current_run"),
    [
        (["a"], True, True),
        (["a", "x"], True, False),
        (["a", "y", "z"], False, True),
        (["b"], False, False),
    ],
)
def test_partial_rerun_keeps_provenance_of_other_cells(
    results, keys, has_earlier_run, has_current_run
):
    results.put("a", "x", value=1, provenance=EARLIER_RUN)
    results.put("a", "y", value={"z": 2}, provenance=EARLIER_RUN)
    results.put("a", "y", value={"z": 3})
    reopened = Results(results.directory, results.name)
    reopened.get(*keys)
    assert (EARLIER_RUN in reopened.sources) == has_earlier_run
    assert (get_current_provenance() in reopened.sources) == has_current_run
    assert reopened.get() == {"a": {"x": 1, "y": {"z": 3}}}


def test_put_keeps_cells_written_by_another_instance(results):
    Results(results.directory, results.name).put("first", value=1)
    results.put("second", value=np.float32(2))
    assert results.get() == {"first": 1, "second": 2}


def test_limit_cannot_overwrite_published_results(capsys):
    with pytest.raises(SystemExit):
        parse_options(["accuracy", "--limit", "10"])
    assert "--limit requires" in capsys.readouterr().err


def test_few_shot_draws_are_balanced_nested_and_seeded(dataset):
    rows = sample_few_shot(dataset.fit, 5, seed=0)
    assert list(Counter(get_labels(rows)).values()) == [5, 5, 5]
    assert set(rows) < set(sample_few_shot(dataset.fit, 10, seed=0))
    assert set(rows) != set(sample_few_shot(dataset.fit, 5, seed=1))


def test_generated_splits_share_no_duplicate_text(tmp_path, monkeypatch):
    lines = [f"ham\t{form} {index}" for index in range(100) for form in ("see you", "SEE  you")]
    (tmp_path / "sms_spam").mkdir()
    (tmp_path / "sms_spam" / "sms.tsv").write_text("\n".join(lines), "utf-8")
    monkeypatch.setenv("HDSPACE_DATA", str(tmp_path))
    dataset = load_dataset("sms_spam")
    texts = get_texts(dataset.fit + dataset.dev + dataset.test)
    assert sorted(int(text.split()[-1]) for text in texts) == list(range(100))
    assert [len(dataset.fit), len(dataset.dev), len(dataset.test)] == [60, 15, 25]


def test_generated_dev_split_excludes_texts_of_fit_split(tmp_path, monkeypatch):
    lines = ["text,category", *(f"text {index % 70},label" for index in range(100))]
    (tmp_path / "banking77").mkdir()
    for name in ("train.csv", "test.csv"):
        (tmp_path / "banking77" / name).write_text("\n".join(lines), "utf-8")
    monkeypatch.setenv("HDSPACE_DATA", str(tmp_path))
    dataset = load_dataset("banking77")
    assert dataset.dev
    assert set(dataset.dev) == set(dataset.train) - set(dataset.fit)


def test_multilabel_score_equals_scikit_learn_micro_f1():
    rng = random.Random(0)
    predicted = [rng.sample("abcde", rng.randrange(4)) for _ in range(50)]
    expected = [rng.sample("abcde", rng.randrange(4)) for _ in range(50)]
    binarizer = MultiLabelBinarizer().fit(["abcde"])
    f1 = f1_score(binarizer.transform(expected), binarizer.transform(predicted), average="micro")
    assert compute_score(predicted, expected) == pytest.approx(100 * f1)


def test_rejection_counts_as_error():
    assert compute_score(["a", None, "b", "a"], ["a", "a", "a", "a"]) == 50


def test_embeddings_are_computed_once_per_model_and_text():
    encoded_texts = []

    def encode(model, texts, **options):
        encoded_texts.extend(texts)
        return np.array([[len(text), 4] for text in texts])

    first, second = (SimpleNamespace(tokenizer=SimpleNamespace(name_or_path=n)) for n in "ab")
    wrap_encode(encode)(first, ["x", "yy", "x"], batch_size=2)
    assert wrap_encode(encode)(first, ["zzz", "x"]).tolist() == [[3, 4], [1, 4]]
    normalized = wrap_encode(encode)(first, ["zzz"], normalize_embeddings=True)
    assert normalized[0] == pytest.approx([0.6, 0.8])
    wrap_encode(encode)(second, ["x"])
    assert encoded_texts == ["x", "yy", "zzz", "x"]


def test_cached_parses_keep_text_and_annotation(monkeypatch):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    texts = ["Two  sentences. Here.", "One"]
    load_parses(nlp, texts)
    monkeypatch.setattr(nlp, "pipe", None)
    parses = load_parses(nlp, reversed(texts))
    assert [parses[text].text for text in texts] == texts
    assert [len(list(parses[text].sents)) for text in texts] == [2, 1]


def test_interleaved_timing_alternates_and_excludes_setup(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("time.perf_counter", lambda: clock.now)
    monkeypatch.setattr("gc.collect", lambda: 0)
    calls = []

    def build_setup(name, durations):
        def run_call():
            calls.append(name)
            clock.now += next(durations)

        def set_up_call():
            clock.now += 100
            return run_call

        return set_up_call

    setups = {"a": build_setup("a", iter([3, 1, 2])), "b": build_setup("b", itertools.repeat(5))}
    assert time_interleaved(setups, max_rounds=3) == {"a": 1, "b": 5}
    assert calls == ["a", "b"] * 3
