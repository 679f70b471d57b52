"""The identities of the paper's section 2.1."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from spacy_hdspace.vsa import CleanupMemory, Space, bind, bundle, cosine, pair, sequence

spaces = st.builds(
    Space,
    width=st.sampled_from([2000, 2048, 3001]),
    nonzeros=st.just(20),
    seed=st.integers(0, 2**32 - 1),
)
names = st.lists(st.text(max_size=6), min_size=6, max_size=6, unique=True)
# Five standard deviations of the cosine between random vectors.
TOLERANCE = 5 / np.sqrt(2000)


def create_dense_seeds(space, names):
    return [space.seed_vector(name, dense=True) for name in names]


@given(spaces, st.text())
def test_seeds_are_balanced_ternary_or_bipolar(space, name):
    sparse = space.seed_vector(name)
    dense = space.seed_vector(name, dense=True)
    assert [(sparse == value).sum() for value in (1, -1, 0)] == [10, 10, space.width - 20]
    assert set(dense) == {1, -1}
    assert abs(dense.mean()) < TOLERANCE


@given(spaces, names)
def test_random_vectors_are_quasi_orthogonal(space, names):
    a, b = create_dense_seeds(space, names[:2])
    assert abs(cosine(a, b)) < TOLERANCE
    assert cosine(a, a) == pytest.approx(1)
    assert abs(cosine(space.seed_vector(names[0]), space.seed_vector(names[1]))) <= 0.21


@given(spaces, names)
def test_bundle_similarity_grows_with_the_weight_of_an_input(space, names):
    a, b, c, *others = create_dense_seeds(space, names)
    assert cosine(bundle(a, b, c), a) == pytest.approx(3**-0.5, abs=TOLERANCE)
    assert cosine(bundle(a, a, b, c), a) > cosine(bundle(a, b, c), a)
    assert cosine(bundle(a, b, c, *others), a) < cosine(bundle(a, b, c), a)
    assert_allclose(bundle(a, b, weights=[2, -1]), 2 * a - b)


@given(spaces, names)
def test_bind_is_dissimilar_to_inputs_isometric_and_self_inverse(space, names):
    a, b, c, q, *_ = create_dense_seeds(space, names)
    assert abs(cosine(bind(a, b), a)) < TOLERANCE
    similar = bundle(a, b, c)
    assert cosine(bind(q, a), bind(q, similar)) == pytest.approx(cosine(a, similar))
    assert_array_equal(bind(a, a), 1)
    assert_array_equal(bind(q, bind(q, a)), a)
    assert_array_equal(bind(q, similar), bundle(bind(q, a), bind(q, b), bind(q, c)))


@given(spaces, names)
def test_cleanup_memory_recovers_values_from_bound_pairs(space, names):
    x, y, z, a, b, c = create_dense_seeds(space, names)
    memory = CleanupMemory(space)
    for name, vector in zip("abc", (a, b, c)):
        memory.add(name, vector)
    record = bundle(bind(x, a), bind(y, b), bind(z, c))
    assert [memory.nearest(bind(key, record))[0][0] for key in (x, y, z)] == ["a", "b", "c"]


@given(spaces, names, st.text(max_size=6))
def test_permutation_is_isometric_invertible_and_distributive(space, names, role):
    a, b, *_ = create_dense_seeds(space, names)

    def permute(vector):
        return space.permute(vector, role)

    assert sorted(permute(np.arange(space.width))) == list(range(space.width))
    assert abs(cosine(permute(a), a)) < 2 * TOLERANCE
    assert cosine(permute(a), permute(a + b)) == pytest.approx(cosine(a, a + b))
    assert_array_equal(space.unpermute(permute(a), role), a)
    assert_array_equal(permute(bundle(a, b)), bundle(permute(a), permute(b)))
    assert_array_equal(permute(bind(a, b)), bind(permute(a), permute(b)))


@given(spaces, names)
def test_sequences_can_be_extended_and_decoded(space, names):
    a, b, c, d, *_ = create_dense_seeds(space, names)

    def permute(vector):
        return space.permute(vector, "next")

    summed = sequence(space, [a, b, c])
    multiplied = sequence(space, [a, b, c], product=True)
    assert_array_equal(summed, permute(permute(a)) + permute(b) + c)
    assert_array_equal(multiplied, permute(permute(a)) * permute(b) * c)
    assert_array_equal(sequence(space, [a, b, c, d]), permute(summed) + d)
    assert_array_equal(sequence(space, [a, b, c, d], product=True), permute(multiplied) * d)
    assert cosine(space.unpermute(summed, "next"), b) > 0.4
    assert_array_equal(space.unpermute(bind(multiplied, permute(permute(a)), c), "next"), b)


@given(spaces, names)
def test_pairs_nest(space, names):
    a, b, c, d = map(space.seed_vector, names[:4])
    nested = pair(space, pair(space, a, b), pair(space, c, d))
    paths = [(outer, inner) for outer in ("first", "second") for inner in ("first", "second")]
    permuted = [space.permute(space.permute(v, i), o) for v, (o, i) in zip((a, b, c, d), paths)]
    assert_array_equal(nested, sum(permuted))
    memory = CleanupMemory(space, names)
    results = [memory.nearest(space.unpermute(space.unpermute(nested, o), i)) for o, i in paths]
    assert [best[0][0] for best in results] == names[:4]


def test_zero_vector_has_cosine_zero():
    assert cosine(np.zeros(16), np.ones(16)) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Space(width="7"), "width must be an integer in .*, got '7'"),
        (lambda: Space(width=2**30), "width"),
        (lambda: Space(nonzeros=3), "even number"),
        (lambda: Space(seed=-1), "seed"),
        (lambda: bundle(np.ones(3), np.ones(4)), "equal shape"),
        (lambda: Space(width=16).permute(np.ones(17), "role"), "must have width 16"),
    ],
)
def test_invalid_input_error_names_the_parameter(call, message):
    with pytest.raises(ValueError, match=message):
        call()
