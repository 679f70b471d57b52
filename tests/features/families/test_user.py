import multiprocessing
import pickle
import threading

import numpy as np
import pytest
import spacy

import examples.style  # noqa: F401
from spacy_hdspace import Feature
from spacy_hdspace.features.families.user import UserFamily
from tests.helpers import build_pipeline, extract_symbols

STYLE = {"families": {"style": {"@hdspace_families": "style.v1"}}}

# Executed like a notebook cell, so that a worker cannot import it.
CLOSURE_SOURCE = """
@spacy.registry.hdspace_families(name)
def make_family(letters: int = 2):
    lock = threading.Lock() if holds_lock else None

    def extract_upper_case(doc):
        for token in doc:
            if token.is_upper and len(token) >= letters:
                yield Feature("case", f"upper {lock is None}", token.i, token.i + 1)

    return extract_upper_case
"""


def register_closure(holds_lock):
    """Register a family in this process only, and return its config block."""
    name = f"closure_{holds_lock}.v1"
    namespace = {"spacy": spacy, "threading": threading, "Feature": Feature}
    exec(CLOSURE_SOURCE, {**namespace, "__name__": "cell", "name": name, "holds_lock": holds_lock})
    return {"@hdspace_families": name, "letters": 3}


def test_user_family_extends_defaults():
    encoder = build_pipeline(encoder=STYLE)[0].get_pipe("hdspace")
    assert {"words", "style"} < set(encoder.families)


def test_user_family_replaces_defaults():
    nlp, clf = build_pipeline(encoder={**STYLE, "defaults": False})
    assert extract_symbols(nlp, "NO, the Cat", "case") == ["upper", "lower", "title"]
    clf.learn(["STOP THAT NOW!!!", "well, it is rather nice."], ["loud", "calm"])
    assert nlp("GIVE ME FOOD!")._.hd_label == "loud"


def test_loading_rejects_changed_family_arguments(tmp_path):
    nlp = build_pipeline(encoder=STYLE)[0]
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    np.testing.assert_array_equal(loaded("A b!")._.hypervector, nlp("A b!")._.hypervector)
    with pytest.raises(ValueError, match="config"):
        spacy.load(tmp_path, config={"components.hdspace.families.style.case": False})


@pytest.mark.parametrize(
    "item", ["ab", ("role", 3), Feature("r", "s", 0, 9), Feature("r", "s", weight=float("nan"))]
)
def test_invalid_feature_error_names_family(item):
    spacy.registry.hdspace_families.register("invalid.v1", func=lambda: lambda doc: [item])
    nlp = build_pipeline(encoder={"families": {"custom": {"@hdspace_families": "invalid.v1"}}})[0]
    with pytest.raises(ValueError, match="Family 'custom' yielded"):
        nlp("two words")


@pytest.mark.parametrize("holds_lock", [False, True])
def test_closure_family_survives_pickling(holds_lock):
    config = register_closure(holds_lock)
    family = UserFamily("upper", spacy.registry.resolve({"family": config})["family"], config)
    restored = pickle.loads(pickle.dumps(family))
    doc = spacy.blank("en")("NO STOP it")
    assert list(restored.function(doc)) == [Feature("case", f"upper {not holds_lock}", 1, 2)]


@pytest.mark.slow
def test_closure_families_run_in_forkserver_workers(monkeypatch):
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context("forkserver"))
    families = {"plain": register_closure(False), "locked": register_closure(True)}
    nlp = build_pipeline(encoder={"defaults": False, "families": families})[0]
    texts = ["NO STOP it", "HELP me"]
    expected = [nlp(text)._.hypervector for text in texts]
    actual = [doc._.hypervector for doc in nlp.pipe(texts, n_process=2, batch_size=1)]
    assert np.any(expected)
    np.testing.assert_array_equal(actual, expected)
