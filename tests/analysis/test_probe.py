import datetime as dt
import itertools

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from spacy_hdspace.analysis.probe import Probe, width_for
from spacy_hdspace.analysis.probe.null_distribution import NullDistribution
from spacy_hdspace.vsa import CleanupMemory, Space, bundle, cosine, sequence

WORDS = ["dog", "cat", "man", "bone", "chew", "chase", "bite", "the"]
SYMBOLS = [f"symbol {i}" for i in range(20_000)]


def sum_seeds(space, names, role=None):
    coordinates, signs = space.get_seed_entries(names, role)
    return np.bincount(coordinates.ravel(), signs.ravel(), space.width)


def get_symbols(readings):
    return [reading.symbol for reading in readings]


def build_probe(nlp, doc):
    return Probe(nlp(doc)._.hypervector, nlp.get_pipe("hdspace").space)


@pytest.mark.parametrize(
    ("text", "agent", "patient", "tense"),
    [
        ("The dog chased the cat.", "dog", "cat", "past"),
        ("The dog is chased by the cat.", "cat", "dog", "present"),
        ("The man will bite the dog.", "man", "dog", "future"),
    ],
)
def test_roles_and_tense_are_recovered_from_vector_alone(english, text, agent, patient, tense):
    space = Space.from_json(english.get_pipe("hdspace").space.json)
    probe = Probe(np.array(english(text)._.hypervector.tolist()), space)
    assert get_symbols(probe.fillers("agent", WORDS)) == [agent]
    assert get_symbols(probe.fillers("tense", ["past", "present", "future"])) == [tense]
    readings = probe.decompose(["agent", "patient"], CleanupMemory(space, WORDS))
    assert {reading[:2] for reading in readings} == {("agent", agent), ("patient", patient)}
    assert probe.feature("agent", agent).sigmas > 4
    assert not probe.feature("agent", patient)


def test_cosine_matches_public_algebra():
    space = Space(2000, 20)
    vector = sum_seeds(space, SYMBOLS[:50], "agent")
    for name in (SYMBOLS[0], "absent"):
        expected = cosine(vector, space.permute(space.seed_vector(name), "agent"))
        assert Probe(vector, space).feature("agent", name).cosine == pytest.approx(
            expected, abs=1e-6
        )


def test_one_large_collision_is_not_reported_as_feature():
    space = Space()
    vector = sum_seeds(space, WORDS)
    (coordinates,), (signs,) = space.get_seed_entries(["absent"])
    vector[coordinates[0]] = 100 * signs[0]
    probe = Probe(vector, space)
    assert probe.feature(None, "absent").cosine > probe.feature(None, "dog").cosine
    assert sorted(get_symbols(probe.fillers(None, [*WORDS, "absent"]))) == sorted(WORDS)


def test_p_values_match_enumeration():
    vector = np.array([0, 0, 0, 0.1, -0.1, 0.3, -0.7], np.float32)
    distribution = NullDistribution.from_vector(vector)
    scores = distribution.compute_scores(np.concatenate([vector, -vector]))
    totals = np.array([sum(draw) for draw in itertools.product(scores, repeat=3)])
    levels = np.unique(totals)
    expected = [(totals >= level).mean() for level in levels]
    assert distribution.compute_p_values(levels, 3) == pytest.approx(expected)


@pytest.mark.parametrize(("width", "nonzeros"), [(2048, 2), (2000, 20), (256, 256)])
def test_false_positive_rate_matches_setting(width, nonzeros):
    space = Space(width, nonzeros)
    weights = np.random.default_rng(0).lognormal(size=400)
    vector = bundle(*(space.seed_vector(str(i)) for i in range(400)), weights=weights)
    readings = Probe(vector, space, false_positives=0.01).fillers(None, SYMBOLS)
    assert 0.002 < len(readings) / len(SYMBOLS) < 0.0125


def test_sigmas_in_dense_vector_match_paper_formula():
    space = Space(2000, 2000)
    names = SYMBOLS[:100]
    probe = Probe(sum_seeds(space, names), space)
    sigmas = [probe.feature(None, name).sigmas for name in names]
    assert np.mean(sigmas) == pytest.approx(np.sqrt(2000 / 100), rel=0.05)


