import random
import zlib
from typing import NamedTuple

import numpy as np
import pytest

LABEL_COUNT = 6
TOPIC_SIZE = 30


class Corpus(NamedTuple):
    """Texts of made-up words. Five examples of a label show only part of its topic's words."""

    topics: list[list[str]]
    common_words: list[str]

    def generate_text(self, rng, topic_indices):
        words = [word for index in topic_indices for word in rng.sample(self.topics[index], 3)]
        words += rng.sample(self.common_words, 3)
        return " ".join(rng.sample(words, len(words)))

    def generate_rows(self, counts, seed):
        """Return texts and labels, with `counts[i]` rows of topic i, or `counts` of each label."""
        rng = random.Random(seed)
        counts = [counts] * LABEL_COUNT if isinstance(counts, int) else counts
        indices = [index for index, count in enumerate(counts) for _ in range(count)]
        return [self.generate_text(rng, [i]) for i in indices], [f"L{i}" for i in indices]

    def generate_multi_label_rows(self, row_count, seed):
        rng = random.Random(seed)
        rows = [rng.sample(range(LABEL_COUNT), rng.randint(1, 2)) for _ in range(row_count)]
        texts = [self.generate_text(rng, row) for row in rows]
        return texts, [sorted(f"L{index}" for index in row) for row in rows]

    def embed_texts(self, texts):
        """A teacher for which the words of one topic are similar."""
        topic_by_word = {word: index for index, topic in enumerate(self.topics) for word in topic}
        embeddings = np.zeros((len(texts), 32))
        for row, text in enumerate(texts):
            for word in text.split():
                embeddings[row] += np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)
                if word in topic_by_word:
                    embeddings[row, topic_by_word[word]] += 6
        return embeddings


@pytest.fixture(scope="session")
def corpus():
    """The topics after the first LABEL_COUNT belong to no label."""
    rng = random.Random(0)

    def generate_words(count):
        return ["".join(rng.choices("bcdfglmnprstaeiou", k=7)) for _ in range(count)]

    return Corpus([generate_words(TOPIC_SIZE) for _ in range(LABEL_COUNT + 4)], generate_words(60))
