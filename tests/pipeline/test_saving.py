"""Serialization of the encoder and the classifier: round trips, corrupt files and old files."""

import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_hdspace.features.defaults import DEFAULT_WEIGHTS
from spacy_hdspace.pipeline import encoder_config
from spacy_hdspace.serialization import FORMAT_VERSION, serialize_content
from tests.helpers import (
    TEXTS,
    build_pipeline,
    build_trained_pipeline,
    compute_max_score_difference,
    generate_dataset,
)

SAMPLES = Path(__file__).parent.parent / "samples" / "format1"


@pytest.mark.parametrize("settings", [{}, {"method": "centroid"}, {"multi_label": True}])
@pytest.mark.parametrize("medium", ["disk", "bytes"])
def test_round_trip_preserves_results_and_bytes(settings, medium, tmp_path):
    nlp, classifier = build_trained_pipeline(**settings)
    if medium == "disk":
        nlp.to_disk(tmp_path)
        loaded = spacy.load(tmp_path)
    else:
        loaded, _ = build_pipeline(**settings)
        loaded.from_bytes(nlp.to_bytes())
    assert loaded(TEXTS[0])._.hd_results == nlp(TEXTS[0])._.hd_results
    assert loaded.get_pipe("hdspace_textcat").to_bytes() == classifier.to_bytes()


def test_round_trip_of_streamed_fields_preserves_bytes(tmp_path):
    """With this many labels and examples, mask and records exceed the streaming threshold."""
    _, classifier = build_pipeline(method="centroid")
    classifier.learn(*generate_dataset(1200, 100))
    classifier.to_disk(tmp_path)
    _, loaded = build_pipeline(method="centroid")
    assert loaded.from_disk(tmp_path).to_bytes() == classifier.to_bytes()


def test_saved_settings_override_changed_defaults(tmp_path, monkeypatch):
    nlp, classifier = build_trained_pipeline()
    nlp.to_disk(tmp_path)
    monkeypatch.setattr(encoder_config, "DEFAULT_WEIGHTS", {**DEFAULT_WEIGHTS, "words": 9.0})
    assert build_pipeline()[0].get_pipe("hdspace").space != nlp.get_pipe("hdspace").space
    loaded = spacy.load(tmp_path)
    loaded_pair = (loaded, loaded.get_pipe("hdspace_textcat"))
    assert compute_max_score_difference((nlp, classifier), loaded_pair, TEXTS) == 0


@pytest.mark.parametrize("file", ["hdspace/encoder.bin", "hdspace_textcat/classifier.bin"])
@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda data: data[: len(data) // 2], "truncated or was edited"),
        (lambda data: data[:-9] + b"!" + data[-8:], "truncated or was edited"),
        (lambda data: data.replace(b" %d " % FORMAT_VERSION, b" 99 ", 1), "has format 99"),
        (lambda data: b"", "is not a spacy_hdspace"),
    ],
)
def test_corrupt_file_error_names_the_file(tmp_path, file, corrupt, message):
    nlp, _ = build_trained_pipeline()
    nlp.to_disk(tmp_path)
    path = tmp_path / file
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{path.name} .*{message}"):
        spacy.load(tmp_path)


def mutate_value(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_value(value[key], rng)
        return value
    if isinstance(value, bytes) and value and rng.random() < 0.9:
        index = rng.randrange(len(value))
        return value[:index] + rng.choice([b"", rng.randbytes(1), b"\xff"]) + value[index + 1 :]
    return rng.choice([None, -1, 2**40, "x", [], {}, b"", 1.5])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("iteration_count", [60, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("name", "kind"), [("hdspace", "encoder"), ("hdspace_textcat", "classifier")]
)
def test_fuzzed_content_raises_value_error_or_loads(name, kind, iteration_count):
    """The checksum is valid, so only the loader's validation protects the kernels."""
    nlp, classifier = build_trained_pipeline(encoder={"width": 256})
    component = nlp.get_pipe(name)
    data = component.to_bytes()
    rng = random.Random(0)
    outcomes = set()
    for _ in range(iteration_count):
        component.from_bytes(data)
        content = mutate_value(srsly.msgpack_loads(data.partition(b"\n")[2]), rng)
        try:
            component.from_bytes(serialize_content(kind, content))
        except ValueError:
            outcomes.add("refused")
            assert component.to_bytes() == data
            continue
        outcomes.add("loaded")
        # A valid but different encoder no longer matches the classifier.
        with suppress(ValueError):
            if (doc := nlp("my card")).cats:
                classifier.explain(doc)
    assert outcomes == {"refused", "loaded"}


@pytest.mark.parametrize("kind", ["refined", "centroid", "multi_label", "export"])
def test_format_1_components_give_recorded_scores(kind, load_english):
    """The samples are never regenerated: users hold files like them."""
    expected = srsly.read_json(SAMPLES / "expected.json")[kind]
    settings = {"centroid": {"method": "centroid"}, "multi_label": {"multi_label": True}}
    # A saved pipeline has its cost in config.cfg, which these component files come without.
    nlp, classifier = build_pipeline(load_english(), cost=3.0, **settings.get(kind, {}))
    nlp.get_pipe("hdspace").from_bytes((SAMPLES / "encoder.bin").read_bytes())
    classifier.from_bytes((SAMPLES / f"{kind}.bin").read_bytes())
    [stored_doc] = DocBin().from_disk(SAMPLES / "docs.bin").get_docs(nlp.vocab)
    new_doc = nlp.make_doc(stored_doc.text)
    new_doc._.hd_context = stored_doc._.hd_context
    np.testing.assert_allclose(nlp(new_doc)._.hypervector, stored_doc._.hypervector, atol=1e-5)
    assert classifier.scores(stored_doc) == pytest.approx(expected, abs=1e-5)
    assert stored_doc._.hd_label == "card"
    if kind != "export":
        classifier.calibrate()
        assert classifier.scores(stored_doc) == pytest.approx(expected, abs=0.01)
