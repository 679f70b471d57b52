"""Small model-written data, and shared pipeline builders."""

import random

import numpy as np
import spacy

INTENTS = {
    "card": [
        "my card has not arrived",
        "where is my new card",
        "I lost my card yesterday",
        "please send a replacement card",
        "the card was stolen from my bag",
    ],
    "transfer": [
        "how do I transfer money abroad",
        "my transfer is still pending",
        "send money to my sister",
        "cancel the bank transfer I made",
        "how long does a transfer take",
    ],
    "balance": [
        "what is my balance",
        "show my account balance",
        "how much is left in the account",
        "the balance looks wrong today",
        "check the balance of my savings",
    ],
}
TEXTS = [text for texts in INTENTS.values() for text in texts]
LABELS = [label for label, texts in INTENTS.items() for _ in texts]


def build_pipeline(nlp=None, encoder=None, **classifier_config):
    """Add both components, and return the pipeline and its classifier."""
    nlp = nlp or spacy.blank("en")
    nlp.add_pipe("hdspace", config=encoder or {})
    return nlp, nlp.add_pipe("hdspace_textcat", config=classifier_config)


def build_trained_pipeline(nlp=None, encoder=None, **classifier_config):
    """Like `build_pipeline`, after learning TEXTS with their indices as ids."""
    nlp, clf = build_pipeline(nlp, encoder, **classifier_config)
    clf.learn(TEXTS, LABELS, ids=range(len(TEXTS)))
    return nlp, clf


def build_vector_pipeline(texts, **classifier_config):
    """Like `build_pipeline`, with 4 random dimensions per word, which say little about a label."""
    nlp = spacy.blank("en")
    rng = np.random.default_rng(0)
    for word in sorted({*text.split() for text in texts}):
        nlp.vocab.set_vector(word, rng.normal(size=4).astype(np.float32))
    return build_pipeline(nlp, **classifier_config)


def generate_dataset(row_count, labels=8, seed=0, words=8):
    """Return synthetic texts and their labels.

    A text has two words of its label's topic and one of a random topic. The rest are common words.
    """
    rng = random.Random(seed)
    vocabulary_rng = random.Random(0)
    vocabulary = [
        "".join(vocabulary_rng.choices("bcdfglmnprstaeiou", k=6)) for _ in range(200 + 12 * labels)
    ]
    texts = []
    gold_labels = []
    for row in range(row_count):
        label = row % labels
        topics = [label, label, rng.randrange(labels)]
        tokens = [vocabulary[200 + 12 * topic + rng.randrange(12)] for topic in topics]
        tokens += rng.choices(vocabulary[:200], k=words - 3)
        texts.append(" ".join(rng.sample(tokens, len(tokens))))
        gold_labels.append(f"L{label}")
    return texts, gold_labels


def extract_symbols(nlp, text, role):
    """Return the symbols of a text's or Doc's features that have the given role."""
    doc = nlp(text) if isinstance(text, str) else text
    features = nlp.get_pipe("hdspace").features(doc)
    return [feature.symbol for _, feature in features if feature.role == role]


def compute_max_score_difference(first, second, texts):
    """Return the largest difference between the scores of two (pipeline, classifier) pairs."""
    assert first[1].labels == second[1].labels
    scores = [[clf.scores(doc) for doc in nlp.pipe(texts)] for nlp, clf in (first, second)]
    return max(abs(a[label] - b[label]) for a, b in zip(*scores) for label in a)
