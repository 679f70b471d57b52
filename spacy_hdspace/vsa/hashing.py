"""Hash functions that map names to symbols, and symbols to seeds and permutations.

Saved models depend on every constant in this module.
"""

import math
from collections.abc import Callable, Sequence, Sized
from functools import lru_cache
from itertools import accumulate
from typing import cast

import numpy as np

from .jit import compile_buffer_kernel, compile_inline, compile_kernel

U64 = np.uint64
# In a kernel an int is an int64. Numba compiles a function again for each literal passed to it,
# unless the literal is cast.
I64 = cast("Callable[[object], int]", np.int64)
GOLDEN_GAMMA = U64(0x9E3779B97F4A7C15)
FNV_OFFSET_BASIS = U64(0xCBF29CE484222325)
FNV_PRIME = U64(0x100000001B3)
_NO_CODE_POINT = np.uint32(0xFFFFFFFF)


def to_code_points(text: str) -> np.ndarray:
    """Return the code points of `text`, including lone surrogates, as a uint32 array."""
    # Numba would compile every kernel a second time for a read-only array.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


def compute_offsets(rows: Sequence[Sized]) -> np.ndarray:
    """Return the start of each row in their concatenation, followed by the total length."""
    return np.fromiter(accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)


def hash_symbols(names: Sequence[str]) -> np.ndarray:
    """Return the 64-bit symbol of each name."""
    symbols = np.empty(len(names), np.uint64)
    _hash_slices(to_code_points("".join(names)), compute_offsets(names), symbols)
    return symbols


@lru_cache(maxsize=4096)
def hash_role(name: str) -> int:
    """Return the 32-bit id of a role: the high half of its name's symbol."""
    return int(hash_symbols([name])[0]) >> 32


@compile_inline
def finalize_splitmix64(state: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finalizer, a bijection that mixes all bits."""
    state = (state ^ (state >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> U64(27))) * U64(0x94D049BB133111EB)
    return state ^ (state >> U64(31))


@compile_inline
def update_fnv1a(state: np.uint64, code_points: np.ndarray, start: int, end: int) -> np.uint64:
    """Update an FNV-1a state with `code_points[start:end]`, one code point per step."""
    index = U64(start)
    # The second test is always true. It stops the compiler from unrolling a loop of a few
    # iterations, whose remainder would cost another branch misprediction.
    while index < U64(end) and code_points[index] != _NO_CODE_POINT:
        state = (state ^ U64(code_points[index])) * FNV_PRIME
        index += U64(1)
    return state


@compile_inline
def hash_slice(code_points: np.ndarray, start: int, end: int) -> np.uint64:
    """Return the symbol of the name `code_points[start:end]`."""
    return finalize_splitmix64(update_fnv1a(FNV_OFFSET_BASIS, code_points, start, end))


@compile_buffer_kernel
def _hash_slices(code_points: np.ndarray, offsets: np.ndarray, symbols: np.ndarray) -> None:
    for i in range(len(symbols)):
        symbols[i] = hash_slice(code_points, offsets[i], offsets[i + 1])


@compile_inline
def compute_feature_key(family: int, role: int, symbol: np.uint64) -> np.uint64:
    """Return a 64-bit hash that identifies a feature."""
    return finalize_splitmix64(symbol + GOLDEN_GAMMA * (U64(role) << U64(8) | U64(family)))


@compile_inline
def compute_seed_entry(
    symbol: np.uint64, index: int, width: int, nonzeros: int, seed: int
) -> tuple[int | np.int64, np.int64]:
    """Return the coordinate and sign of the non-zero entry `index` of a symbol's seed.

    Each entry lies in its own segment of the vector, so entries cannot collide. The entries of
    a sparse seed form pairs of opposite sign; the signs of a dense seed are independent.
    """
    state = symbol + finalize_splitmix64(U64(seed) + GOLDEN_GAMMA)
    if nonzeros == width:
        sign_bit = np.int64(finalize_splitmix64(state + GOLDEN_GAMMA * U64(index)) & U64(1))
        return index, 1 - 2 * sign_bit
    # One hash serves a pair of entries: 1 bit for the signs and 31 bits for each coordinate.
    bits = finalize_splitmix64(state + GOLDEN_GAMMA * U64(index >> 1))
    segment_width = np.int64(np.uint32(width) // np.uint32(nonzeros))
    coordinate_bits = np.int64((bits >> U64(1 + 31 * (index & 1))) & U64(0x7FFFFFFF))
    coordinate = index * segment_width + (coordinate_bits * segment_width >> 31)
    return coordinate, 1 - 2 * ((np.int64(bits & U64(1)) + index) & 1)


@compile_buffer_kernel
def compute_permutation(role: int, width: int, seed: int) -> tuple[np.int64, np.int64]:
    """Return (stride, shift): the role maps coordinate i to (stride * i + shift) % width."""
    bits = finalize_splitmix64(finalize_splitmix64(U64(seed)) + GOLDEN_GAMMA * U64(role))
    stride = np.int64(bits >> U64(32))
    shift = np.int64(bits & U64(0xFFFFFFFF))
    # The map is a bijection only if stride and width are coprime.
    if width & (width - 1) == 0:
        return stride & (width - 1) | 1, shift & (width - 1)
    stride %= width
    while math.gcd(stride, width) != 1:
        stride += 1
    return stride, shift % width


@compile_inline
def permute_coordinate(coordinate: int, stride: int, shift: int, width: int) -> int:
    """Return (stride * coordinate + shift) % width, without a division for a power of two."""
    unreduced = stride * coordinate + shift
    return unreduced & (width - 1) if width & (width - 1) == 0 else unreduced % width


@compile_kernel
def compute_seed_entries(
    symbols: np.ndarray, width: int, nonzeros: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates and signs of the seeds, each of shape (len(symbols), nonzeros)."""
    coordinates = np.empty((len(symbols), nonzeros), np.int64)
    signs = np.empty((len(symbols), nonzeros), np.float32)
    for i in range(len(symbols)):
        for j in range(nonzeros):
            coordinate, sign = compute_seed_entry(symbols[i], j, width, nonzeros, seed)
            coordinates[i, j] = coordinate
            signs[i, j] = sign
    return coordinates, signs
