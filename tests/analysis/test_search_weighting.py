import math
from collections import Counter, defaultdict

import numpy as np
import pytest
import spacy

from spacy_hdspace.analysis.search import Index
from tests.helpers import TEXTS


def count_terms(nlp, text):
    """The sublinear counts of each family's features, scaled to the family's weight."""
    encoder = nlp.get_pipe("hdspace")
    counts = Counter((name, feature.symbol) for name, feature in encoder.features(nlp(text)))
    values = {term: 1 + math.log(count) for term, count in counts.items()}
    squared_norms = Counter()
    for (family, _), value in values.items():
        squared_norms[family] += value**2
    return {
        term: encoder.families[term[0]] * value / math.sqrt(squared_norms[term[0]])
        for term, value in values.items()
    }


def compute_expected_cosines(nlp, texts, query):
    """The formula in docs/similarity.md, on dicts."""
    rows = [count_terms(nlp, text) for text in texts]
    frequencies = Counter(term for row in rows for term in row)
    occurrences = defaultdict(list)
    for row in rows:
        for term, value in row.items():
            occurrences[term[0]].append((value**2, frequencies[term]))
    factors = {}
    for family, pairs in occurrences.items():
        total_mass = sum(mass for mass, _ in pairs)
        coverage = sum(mass for mass, frequency in pairs if frequency > 1) / total_mass
        coverage = (len(texts) * coverage + 20) / (len(texts) + 20)
        factors[family] = coverage**2 * (len(pairs) / len(texts)) ** 0.2

    def to_unit_vector(row):
        vector = {
            term: value
            * factors[term[0]]
            * (1 + math.log((1 + len(texts)) / (1 + frequencies[term]))) ** 0.75
            for term, value in row.items()
        }
        return {term: value / math.hypot(*vector.values()) for term, value in vector.items()}

    query_vector = to_unit_vector(count_terms(nlp, query))
    return [
        sum(value * query_vector.get(term, 0) for term, value in to_unit_vector(row).items())
        for row in rows
    ]


@pytest.mark.parametrize("query", ["my card my card", "send my balance to Zanzibar", TEXTS[3]])
def test_cosines_match_documented_formula(build_word_pipeline, query):
    families = {
        name: {"@hdspace_families": f"spacy_hdspace.{name}.v1"}
        for name in ("Words", "WordNgrams", "Characters")
    }
    weights = {"Words": 1.0, "WordNgrams": 0.5, "Characters": 2.0}
    nlp = build_word_pipeline(families=families, weights=weights)
    index = Index(nlp)
    index.add(TEXTS, range(len(TEXTS)))
    expected = dict(enumerate(compute_expected_cosines(nlp, TEXTS, query)))
    assert dict(index.search(query, k=len(TEXTS))) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("weighted", "expected_id"), [(True, 0), (False, 1)])
def test_rare_word_outweighs_common_words(blank_nlp, weighted, expected_id):
    nouns = ["fee", "pin", "app", "tax", "id", "job", "car", "key", "box", "map"] * 3
    texts = ["remortgage", *(f"can you help me with my {noun}" for noun in nouns)]
    index = Index(blank_nlp, weighted=weighted)
    index.add(texts, [0, *range(1, len(texts))])
    (hit,) = index.search("can you help me remortgage", k=1)
    assert min(hit.id, 1) == expected_id


@pytest.mark.parametrize("texts", [["dog"], ["dog", "cat"], ["кошка спит", "собака лает"]])
def test_collection_without_recurring_terms_is_searchable(blank_nlp, texts):
    index = Index(blank_nlp)
    index.add(texts, texts)
    assert index.search_batch(texts, k=1) == [[(text, pytest.approx(1))] for text in texts]


def test_word_vectors_keep_their_share_of_cosine():
    nlp = spacy.blank("en")
    rng = np.random.default_rng(0)
    animal, vehicle = rng.normal(size=(2, 32)).astype(np.float32)
    for word, topic in [("dog", animal), ("cat", animal), ("bus", vehicle), ("van", vehicle)]:
        nlp.vocab.set_vector(word, topic + 0.1 * rng.normal(size=32).astype(np.float32))
    nlp.add_pipe("hdspace")
    index = Index(nlp)
    index.add(["bus", "", "dog"], ["bus", "empty", "dog"])
    hit = index.search("cat")[0]
    unweighted_cosine = nlp("cat")._.hypervector @ nlp("dog")._.hypervector
    assert hit == ("dog", pytest.approx(unweighted_cosine, abs=0.1))
    assert index.search("dog", k=1) == [("dog", pytest.approx(1))]
