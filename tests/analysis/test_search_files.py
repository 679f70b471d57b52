import random
from pathlib import Path

import numpy as np
import pytest

from spacy_hdspace.analysis.search import Index
from spacy_hdspace.serialization import deserialize_content, serialize_content

SAMPLES = Path(__file__).parents[1] / "samples" / "format1"


@pytest.fixture
def index(word_nlp):
    index = Index(word_nlp)
    index.add(["dog ran", "cat sat", ""], ["a", 2, "empty"])
    return index


def test_removed_text_is_not_saved(index, tmp_path):
    index.to_disk(tmp_path / "before")
    index.add(["a secret"], ["secret"])
    index.remove("secret")
    index.to_disk(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_format_1_sample_stays_unweighted_through_edits_and_saving(build_word_pipeline, tmp_path):
    nlp = build_word_pipeline()
    nlp.get_pipe("hdspace").from_bytes((SAMPLES / "index_encoder.bin").read_bytes())
    index = Index(nlp).from_disk(SAMPLES / "index.bin")
    index.add(["dog ran"], ["new"])
    index.to_disk(tmp_path / "index")
    for copy in (index, Index(nlp).from_disk(tmp_path / "index")):
        assert not copy.weighted
        assert copy.search("cat", k=1) == [(2, pytest.approx(0.5**0.5))]
        assert [hit.id for hit in copy.search(where={"word": "dog"})] == ["a", "new"]
        assert copy.find_duplicates() == [("a", "new", 1)]
        assert "empty" in copy


def test_file_with_other_encoder_settings_is_refused(index, build_word_pipeline, tmp_path):
    Index(build_word_pipeline(seed=1)).to_disk(tmp_path / "other")
    with pytest.raises(ValueError, match="seed is 1, expected 0"):
        index.from_disk(tmp_path / "other")
    assert len(index) == 3


def test_truncated_file_is_refused(index, tmp_path):
    index.to_disk(path := tmp_path / "texts.index")
    data = path.read_bytes()
    for length in range(0, len(data), 37):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"texts\.index"):
            index.from_disk(path)


def corrupt_content(content, rng):
    """Change one byte of an array, or replace one value."""
    container = content
    key = rng.choice(list(content))
    if isinstance(content[key], list) and rng.random() < 0.9:
        container = content[key]
        key = rng.randrange(len(container))
    value = container[key]
    if isinstance(value, bytes) and rng.random() < 0.8:
        offset = rng.randrange(len(value))
        end = offset + rng.choice([1, 1, 1, 9])
        container[key] = value[:offset] + rng.randbytes(1) + value[end:]
    else:
        container[key] = rng.choice([None, -1, "a", "{}", b"", [], [[]], {}, 1.5])


@pytest.mark.parametrize("trial_count", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_fuzzed_content_is_refused_or_gives_finite_results(word_nlp, index, tmp_path, trial_count):
    index.to_disk(path := tmp_path / "index")
    data = path.read_bytes()
    rng = random.Random(0)
    error_messages = []
    for _ in range(trial_count):
        content = deserialize_content("index", data, dict, path)
        corrupt_content(content, rng)
        # With a valid checksum, so that the loader's own validation is reached.
        path.write_bytes(serialize_content("index", content))
        try:
            loaded = Index(word_nlp).from_disk(path)
        except ValueError as error:
            error_messages.append(str(error))
            continue
        assert np.isfinite([hit.cosine for hit in loaded.search("dog cat")]).all()
        assert np.isfinite([pair.cosine for pair in loaded.find_duplicates(0.1)]).all()
        assert np.isfinite(loaded.export(16)[1]).all()
    assert 0 < len(error_messages) < trial_count
    assert all(str(path) in message for message in error_messages)
