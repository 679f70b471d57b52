"""Encoders with explicit `.v2` families, so that no test here depends on the defaults."""

import numpy as np
import spacy

from tests.helpers import TEXTS

FAMILY_NAMES = (
    "Words",
    "WordNgrams",
    "WordPairs",
    "Opening",
    "Stems",
    "Shapes",
    "Characters",
    "Negation",
    "LeadingClasses",
)


def build_family_config(name, **settings):
    return {"@hdspace_families": f"spacy_hdspace.{name}.v2", **settings}


def build_v2_config(**extra_families):
    families = {name: build_family_config(name) for name in FAMILY_NAMES}
    return {"defaults": False, "families": families | extra_families}


def build_single_family_pipeline(name, nlp=None, **settings):
    nlp = nlp or spacy.blank("xx")
    families = {name: build_family_config(name, **settings)}
    nlp.add_pipe("hdspace", config={"defaults": False, "families": families})
    return nlp


def list_features(nlp, text):
    return [feature for _, feature in nlp.get_pipe("hdspace").features(nlp.make_doc(text))]


def list_symbols(nlp, text):
    return [feature.symbol for feature in list_features(nlp, text)]


def build_blank_with_vectors():
    nlp = spacy.blank("en")
    rng = np.random.default_rng(0)
    for word in sorted({*" ".join(TEXTS).split()})[::2]:
        nlp.vocab.set_vector(word, rng.normal(size=12).astype("f"))
    return nlp
