import os
import sys
from types import SimpleNamespace

import pytest
import spacy
from hypothesis import settings

from tests.fake_transformer import FakeTransformer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def skip_or_fail_test(reason):
    """Skip the test because a model or dataset is missing, or fail it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def load_english():
    """Return a function that loads en_core_web_sm, for tests that modify the pipeline."""
    if not spacy.util.is_package("en_core_web_sm"):
        skip_or_fail_test("en_core_web_sm is not installed: run `make install`")
    return lambda **options: spacy.load("en_core_web_sm", **options)


@pytest.fixture(scope="session")
def english(load_english):
    """en_core_web_sm with a default encoder. It is shared, so tests must not modify it."""
    nlp = load_english()
    nlp.add_pipe("hdspace")
    return nlp


@pytest.fixture
def transformer(monkeypatch):
    transformer = FakeTransformer()
    module = SimpleNamespace(SentenceTransformer=lambda name: transformer)
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    return transformer
