"""A stand-in for a SentenceTransformer, so that tests need no PyTorch."""

import re
import zlib
from unittest.mock import MagicMock

import numpy as np


def embed_words(text):
    seeds = [zlib.crc32(word.encode()) for word in text.split()]
    return np.sum([np.random.default_rng(seed).normal(size=24) for seed in seeds], axis=0)


def make_parameter(value):
    parameter = MagicMock()
    sample = parameter.detach().flatten().__getitem__().float().cpu()
    sample.numpy.return_value = np.full(3, value, np.float32)
    return parameter


class FakeTokenizer:
    is_fast = True
    model_max_length = int(1e30)

    def __call__(self, text, **options):
        offsets = [match.span() for match in re.finditer(r"\S+", text)]
        return {"offset_mapping": offsets} if self.is_fast else {}

    def tokenize(self, text):
        return text.split()


class FakeTransformer:
    def __init__(self):
        self.max_seq_length = 40
        self.tokenizer = FakeTokenizer()
        self.weights = {"0.model.encoder.weight": 1.0}
        self.inputs = []

    def named_parameters(self):
        return [(name, make_parameter(value)) for name, value in self.weights.items()]

    def parameters(self):
        return [parameter for _, parameter in self.named_parameters()]

    def encode(self, texts, **options):
        self.inputs += texts
        return np.array([embed_words(text) for text in texts])
