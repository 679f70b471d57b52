import random

import pytest

from benchmarks.harness.datasets import Dataset
from benchmarks.harness.results import Results

TOPICS = {"FOOD": "soup bread rice", "RAIL": "train ticket platform", "SKY": "rain cloud wind"}


def generate_rows(count_per_label, seed):
    """The rows are sorted by label, as several public datasets are."""
    rng = random.Random(seed)
    return [
        (f"about {' '.join(rng.choices(words.split(), k=3))} number {seed}{index}", label)
        for label, words in TOPICS.items()
        for index in range(count_per_label)
    ]


@pytest.fixture
def dataset():
    fit = generate_rows(12, seed=1)
    dev = generate_rows(4, seed=2)
    return Dataset("trec6", "en", train=fit + dev, test=generate_rows(5, seed=3), fit=fit, dev=dev)


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results", "accuracy")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HDSPACE_CACHE", str(tmp_path / "cache"))
