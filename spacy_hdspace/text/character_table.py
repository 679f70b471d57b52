"""How each code point is normalized and how it joins its neighbours in a word.

Python's `unicodedata` is too slow to call for each character, so its answers are kept in a table
that a kernel reads. The table is filled one block at a time, as scripts are encountered.

An entry is 64 bits. From the lowest: the case-folded code point, the same without accents (0 if
either form has no character here), the join class that it continues, the join class that it
offers to the next character, the flags, and the index of the next entry of an expansion.
"""

import sys
import threading
import unicodedata
from functools import lru_cache

import numpy as np

CODE_POINT_MASK = 2**21 - 1
JOIN_CLASS_MASK = 7
UNACCENTED_SHIFT = 21
CONTINUES_SHIFT = 42
OFFERS_SHIFT = 45
IS_SPACE = 1 << 48
IS_MARK = 1 << 49
IS_DIGIT = 1 << 50
IS_PUNCTUATION = 1 << 51
IS_IGNORED = 1 << 52
# The rest of an expansion is in consecutive entries, from the index in `EXPANSION_STARTS`.
HAS_NEXT = 1 << 53

# A character continues a word if the previous one offers its join class.
NO_JOIN = 0
LETTER_JOIN = 1
KATAKANA_JOIN = 2
CONSONANT_JOIN = 3

_CODE_POINT_COUNT = sys.maxunicode + 1
_BLOCK_SIZE = 128
_MAX_EXPANSION_ENTRIES = 2**16

# Zeroed pages take no memory until a block is filled. An entry of 0 is not filled yet.
CHARACTER_TABLE = np.zeros(2 * _CODE_POINT_COUNT + _MAX_EXPANSION_ENTRIES, np.int64)
# CHARACTER_TABLE[EXPANSION_STARTS + code_point] is the index of the expansion's second entry.
EXPANSION_STARTS = _CODE_POINT_COUNT

type _Ranges = tuple[tuple[int, int], ...]

# Marks that writers routinely omit: Latin, Greek and Cyrillic accents, Hebrew points, Arabic
# vowel signs and the tatweel. The vowel signs of Indic and Southeast Asian scripts are letters.
_ACCENTS: _Ranges = (
    (0x0300, 0x036F),
    (0x0591, 0x05BD),
    (0x05BF, 0x05BF),
    (0x05C1, 0x05C2),
    (0x05C7, 0x05C7),
    (0x0640, 0x0640),
    (0x064B, 0x065F),
    (0x0670, 0x0670),
)
# The combining grapheme joiner and the variation selectors: invisible, but not in category Cf.
_INVISIBLE_MARKS: _Ranges = ((0x034F, 0x034F), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
# Han, Hiragana and Yi: each character is a word.
_IDEOGRAPHS: _Ranges = (
    (0x3005, 0x3007),
    (0x3040, 0x309F),
    (0x3400, 0x9FFF),
    (0xA000, 0xA48F),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_KATAKANA: _Ranges = ((0x30A0, 0x30FF), (0x31F0, 0x31FF))
# Thai, Lao, Myanmar and Khmer: a consonant with its vowel signs is a word.
_UNSPACED_ALPHABETS: _Ranges = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF))
_LEADING_VOWELS = frozenset("เแโใไເແໂໃໄ")
_TRAILING_VOWELS = frozenset("ะาๅະາ")
_HANGUL_SYLLABLES: _Ranges = ((0xAC00, 0xD7A3),)

# Turkish has two letters i, and an upper-case text does not say which language it is in.
_CASE_EXCEPTIONS = frozendict({"İ": "i", "ı": "i", "’": "'", "‘": "'", "ʼ": "'", "´": "'"})
# Letters whose diacritic is no combining mark.
_UNACCENTED_EXCEPTIONS = frozendict(
    {"đ": "d", "ð": "d", "ħ": "h", "ł": "l", "ø": "o", "æ": "ae", "œ": "oe"}
)


