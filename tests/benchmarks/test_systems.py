"""The systems under comparison."""

import pytest

from benchmarks.harness.datasets import get_texts
from benchmarks.systems.baselines.linear import CharacterSvm, WordCharacterSvm
from benchmarks.systems.baselines.textcat import TextcatBow
from benchmarks.systems.hdspace import HDSpaceBlank, HDSpaceSmall


@pytest.mark.parametrize("system_class", [WordCharacterSvm, CharacterSvm, TextcatBow, HDSpaceBlank])
def test_tuned_system_predicts_after_saving_and_loading(
    system_class, dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(TextcatBow, "max_epochs", 3)
    system = system_class("en")
    system.train_model(dataset.train, **system.tune_settings(dataset.fit, dataset.dev))
    (tmp_path / "model").mkdir()
    system.save_model(tmp_path / "model")
    restored = system_class("en")
    restored.load_model(tmp_path / "model")
    assert restored.score_rows(dataset.test) == 100
    assert restored.predict_label("about rain cloud wind number") == "SKY"


def test_svm_handles_two_labels(dataset):
    system = CharacterSvm("en")
    system.train_model([row for row in dataset.train if row[1] != "FOOD"], cost=1)
    assert system.predict_labels(["rain cloud", "train ticket"]) == ["SKY", "RAIL"]


@pytest.mark.parametrize("system_class", [WordCharacterSvm, HDSpaceBlank])
def test_system_learns_multilabel_rows(system_class, dataset):
    def convert_rows(rows):
        return [(text, ("RAIL", "TRAVEL") if label == "RAIL" else (label,)) for text, label in rows]

    system = system_class("en")
    system.tune_settings(convert_rows(dataset.fit), convert_rows(dataset.dev))
    assert system.score_rows(convert_rows(dataset.test)) > 90


def test_early_stopping_keeps_weights_of_chosen_epoch(dataset, monkeypatch):
    monkeypatch.setattr(TextcatBow, "grid", {"ngram_size": [1], "learn_rate": [0.01]})
    tuned = TextcatBow("en")
    retrained = TextcatBow("en")
    settings = tuned.tune_settings(dataset.fit, dataset.dev)
    retrained.train_model(dataset.fit, **settings)
    assert settings["epochs"] < tuned.max_epochs
    text = dataset.test[0][0]
    assert tuned.model(text).cats == pytest.approx(retrained.model(text).cats)


def test_cached_parses_give_probabilities_of_new_pipeline(dataset, load_english):
    HDSpaceSmall.load_annotations(dataset)
    earlier = HDSpaceSmall("en", seed=0)
    earlier.train_model([(text, label.lower()) for text, label in dataset.train], width=512)
    earlier.score_rows(dataset.test)
    cached = HDSpaceSmall("en", seed=1)
    uncached = HDSpaceSmall("en", seed=1, is_timed=True)
    for system in (cached, uncached):
        system.train_model(dataset.train)
        assert system.score_rows(dataset.test) == 100
    for text in get_texts(dataset.test):
        assert cached.parses[text].cats == pytest.approx(uncached.model(text).cats, abs=1e-4)
