import copy
import math
import random
from collections import Counter

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orth

from spacy_hdspace.analysis.wordspace import WordSpace, cooccurrence
from spacy_hdspace.vsa import CleanupMemory

METHODS = ["reflective", "ppmi", "plain"]
ANIMALS = ["dog", "cat", "fox", "owl"]
FOODS = ["rice", "soup", "cake", "bread"]
LETTER_TEXTS = st.lists(st.lists(st.sampled_from("abcdefgé"), max_size=9), max_size=12)


def generate_sentences(sentence_count=300):
    choose = random.Random(0).choice
    templates = [
        lambda: [
            "the",
            choose(["wild", "young"]),
            choose(ANIMALS),
            choose(["ran", "slept"]),
            "away",
        ],
        lambda: [
            "we",
            choose(["cooked", "ate"]),
            choose(FOODS),
            "for",
            choose(["lunch", "dinner"]),
        ],
    ]
    return [choose(templates)() for _ in range(sentence_count)]


def build_word_space(texts, **settings):
    words = WordSpace(**{"min_count": 1, "width": 64, **settings})
    words.add(texts)
    return words


def get_vector_table(words):
    return np.array([words.vector(word) for word in words.words]).reshape(-1, words.space.width)


def iter_contexts(texts, window, vocabulary):
    """(focus, side, neighbour, distance) for every word in every window."""
    for text in texts:
        for i, focus in enumerate(text):
            for j, other in enumerate(text):
                if 0 < abs(i - j) <= window and focus in vocabulary and other in vocabulary:
                    yield focus, "left" if j < i else "right", other, abs(i - j)


def compute_ppmi(texts, window, vocabulary):
    counts = Counter()
    word_totals = Counter()
    context_totals = Counter()
    for focus, side, other, distance in iter_contexts(texts, window, vocabulary):
        weight = (window + 1 - distance) / window
        counts[focus, side, other] += weight
        word_totals[focus] += weight
        context_totals[side, other] += weight
    total = sum(n**0.75 for n in context_totals.values())
    return {
        key: max(0, math.log(n * total / word_totals[key[0]] / context_totals[key[1:]] ** 0.75))
        * n
        / (n + 1)
        for key, n in counts.items()
    }


def sum_context_seeds(words, weights):
    space = words.space
    sums = np.zeros((len(words.words), words.space.width))
    for (focus, side, other), weight in weights.items():
        sums[words.words.index(focus)] += weight * space.permute(space.seed_vector(other), side)
    return sums


@given(LETTER_TEXTS, st.integers(1, 5), st.integers(1, 3), st.integers(0, 9))
def test_plain_vector_equals_sum_of_permuted_seeds(texts, window, min_count, seed):
    words = build_word_space(texts, method="plain", window=window, min_count=min_count, seed=seed)
    frequencies = Counter(word for text in texts for word in text)
    vocabulary = [word for word, n in frequencies.items() if n >= min_count]
    assert list(words.words) == sorted(vocabulary, key=lambda word: (-frequencies[word], word))
    expected = sum_context_seeds(
        words, Counter(context[:3] for context in iter_contexts(texts, window, vocabulary))
    )
    assert np.array_equal(get_vector_table(words), expected)


@given(LETTER_TEXTS, st.integers(1, 16), st.integers(1, 3))
def test_ppmi_weights_each_context_before_projecting(texts, window, min_count):
    words = build_word_space(texts, method="ppmi", window=window, min_count=min_count, nonzeros=4)
    expected = sum_context_seeds(words, compute_ppmi(texts, window, words.words))
    np.testing.assert_allclose(get_vector_table(words), expected, atol=1e-5)


