import base64
import random

import numpy as np
import pytest

from spacy_hdspace.analysis.wordspace import WordSpace
from spacy_hdspace.serialization import deserialize_content, serialize_content

# Format 1: a plain space with a window of 2 that read "dogs chew bones" and "dogs chew".
SAMPLE = base64.b64decode(
    "c3BhY3lfaGRzcGFjZSB3b3Jkc3BhY2UgMSAyNDk5NzQ3NjA4CoWoc2V0dGluZ3OGpm1ldGhvZKVwbGFpbqV3aWR0"
    "aBCobm9uemVyb3MCpHNlZWQDpndpbmRvdwKpbWluX2NvdW50AaV3b3Jkc5OkZG9nc6RjaGV3pWJvbmVzq2ZyZXF1"
    "ZW5jaWVzxBgCAAAAAAAAAAIAAAAAAAAAAQAAAAAAAACka2V5c8QYEAAAAAAAAAAhAAAAAAAAACAAAAACAAAApmNv"
    "dW50c8QYAgAAAAAAAAABAAAAAAAAAAEAAAAAAAAA"
)


def read_sample_content():
    return deserialize_content("wordspace", SAMPLE, dict, "sample")


def pack_integers(*values):
    return np.array(values, "<i8").tobytes()


def test_format_1_sample_loads():
    words = WordSpace.from_bytes(SAMPLE)
    space = words.space
    assert (space.width, space.seed, words.words) == (16, 3, ("chew", "dogs", "bones"))
    right_context = 2 * space.seed_vector("chew") + space.seed_vector("bones")
    assert np.array_equal(words.vector("dogs"), space.permute(right_context, "right"))
    assert words.following("dogs") == [("chew", 1.0)]


def test_loaded_space_accepts_more_texts(tmp_path):
    words = WordSpace(min_count=1)
    path = tmp_path / "new" / "words.bin"
    words.to_disk(path)
    assert WordSpace.from_disk(path).words == ()
    words.add([["a", "b", "c"]])
    words.to_disk(str(path))
    loaded = WordSpace.from_disk(path)
    for word_space in (words, loaded):
        word_space.add([["d", "b", "a"]])
    assert loaded.neighbours("a") == words.neighbours("a")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"words\.bin .*checksum"):
        WordSpace.from_disk(path)


@pytest.mark.parametrize("method_name", ["from_disk", "from_bytes"])
def test_loading_on_instance_replaces_its_state(tmp_path, method_name):
    path = tmp_path / "words.bin"
    path.write_bytes(SAMPLE)
    words = WordSpace(min_count=1)
    words.add([["old", "text"]])
    assert words.words == ("old", "text")
    load = getattr(words, method_name)
    assert load(path if method_name == "from_disk" else SAMPLE) is words
    assert (words.space.width, words.words) == (16, ("chew", "dogs", "bones"))


def test_loading_on_class_returns_new_instance_for_each_call():
    first, second = map(WordSpace.from_bytes, [SAMPLE, WordSpace().to_bytes()])
    assert (first.words, second.words) == (("chew", "dogs", "bones"), ())


def test_failed_load_leaves_instance_unchanged():
    words = WordSpace.from_bytes(SAMPLE)
    before = words.to_bytes()
    content = read_sample_content()
    content["settings"]["width"] = 3
    with pytest.raises(ValueError, match="is damaged"):
        words.from_bytes(serialize_content("wordspace", content))
    assert words.to_bytes() == before


@pytest.mark.parametrize(
    "edit",
    [
        {"words": ["dogs", "dogs", "bones"]},
        {"words": ["dogs", "chew"]},
        {"words": ["dogs", "chew", 3]},
        {"frequencies": pack_integers(2, 0, 1)},
        {"counts": pack_integers(2, 1)},
        {"counts": pack_integers(2, -1, 1)},
        {"counts": pack_integers(2**62, 2**62, 1)},
        {"keys": pack_integers(16, 16, 32)},
        {"keys": pack_integers(-16, 16, 32)},
        {"keys": pack_integers(16, 32, 3 << 33)},
        {"keys": pack_integers(16, 32, 3 << 4)},
        {"keys": pack_integers(16, 32, 34)},
        {"settings": {"width": 16}},
    ],
)
def test_inconsistent_content_is_refused(edit):
    with pytest.raises(ValueError, match="is damaged"):
        WordSpace.from_bytes(serialize_content("wordspace", {**read_sample_content(), **edit}))


@pytest.mark.parametrize("trial_count", [100, pytest.param(1500, marks=pytest.mark.slow)])
def test_fuzzed_content_is_refused_or_gives_finite_results(trial_count):
    rng = random.Random(0)
    loaded_count = 0
    replacements = [None, -1, 0, 1, 64, 2**40, 0.5, "", "ppmi", "reflective", b"x", [], [[]], {}]
    for _ in range(trial_count):
        edited = read_sample_content()
        container = rng.choice([edited, edited, edited["settings"]])
        key = rng.choice(sorted(container))
        if isinstance(container[key], bytes) and rng.random() < 0.8:
            data = bytearray(container[key])
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            container[key] = bytes(data)
        else:
            container[key] = rng.choice(replacements)
        try:
            words = WordSpace.from_bytes(serialize_content("wordspace", edited))
        except ValueError as error:
            assert "is damaged" in str(error)
            continue
        loaded_count += 1
        words.merge(words)
        for word in words.words:
            assert np.isfinite([x for _, x in words.neighbours(word) + words.following(word)]).all()
    assert 0 < loaded_count < trial_count
