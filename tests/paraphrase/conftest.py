import random

import pytest

WORDS = [f"{first}{second}" for first in ("ka", "lo", "mi", "nu", "pe") for second in "bcdfgrst"]


def generate_pair(rng, is_paraphrase):
    """A paraphrase swaps the two clauses. Its opposite swaps two words within a clause."""
    words = rng.sample(WORDS, 8)
    other = words[4:] + words[:4] if is_paraphrase else [words[2], words[1], words[0], *words[3:]]
    return " ".join(words), " ".join(other)


@pytest.fixture(scope="session")
def generate_pairs():
    def generate(count, seed=0):
        rng = random.Random(seed)
        # One pair in four is positive.
        labels = [index % 4 == 0 for index in range(count)]
        return [generate_pair(rng, label) for label in labels], labels

    return generate
