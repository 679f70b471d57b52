"""The protocols of the experiments: what they train on, tune on and score."""

import copy
import unicodedata

import pytest

from benchmarks.experiments import ablation, accuracy, scaling, text_variants
from benchmarks.harness.datasets import get_labels, get_texts
from benchmarks.systems.base import System
from benchmarks.systems.baselines.linear import WordSvm
from benchmarks.systems.hdspace import HDSpaceBlank
from benchmarks.systems.text_comparisons import Fixture


@pytest.fixture
def spy_class():
    """A system that logs its inputs, and scores well only with its middle setting."""

    class Spy(WordSvm):
        grid = {"cost": [1, 2, 3]}
        calls = []
        run_trials = System.run_trials

        def train_model(self, rows, cost):
            self.calls.append(("train", rows, cost))
            self.model = cost

        def score_rows(self, rows):
            self.calls.append(("score", rows, self.model))
            return 90 + self.seed if self.model == 2 else 10

    return Spy


def test_accuracy_tunes_on_dev_and_scores_test_once_per_seed(spy_class, dataset):
    cell = accuracy.measure_cell(spy_class, dataset, "full", seeds=[0, 1])
    tuning = [*[("train", dataset.fit, cost), ("score", dataset.dev, cost)] for cost in (1, 2, 3)]
    assert spy_class.calls == tuning + 2 * [("train", dataset.train, 2), ("score", dataset.test, 2)]
    assert cell == {"settings": {"cost": 2}, "test": [90, 91]}


def test_few_shot_scores_best_model_and_never_trains_on_dev(spy_class, dataset):
    assert accuracy.measure_cell(spy_class, dataset, "5", seeds=[0, 1])["test"] == [90, 91]
    trained_rows = {*rows for action, rows, _ in spy_class.calls if action == "train"}
    assert trained_rows
    assert trained_rows <= set(dataset.fit)


def test_ablation_disables_each_family_and_never_reads_test(dataset, monkeypatch):
    family_sets = []

    def record_families(system, rows, **settings):
        system.add_components(**settings)
        family_sets.append(set(system.encoder.families))

    monkeypatch.setattr(HDSpaceBlank, "train_model", record_families)
    monkeypatch.setattr(HDSpaceBlank, "score_rows", lambda system, rows: len(rows))
    scores = ablation.measure_variants(HDSpaceBlank, copy.replace(dataset, test=None), [0])
    default, *others = family_sets
    disabled = {f"without {family}" for families in others for family in default - families}
    assert {"without words", "without characters"} <= disabled
    assert disabled == {variant for variant in scores if variant.startswith("without")}


def test_label_scaling_keeps_example_count(dataset):
    rows = [(f"text {index}", f"label {index % 20}") for index in range(2000)]
    dataset = copy.replace(dataset, train=rows)
    workloads = [scaling.scale_labels(dataset, factor) for factor in scaling.SCALE_FACTORS]
    assert [len(set(get_labels(workload.train))) for workload in workloads] == [2, 4, 10, 20]
    assert {len(workload.train) for workload in workloads} == {200}


def test_timed_texts_are_distinct_and_absent_from_training(dataset, tmp_path):
    dataset_with_duplicates = copy.replace(dataset, test=2 * dataset.test + dataset.train[:3])
    fixture = Fixture(dataset_with_duplicates, tmp_path, limit=None)
    assert fixture.unseen_texts == get_texts(dataset.test)


@pytest.mark.parametrize("title", [*text_variants.VARIANTS][1:])
def test_variant_changes_spelling_but_not_letters(title):
    text = "I haven't paid the café"
    variant = text_variants.VARIANTS[title](text, "en")
    letters = filter(str.isalpha, unicodedata.normalize("NFKD", variant).lower())
    assert variant != text
    assert "ihaventpaidthecafe" in "".join(letters)