@pytest.mark.parametrize("width", [16, 256])
def test_reflective_projects_onto_basis_of_context_vectors(width):
    rng = random.Random(1)
    texts = [rng.choices([f"w{i}" for i in range(40)], k=8) for _ in range(100)]
    words = build_word_space(texts, width=width, nonzeros=4)
    weights = compute_ppmi(texts, 3, words.words)
    contexts = {key[1:] for key in weights}
    matrix = np.array([[weights.get((w, *c), 0) for c in contexts] for w in words.words])
    axes = orth(matrix.T @ sum_context_seeds(words, weights), rcond=1e-6)
    left, singular_values, _ = np.linalg.svd(matrix @ axes, full_matrices=False)
    vectors = get_vector_table(words)
    np.testing.assert_allclose(vectors @ vectors.T, left * singular_values @ left.T, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_neighbours_are_words_with_similar_contexts(method):
    words = build_word_space(generate_sentences(), method=method, width=512)
    neighbours = words.neighbours("Dog", 3)
    assert {word for word, _ in neighbours} == {"cat", "fox", "owl"}
    assert [cosine for _, cosine in neighbours] == pytest.approx(
        sorted((words.similarity("dog", word) for word in ANIMALS[1:]), reverse=True), abs=1e-5
    )
    assert len(words.neighbours("dog", 1000)) == len(words.words) - 1


@given(LETTER_TEXTS.filter(any))
def test_following_returns_relative_frequencies_of_successors(texts):
    word = next(filter(None, texts))[0]
    successors = Counter(b for text in texts for a, b in zip(text, text[1:]) if a == word)
    ranked = sorted(successors.items(), key=lambda item: (-item[1], item[0]))
    expected = [(other, n / successors.total()) for other, n in ranked[:3]]
    assert build_word_space(texts, min_count=4).following(word, 3) == expected


def test_unpermuting_plain_vector_recovers_adjacent_words():
    words = build_word_space(
        generate_sentences(), method="plain", width=2000, nonzeros=20, window=1
    )
    memory = CleanupMemory(words.space, words.words)
    vector = words.vector("rice")
    assert memory.nearest(words.space.unpermute(vector, "right"))[0][0] == "for"
    assert memory.nearest(words.space.unpermute(vector, "left"))[0][0] in ("cooked", "ate")


@given(LETTER_TEXTS, st.sampled_from(METHODS), st.randoms(use_true_random=False))
def test_shards_and_increments_give_exactly_the_same_vectors(texts, method, rng):
    expected = build_word_space(texts, method=method)
    texts = rng.sample(texts, len(texts))
    merged, *shards = (build_word_space(texts[i::3], method=method) for i in range(3))
    before = [shard.to_bytes() for shard in shards]
    merged.merge(*shards)
    incremental = build_word_space([], method=method)
    for text in texts:
        incremental.add([text])
        if rng.random() < 0.3:
            get_vector_table(incremental)
    for other in (merged, incremental, copy.deepcopy(merged)):
        assert other.words == expected.words
        assert np.array_equal(get_vector_table(other), get_vector_table(expected))
    assert [shard.to_bytes() for shard in shards] == before


def test_batch_size_does_not_change_counts(monkeypatch):
    expected = build_word_space(generate_sentences())
    monkeypatch.setattr(cooccurrence, "_BATCH_TOKEN_COUNT", 16)
    assert build_word_space(iter(generate_sentences())).to_bytes() == expected.to_bytes()


def test_merging_with_itself_doubles_the_counts():
    words = build_word_space(generate_sentences())
    words.merge(words)
    assert words.to_bytes() == build_word_space(generate_sentences() * 2).to_bytes()


@pytest.mark.parametrize(
    "other",
    [
        {"method": "ppmi"},
        {"width": 32},
        {"nonzeros": 4},
        {"seed": 1},
        {"window": 2},
        {"min_count": 2},
    ],
)
def test_merging_other_settings_is_refused(other):
    words = build_word_space(generate_sentences())
    before = words.to_bytes()
    with pytest.raises(ValueError, match=rf"other settings \({next(iter(other))} "):
        words.merge(build_word_space([["new"]]), build_word_space(generate_sentences(), **other))
    with pytest.raises(TypeError, match="takes WordSpace arguments"):
        words.merge([words])
    assert words.to_bytes() == before


def test_docs_and_spans_are_read_in_lower_case_without_spaces():
    doc = spacy.blank("en")("Dogs  chew\nBones.")
    expected = build_word_space([["dogs", "chew", "bones", "."], ["bones", "."]]).to_bytes()
    assert build_word_space([doc, doc[-2:]]).to_bytes() == expected
    assert build_word_space(doc).frequency("DOGS") == 1


@pytest.mark.parametrize(
    ("invalid_text", "error_type"),
    [
        ("a string", TypeError),
        (None, TypeError),
        (["a", 7], TypeError),
        (["a", ""], ValueError),
        (["\ud800"], ValueError),
        ([["a"]], TypeError),
    ],
)
def test_failed_add_changes_nothing(invalid_text, error_type, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_BATCH_TOKEN_COUNT", 2)
    words = build_word_space(generate_sentences(20))
    before = words.to_bytes()
    with pytest.raises(error_type, match="(word|text) must "):
        words.add([["some", "new", "dog"], invalid_text])
    assert words.to_bytes() == before
    words.add([["newer", "some"]])
    assert (
        words.to_bytes()
        == build_word_space([*generate_sentences(20), ["newer", "some"]]).to_bytes()
    )


@pytest.mark.parametrize("limit_name", ["MAX_WORDS", "MAX_PAIRS"])
def test_size_limit_rejects_only_new_entries(limit_name, monkeypatch):
    monkeypatch.setattr(cooccurrence, limit_name, 3)
    words = build_word_space([["a", "b", "c"]])
    words.add([["a", "b"]])
    before = words.to_bytes()
    with pytest.raises(ValueError, match="limit of 3 distinct"):
        words.add([["c", "d"]])
    assert words.to_bytes() == before


def test_vector_table_above_limit_is_refused():
    words = build_word_space([list(map(str, range(100)))], method="plain", width=2**24)
    with pytest.raises(ValueError, match="limit of 2 GiB"):
        words.neighbours("1")


@pytest.mark.parametrize(
    "settings",
    [{"method": "svd"}, {"window": 17}, {"min_count": 0}, {"width": 4096}, {"nonzeros": 3}],
)
def test_invalid_setting_is_named_in_error(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        WordSpace(**settings)


def test_rare_words_have_no_vector_below_min_count():
    words = build_word_space([["a", "b", "a"]], min_count=2)
    assert [word in words for word in "abc"] == [True, False, False]
    with pytest.raises(KeyError, match="is 1, below the required 2"):
        words.vector("b")
    with pytest.raises(KeyError, match="is 0, below"):
        words.following("c")
    words.add([["b"]])
    assert words.vector("b").any()
    with pytest.raises(ValueError, match="No word reaches min_count=5"):
        WordSpace().to_vectors(spacy.blank("en").vocab)


def test_exported_vectors_generalize_classifier_to_unlabelled_words(tmp_path):
    words = build_word_space(generate_sentences())
    nlp = spacy.blank("en")
    nlp.vocab.vectors = words.to_vectors(nlp.vocab)
    assert nlp("dog").similarity(nlp("cat")) == pytest.approx(words.similarity("dog", "cat"), 1e-5)
    nlp.add_pipe("hdspace")
    nlp.add_pipe("hdspace_textcat", config={"reject": 0}).learn(["dog", "rice"], ["pet", "food"])
    nlp.to_disk(tmp_path)
    docs = spacy.load(tmp_path).pipe(["Cat", "fox", "owl", "soup", "cake", "bread"])
    assert [doc._.hd_label for doc in docs] == ["pet"] * 3 + ["food"] * 3
