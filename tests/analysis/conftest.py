import pytest
import spacy


@pytest.fixture(scope="session")
def build_word_pipeline():
    """Builds a blank pipeline whose only features are words."""

    def build_pipeline(**config):
        nlp = spacy.blank("en")
        defaults = {
            "width": 4096,
            "defaults": False,
            "families": {"words": {"@hdspace_families": "spacy_hdspace.Words.v1"}},
            "weights": {"words": 1.0},
        }
        nlp.add_pipe("hdspace", config=defaults | config)
        return nlp

    return build_pipeline


@pytest.fixture(scope="module")
def word_nlp(build_word_pipeline):
    return build_word_pipeline()


@pytest.fixture(scope="module")
def blank_nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    return nlp
