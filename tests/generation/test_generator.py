"""ConditionalGenerator through its public methods, on a compositional toy translation task."""

import pickle
from itertools import product

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose

from spacy_hdspace.generation import ConditionalGenerator

NUMBERS = {"zwei": "Two", "drei": "Three", "vier": "Four"}
COLORS = {"rote": "red", "blaue": "blue", "gelbe": "yellow"}
NOUNS = {"Autos": "cars", "Tassen": "cups", "Hüte": "hats"}
PAIRS = [
    (" ".join(german), " ".join(english) + ", please.")
    for german, english in (
        zip(*words) for words in product(NUMBERS.items(), COLORS.items(), NOUNS.items())
    )
]
HELD_OUT_PAIRS = [PAIRS[0], PAIRS[13], PAIRS[26]]
SOURCES, TARGETS = zip(*(pair for pair in PAIRS if pair not in HELD_OUT_PAIRS))
SMALL = {"width": 32, "hidden_width": 48}


def build_source_pipeline(lang="de", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("hdspace", config=config)
    return nlp


@pytest.fixture(scope="module")
def english():
    return spacy.blank("en")


@pytest.fixture(scope="module", params=["hypervector", "sentence_model"])
def generator(request, english):
    german = build_source_pipeline() if request.param == "hypervector" else spacy.blank("de")
    generator = ConditionalGenerator(german, english, conditioning=request.param, **SMALL)
    generator.train(iter(SOURCES), iter(TARGETS))
    return generator


def test_unseen_combinations_are_translated(generator):
    sources, expected = zip(*HELD_OUT_PAIRS)
    assert generator.generate(sources) == list(expected)


def test_shuffled_sources_raise_perplexity(generator):
    perplexity = generator.compute_perplexity(SOURCES, TARGETS)
    assert generator.compute_perplexity(SOURCES[::-1], TARGETS) > 2 * perplexity


def test_hypotheses_have_log_probabilities_of_score(generator):
    hypotheses = generator.generate_hypotheses(SOURCES[0], beam_size=2)
    expected = generator.score([SOURCES[0]] * 2, [hypothesis.text for hypothesis in hypotheses])
    assert hypotheses[0].text == TARGETS[0]
    assert_allclose([hypothesis.log_probability for hypothesis in hypotheses], expected, atol=1e-4)


def test_results_do_not_depend_on_batch(generator):
    sources = ["", "Autos", SOURCES[0], "völlig unbekannt", " ".join(SOURCES), " "]
    targets = ["cars", "", TARGETS[0], "unseen", " ".join(TARGETS * 10), ""]
    expected = [generator.score([source], [target])[0] for source, target in zip(sources, targets)]
    assert np.isfinite(expected).all()
    assert_allclose(generator.score(sources, targets), expected, rtol=1e-4, atol=1e-4)
    assert generator.generate(sources) == [generator.generate([source])[0] for source in sources]
    assert generator.generate([]) == []


def test_docs_and_spans_are_read_as_strings(generator):
    nlp = generator.source_nlp
    sources = [nlp(SOURCES[0]), nlp(f"vier Hüte {SOURCES[0]}")[2:]]
    expected = generator.score(SOURCES[:1], TARGETS[:1])[0]
    assert_allclose(generator.score(sources, TARGETS[:1] * 2), expected, atol=1e-5)


def test_saved_and_pickled_generators_give_equal_results(generator, english, tmp_path):
    generator.to_disk(tmp_path / "generator")
    generator.source_nlp.to_disk(tmp_path / "source")
    loaded = ConditionalGenerator(spacy.load(tmp_path / "source"), english)
    loaded.from_disk(tmp_path / "generator")
    expected = generator.generate_hypotheses(SOURCES[0])
    assert loaded.generate_hypotheses(SOURCES[0]) == expected
    assert pickle.loads(pickle.dumps(generator)).generate_hypotheses(SOURCES[0]) == expected


def test_unequal_lengths_are_refused(generator):
    with pytest.raises(ValueError, match="same length, got 24 and 23"):
        generator.train(SOURCES, TARGETS[1:])
    with pytest.raises(ValueError, match="same length, got 0 and 1"):
        generator.score([], TARGETS[:1])
    with pytest.raises(ValueError, match="must be given together"):
        generator.train(SOURCES, TARGETS, dev_sources=SOURCES)


@pytest.mark.parametrize("setting", [{"beam_size": 0}, {"length_penalty": -1}, {"max_length": 1.5}])
def test_invalid_search_setting_is_named(generator, setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        generator.generate(SOURCES, **setting)


def test_single_string_is_refused_as_sources(generator):
    with pytest.raises(TypeError, match="sources must be a list"):
        generator.generate(SOURCES[0])


@pytest.mark.parametrize("nonlinearity", [None, "tanh"])
def test_models_without_hidden_layer_use_chinese_source(english, nonlinearity):
    sources = ["我喜欢茶。", "我喜欢咖啡。", ""]
    targets = ["I like tea.", "I like coffee.", ""]
    generator = ConditionalGenerator(
        build_source_pipeline("zh"), english, nonlinearity=nonlinearity, min_count=1, **SMALL
    )
    results = generator.train(sources, targets, dev_sources=sources, dev_targets=targets)
    assert generator.generate(sources) == targets
    assert results[-1].dev_perplexity < results[0].dev_perplexity


def test_other_encoder_settings_are_refused(english):
    generator = ConditionalGenerator(build_source_pipeline(), english, **SMALL)
    generator.train(SOURCES, TARGETS, epoch_count=1)
    other = ConditionalGenerator(build_source_pipeline(seed=1), english)
    with pytest.raises(ValueError, match="seed is 1, expected 0"):
        other.from_bytes(generator.to_bytes())


def test_missing_encoder_is_named(english):
    with pytest.raises(ValueError, match="no encoder named 'hdspace'"):
        ConditionalGenerator(spacy.blank("de"), english).train(SOURCES, TARGETS)


@pytest.mark.parametrize("sources", [[], ["", ""]], ids=str)
def test_training_without_source_words_is_refused(generator, sources):
    with pytest.raises(ValueError, match=f"in the {len(sources)} training"):
        generator.train(sources, ["a a"] * len(sources))