@given(
    st.sets(st.tuples(st.sampled_from(["agent", "patient", None]), st.sampled_from(WORDS))),
    st.floats(1e-6, 1e6),
    st.integers(0, 1000),
)
def test_sum_decomposes_into_terms_at_any_scale(features, scale, seed):
    space = Space(2**16, 8, seed)
    vector = sum((sum_seeds(space, [name], role) for role, name in features), np.zeros(space.width))
    readings = Probe(scale * vector, space).decompose(["agent", "patient", None], WORDS)
    assert {reading[:2] for reading in readings} == features


def test_memory_accepts_composite_vectors():
    space = Space(4096, 8)
    memory = CleanupMemory(space)
    phrases = {
        phrase: sequence(space, [space.seed_vector(word) for word in phrase.split()])
        for phrase in ("big dog", "dog big", "big cat")
    }
    for phrase, vector in phrases.items():
        memory.add(phrase, vector)
    memory.add("nothing", np.zeros(space.width))
    vector = space.permute(phrases["big dog"], "agent") + sum_seeds(space, WORDS)
    assert get_symbols(Probe(vector, space).fillers("agent", memory)) == ["big dog"]


@pytest.mark.parametrize(
    ("value", "near", "far"),
    [
        ("23:50", "00:10", "12:00"),
        ((10.0, 179.999), (10.0, -179.999), (10.0, 0.0)),
        (100, 101.5, 3),
        (dt.date(2024, 3, 4), "2024-03-11", "1990-09-12"),
        (["a", "b", "c"], ["a", "b", "x"], ["x"]),
    ],
)
def test_context_values_are_probed_by_distance(value, near, far):
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    doc = nlp.make_doc("It is raining again.")
    doc._.hd_context = {"key": value, "channel": "email"}
    probe = build_probe(nlp, doc)
    same, close, distant = (probe.context("key", x) for x in (value, near, far))
    assert [same.present, close.present, distant.present] == [True, True, False]
    assert same.overlap == pytest.approx(1, abs=0.01)
    assert same.cosine > close.cosine
    assert not probe.context("other", value)
    assert get_symbols(probe.fillers("context.channel", ["chat", "email"])) == ["email"]


@pytest.mark.parametrize("nonzeros", [2, 4, 20])
def test_width_for_returns_smallest_width_reaching_recall(nonzeros):
    def measure_recall(width):
        spaces = [Space(width, nonzeros, seed) for seed in range(20)]
        results = [Probe(sum_seeds(space, names), space).fillers(None, names) for space in spaces]
        return np.mean([len(readings) / len(names) for readings in results])

    names = SYMBOLS[:200]
    width = width_for(len(names), nonzeros=nonzeros, recall=0.95)
    assert measure_recall(width) >= 0.945
    assert measure_recall(width // 2) < 0.955


@given(st.integers(1, 100_000))
def test_dense_width_matches_paper_formula(features):
    min_width = features * (norm.isf(1e-4) + norm.ppf(0.99)) ** 2
    assert min_width <= width_for(features, nonzeros=None) < 2 * min_width


def test_zero_vector_has_no_features():
    probe = Probe(np.zeros(64), Space(64))
    assert not probe.feature("agent", "dog")
    assert probe.fillers("agent", []) == []


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda probe: Probe(np.zeros(65), probe.space), ValueError, "64"),
        (lambda probe: Probe(np.zeros((2, 64)), probe.space), ValueError, "must be 1-D"),
        (lambda probe: Probe(np.full(64, np.nan), probe.space), ValueError, "finite"),
        (lambda probe: Probe(np.zeros(64), 64), TypeError, "encoder.space"),
        (
            lambda probe: Probe(np.zeros(64), probe.space, false_positives=0),
            ValueError,
            "false_positives",
        ),
        (
            lambda probe: probe.fillers("agent", CleanupMemory(Space(64, seed=1))),
            ValueError,
            "seed is 1, expected 0",
        ),
        (lambda probe: probe.fillers("agent", "dog"), TypeError, "memory must be a list"),
        (lambda probe: probe.feature("agent", 3), TypeError, "symbol must be a string"),
        (lambda probe: probe.feature(3, "dog"), TypeError, "role must be a string"),
        (lambda probe: probe.context("when", float("nan")), ValueError, "'when'"),
        (lambda probe: probe.context("tags", []), ValueError, "'tags'"),
        (lambda probe: width_for(0), ValueError, "features must be"),
        (lambda probe: width_for(10**9), ValueError, "above the maximum"),
    ],
)
def test_invalid_input_raises_error_naming_cause(call, error_type, message):
    with pytest.raises(error_type, match=message):
        call(Probe(np.zeros(64), Space(64)))
