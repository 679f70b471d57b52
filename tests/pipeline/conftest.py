import pytest
import spacy

from tests.conftest import skip_or_fail_test


@pytest.fixture(scope="session")
def load_model():
    """Loads a new copy of one of spaCy's trained pipelines."""

    def load(name, **options):
        if not spacy.util.is_package(name):
            skip_or_fail_test(f"{name} is not installed: run `make install`")
        return spacy.load(name, **options)

    return load
