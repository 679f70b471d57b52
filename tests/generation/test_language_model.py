"""LanguageModel through its public methods."""

import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose, assert_array_equal

from spacy_hdspace.generation import LanguageModel

TEXTS = [
    f"The {animal} {verb} ({place}), it's said."
    for (animal, verb), place in product(
        [("dog", "barks"), ("cat", "purrs")], ["inside", "outside"]
    )
]
SMALL = {"width": 32, "hidden_width": 64}


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


@pytest.fixture(scope="module", params=[None, "tanh", "relu"])
def model(request, nlp):
    model = LanguageModel(nlp, nonlinearity=request.param, **SMALL)
    model.train(TEXTS * 2)
    return model


def test_probabilities_approach_training_frequencies(model):
    assert_allclose(np.exp(model.score(TEXTS)), 0.25, atol=0.08)
    assert np.exp(model.score([TEXTS[0].replace("barks", "purrs")])) < 0.02


def test_perplexity_counts_end_marks(model, nlp):
    texts = ["The dog", "", "cat"]
    assert model.compute_perplexity(texts) == pytest.approx(np.exp(-model.score(texts).sum() / 6))


def test_score_does_not_depend_on_batch(model):
    texts = ["", "dog", TEXTS[0], " ".join(TEXTS * 30), " \n", "unseen words"]
    expected = [model.score([text])[0] for text in texts]
    assert np.isfinite(expected).all()
    assert_allclose(model.score(iter(texts)), expected, rtol=1e-5)
    assert model.score([]).shape == (0,)


def test_docs_spans_and_extra_whitespace_score_as_strings(model, nlp):
    texts = [nlp(TEXTS[0]), nlp(f"Yes {TEXTS[0]}")[1:], TEXTS[0].replace(" ", " \n ")]
    assert_allclose(model.score(texts), model.score(TEXTS[:1])[0], rtol=1e-5)


def test_samples_restore_spacing_and_follow_seed(model):
    samples = model.sample(30, temperature=0.5, seed=0)
    assert set(samples) == set(TEXTS)
    assert model.sample(30, temperature=0.5, seed=0) == samples
    assert model.sample(30, temperature=0.5, seed=1) != samples


def test_sample_continues_prefix(model):
    assert model.sample(prefix="The cat", temperature=0, max_length=1) == ["The cat purrs"]
    assert model.sample(prefix="A zebra, too", max_length=0) == ["A zebra, too"]


def test_saved_and_pickled_models_give_equal_results(model, nlp, tmp_path):
    model.to_disk(tmp_path / "model")
    copies = [
        LanguageModel(nlp).from_disk(tmp_path / "model"),
        LanguageModel(nlp).from_bytes(model.to_bytes()),
        pickle.loads(pickle.dumps(model)),
    ]
    for loaded in copies:
        assert_array_equal(loaded.score(TEXTS), model.score(TEXTS))
        assert loaded.sample(5, seed=0) == model.sample(5, seed=0)


def test_failed_call_leaves_model_unchanged(model):
    data = model.to_bytes()
    with pytest.raises(ValueError, match="checksum"):
        model.from_bytes(data[:-1])
    with pytest.raises(ValueError, match="No word occurs min_count=2 times in the 1 training"):
        model.train(["all words differ"])
    with pytest.raises(ValueError, match="at least one text"):
        model.train(TEXTS, dev_texts=[])
    assert model.to_bytes() == data


def test_loading_into_other_language_is_refused(model):
    with pytest.raises(ValueError, match="language 'de', but the model was trained with 'en'"):
        LanguageModel(spacy.blank("de")).from_bytes(model.to_bytes())


def test_seed_determines_weights(nlp):
    def train_model(seed):
        model = LanguageModel(nlp, **SMALL)
        model.train(TEXTS, epoch_count=3, seed=seed)
        return model.to_bytes()

    assert train_model(0) == train_model(0) != train_model(1)


def test_epoch_with_lowest_dev_perplexity_is_kept(nlp):
    dev_texts = [TEXTS[0].replace("barks", "purrs"), "The cat said."]
    model = LanguageModel(nlp, **SMALL)
    perplexities = [epoch.dev_perplexity for epoch in model.train(TEXTS, dev_texts=dev_texts)]
    assert min(perplexities) < 0.9 * perplexities[-1]
    assert model.compute_perplexity(dev_texts) == pytest.approx(min(perplexities))


def test_vocabulary_larger_than_negative_sample_is_learned(nlp):
    texts = [f"a{index}x b{index}x" for index in range(400)]
    model = LanguageModel(nlp, width=32, context_size=1, min_count=1)
    model.train(texts, epoch_count=100)
    assert len(model.words) == 800
    # The entropy is log(400) per text of three tokens.
    assert 400 ** (1 / 3) <= model.compute_perplexity(texts) < 1.3 * 400 ** (1 / 3)


def test_chinese_samples_have_no_spaces():
    model = LanguageModel(spacy.blank("zh"), **SMALL)
    model.train(["我喜欢茶。"] * 2)
    assert model.sample(temperature=0) == ["我喜欢茶。"]


@pytest.mark.parametrize(
    "setting",
    [{"width": 0}, {"context_size": 33}, {"history": 1}, {"nonlinearity": True}, {"min_count": 0}],
    ids=str,
)
def test_invalid_setting_is_named(nlp, setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        LanguageModel(nlp, **setting)


@pytest.mark.parametrize("texts", ["one string", [None], [["word", "list"]]], ids=str)
def test_invalid_texts_are_refused(nlp, texts):
    with pytest.raises(TypeError, match="must be a"):
        LanguageModel(nlp).train(texts)


def test_untrained_model_asks_for_training(nlp):
    with pytest.raises(ValueError, match="LanguageModel is not trained"):
        LanguageModel(nlp).score(TEXTS)


@pytest.mark.slow
def test_blank_pipeline_does_not_import_package():
    code = "import spacy, sys; spacy.blank('en'); print('spacy_hdspace.generation' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