class _TableWriter:
    """Appends to CHARACTER_TABLE. Kernels in other threads may read it at any time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_index = 2 * _CODE_POINT_COUNT

    def fill_block(self, block: int) -> None:
        with self._lock:
            for code_point in range(block * _BLOCK_SIZE, (block + 1) * _BLOCK_SIZE):
                if not CHARACTER_TABLE[code_point]:
                    self._write_entries(code_point, _build_entries(chr(code_point)))

    def _write_entries(self, code_point: int, entries: list[int]) -> None:
        first, *rest = [entry | HAS_NEXT for entry in entries[:-1]] + entries[-1:]
        if rest:
            CHARACTER_TABLE[EXPANSION_STARTS + code_point] = self._next_index
            CHARACTER_TABLE[self._next_index : self._next_index + len(rest)] = rest
            self._next_index += len(rest)
        # Last, so that a reader never follows an expansion that is not written yet.
        CHARACTER_TABLE[code_point] = first


_writer = _TableWriter()


def register_characters(data: bytes) -> None:
    """Fill the table for every character of `data`, the output of `encode_texts`."""
    text = data.replace(b"\xff", b" ").decode()
    # Block 0 has the digits that other characters are normalized to.
    for block in {0, *(ord(character) // _BLOCK_SIZE for character in set(text))}:
        if not CHARACTER_TABLE[(block + 1) * _BLOCK_SIZE - 1]:
            _writer.fill_block(block)


@lru_cache(maxsize=4096)
def is_separator(character: str) -> bool:
    """Return whether a character starts no word, or only one of punctuation."""
    return all(
        entry & (IS_SPACE | IS_PUNCTUATION) or not entry >> UNACCENTED_SHIFT & CODE_POINT_MASK
        for entry in _build_entries(character)
    )


def _is_in(character: str, ranges: _Ranges) -> bool:
    code_point = ord(character)
    return any(first <= code_point <= last for first, last in ranges)


def _build_entries(character: str) -> list[int]:
    if unicodedata.category(character) == "Cf" or _is_in(character, _INVISIBLE_MARKS):
        return [IS_IGNORED]
    entries = []
    for folded in _fold_case(character):
        first, *rest = [ord(part) << UNACCENTED_SHIFT for part in _remove_accents(folded)] or [0]
        entries.append(ord(folded) | first | _classify_character(folded))
        entries += [entry | IS_MARK for entry in rest]
    return entries


def _fold_case(character: str) -> str:
    compatible = unicodedata.normalize("NFKC", _CASE_EXCEPTIONS.get(character, character))
    folded = unicodedata.normalize("NFKC", compatible.casefold())
    return "".join(_CASE_EXCEPTIONS.get(part, part) for part in folded)


def _remove_accents(character: str) -> str:
    decomposed = unicodedata.normalize("NFD", character)
    # Korean words are a few syllables long, so their n-grams are taken over letters.
    if _is_in(character, _HANGUL_SYLLABLES):
        return decomposed
    base = "".join(part for part in decomposed if not _is_in(part, _ACCENTS))
    base = unicodedata.normalize("NFC", base)
    return _UNACCENTED_EXCEPTIONS.get(base, base)


def _classify_character(character: str) -> int:
    """Return the join classes and flags of a normalized character."""
    category = unicodedata.category(character)
    if category[0] == "Z" or category == "Cc":
        return IS_SPACE
    if category[0] == "M" or character in _TRAILING_VOWELS or _is_in(character, _ACCENTS):
        return IS_MARK
    if category[0] == "P":
        return IS_PUNCTUATION
    if category == "Nd":
        return IS_DIGIT | _pack_join_classes(LETTER_JOIN, LETTER_JOIN)
    if category[0] not in "LN" or _is_in(character, _IDEOGRAPHS):
        return _pack_join_classes(NO_JOIN, NO_JOIN)
    if _is_in(character, _KATAKANA):
        return _pack_join_classes(KATAKANA_JOIN, KATAKANA_JOIN)
    if character in _LEADING_VOWELS:
        return _pack_join_classes(NO_JOIN, CONSONANT_JOIN)
    if _is_in(character, _UNSPACED_ALPHABETS):
        return _pack_join_classes(CONSONANT_JOIN, NO_JOIN)
    return _pack_join_classes(LETTER_JOIN, LETTER_JOIN)


def _pack_join_classes(continues: int, offers: int) -> int:
    """Return the bits of an entry that continues one join class and offers another."""
    return continues << CONTINUES_SHIFT | offers << OFFERS_SHIFT
