"""Character n-grams as products of permuted dense seeds: "boo" is P(P(B)) * P(O) * O.

A dense seed is stored as sign bits (1 for -1), so an elementwise product is an exclusive or.
"""

from functools import lru_cache

import numpy as np

from .hash_table import factorize_keys
from .hashing import U64, finalize_splitmix64
from .jit import compile_buffer_kernel, compile_kernel
from .records import FeatureRecords
from .space import EncodingKind, Space

# A 64-bit symbol holds four 16-bit characters.
MAX_LETTERS = 4
# Each counter is one byte, and one 64-bit addition updates eight of them.
_MAX_COUNTER_VALUE = 255
_LOW_BIT_OF_EACH_BYTE = U64(0x0101010101010101)


@compile_buffer_kernel
def pack_letters(code_points: np.ndarray, start: int, end: int) -> np.uint64:
    """Pack characters into a symbol: the low 16 bits of each, with the last character lowest."""
    symbol = U64(0)
    for i in range(start, end):
        symbol = symbol << U64(16) | U64(code_points[i] & 0xFFFF)
    return symbol


def sum_ngram_products(space: Space, weighted: FeatureRecords) -> np.ndarray:
    """Sum each row's features of kind PRODUCT into a dense array of shape (row_count, width)."""
    ngrams = weighted.filter_items(space.kinds[weighted.items["family"]] == EncodingKind.PRODUCT)
    factors, factor_keys = _split_factors(ngrams.items)
    codes, first_indices = factorize_keys(factor_keys)
    sign_bits = np.empty((len(first_indices), _count_packed_words(space.width)), np.uint64)
    for code, factor in enumerate(factors[first_indices].tolist()):
        sign_bits[code] = _compute_sign_bits(space.width, space.seed, factor)
    weights = ngrams.items["weight"] / np.float32(np.sqrt(space.width))
    factor_codes = codes.reshape(-1, MAX_LETTERS)
    return _accumulate_products(sign_bits, factor_codes, weights, ngrams.offsets, space.width)


def _count_packed_words(width: int) -> int:
    """Count the uint64 words for `width` bits, padded to cache lines to avoid remainder loops."""
    return -(-width // 512) * 8


@lru_cache(maxsize=1024)
def _compute_sign_bits(width: int, seed: int, factor: int) -> np.ndarray:
    """Return the sign bits of a factor: a character's dense seed, permuted by its position.

    The vector is split into eight segments, and bit b of each byte belongs to segment b.
    """
    role = factor >> 32
    distance_from_end = factor >> 16 & 0xFFFF
    code_point = factor & 0xFFFF
    bits = np.zeros(64 * _count_packed_words(width), bool)
    if code_point:
        space = Space(width=width, seed=seed)
        seed_vector = space.seed_vector(chr(code_point), dense=True)
        bits[:width] = space.permute(seed_vector, role, distance_from_end) < 0
    return np.packbits(bits.reshape(8, -1), axis=0, bitorder="little")[0].view(np.uint64)


@compile_kernel
def _split_factors(ngrams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each n-gram's packed (role, position, character) factors, and their hashes."""
    factors = np.empty(len(ngrams) * MAX_LETTERS, np.uint64)
    keys = np.empty_like(factors)
    for i in range(len(factors)):
        ngram = ngrams[i // MAX_LETTERS]
        distance_from_end = U64(i % MAX_LETTERS)
        code_point = ngram.symbol >> U64(16) * distance_from_end & U64(0xFFFF)
        factors[i] = U64(ngram.role) << U64(32) | distance_from_end << U64(16) | code_point
        keys[i] = finalize_splitmix64(factors[i])
    return factors, keys


@compile_kernel
def _accumulate_products(
    sign_bits: np.ndarray,
    factor_codes: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    width: int,
) -> np.ndarray:
    """Sum the weighted products of each row.

    A row has few distinct weights, so n-grams are grouped by weight. Within a group the negative
    signs are counted in bytes, and the floating-point sum is updated once.
    """
    sums = np.zeros((len(offsets) - 1, width), np.float32)
    counters = np.zeros((8, sign_bits.shape[1]), np.uint64)
    negative_counts = counters.reshape(-1).view(np.uint8)
    products = np.empty((3, sign_bits.shape[1]), np.uint64)
    for row in range(len(sums)):
        row_sum = sums[row]
        start = offsets[row]
        order = start + np.argsort(weights[start : offsets[row + 1]], kind="mergesort")
        group_size = 0
        for rank, i in enumerate(order):
            _multiply_factors(products[group_size % 3], sign_bits, factor_codes[i])
            group_size += 1
            weight = weights[i]
            is_group_end = (
                group_size == _MAX_COUNTER_VALUE
                or rank + 1 == len(order)
                or weights[order[rank + 1]] != weight
            )
            if group_size % 3 == 0 or is_group_end:
                products[(group_size - 1) % 3 + 1 :] = 0
                _count_bits(counters, products)
            if is_group_end:
                for k in range(width):
                    row_sum[k] += weight * (
                        np.float32(group_size) - np.float32(2) * np.float32(negative_counts[k])
                    )
                    negative_counts[k] = 0
                group_size = 0
    return sums


@compile_kernel
def _multiply_factors(product: np.ndarray, sign_bits: np.ndarray, codes: np.ndarray) -> None:
    a = codes[0]
    b = codes[1]
    c = codes[2]
    d = codes[3]
    for k in range(len(product)):
        product[k] = sign_bits[a, k] ^ sign_bits[b, k] ^ sign_bits[c, k] ^ sign_bits[d, k]


@compile_kernel
def _count_bits(counters: np.ndarray, products: np.ndarray) -> None:
    """Add three rows of bits to the byte counters through a carry-save adder, overwriting them."""
    sum_bits = products[0]
    carry_bits = products[1]
    third_row = products[2]
    for k in range(len(sum_bits)):
        a = sum_bits[k]
        b = carry_bits[k]
        c = third_row[k]
        sum_bits[k] = a ^ b ^ c
        carry_bits[k] = a & b | (a ^ b) & c
    for bit in range(8):
        counter = counters[bit]
        shift = U64(bit)
        for k in range(len(sum_bits)):
            ones = sum_bits[k] >> shift & _LOW_BIT_OF_EACH_BYTE
            twos = carry_bits[k] >> shift & _LOW_BIT_OF_EACH_BYTE
            counter[k] += ones | twos << U64(1)
