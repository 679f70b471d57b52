"""docs/text.md in plain Python. It shares no code with the package, and does not handle HTML."""

import re
import unicodedata
from itertools import islice, takewhile
from typing import NamedTuple

from hypothesis import strategies as st

INVISIBLE_MARKS = re.compile("[\u034f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]"
)
IDEOGRAPHS = re.compile(
    "[\u3005-\u3007\u3040-\u309f\u3400-\u9fff\ua000-\ua48f\uf900-\ufaff\U00020000-\U0003ffff]"
)
LETTER_CLASSES = {
    "K": re.compile("[\u30a0-\u30ff\u31f0-\u31ff]"),
    "V": re.compile("[เแโใไເແໂໃໄ]"),
    "C": re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"),
}
CASE_EXCEPTIONS = str.maketrans("İı’‘ʼ´", "ii''''")
STROKED_LETTERS = str.maketrans({**dict(zip("đðħłø", "ddhlo")), "æ": "ae", "œ": "oe"})
# Matches the output of `classify_character`, in which "n't" has been replaced with "NMM".
WORD_PATTERN = re.compile(r"[LN][LAM]*|K[KAM]*|V[AM]*(?:C[AM]*)?|[COM][AM]*")

SCRIPT_ALPHABETS = [
    "abnotDN'’ 12.,-!\n",
    "aeéÉİıIßẞæØđổậ\u0301\u0308\u00ad\u200e ",
    "ﬁＡｂ１²½™…‼，。ǆ¨ .!",
    "неЙёДаΣςάΐ ,",
    "لاكتاب\u064e\u0651\u0640أ١٢؟ שָׁלוֹם",
    "हिन्दीक़ि১ தமிழ்",
    "不没我卡。、のがカードｶﾞー々한국어 a1",
    "เแกข่าำิไม้๑ ລາວ ខ្មែរ မြန်",
    "😀👍🏽❤\ufe0f\u200d$€+≠_\t\x00\u3000a",
]
PHRASES = ["not", "DON'T", "n't", "never", "card", "cancelling", "A12", "1234567", ",", "...", "不"]
TEXTS = st.one_of(
    *(st.text(alphabet, max_size=24) for alphabet in SCRIPT_ALPHABETS),
    st.text("".join(SCRIPT_ALPHABETS), max_size=24),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="<&"), max_size=12),
    st.lists(st.sampled_from(PHRASES), max_size=14).map(" ".join),
)


class Word(NamedTuple):
    accented: str
    plain: str


def normalize_text(text):
    has_halfwidth_mark = re.search("[ﾞﾟ]", text)
    text = unicodedata.normalize("NFKC" if has_halfwidth_mark else "NFC", text)
    visible = [c for c in INVISIBLE_MARKS.sub("", text) if unicodedata.category(c) != "Cf"]
    return re.sub(r"(.)\1\1+", shorten_run, "".join(map(fold_character, visible)))


def fold_character(character):
    compatible = unicodedata.normalize("NFKC", character.translate(CASE_EXCEPTIONS))
    return unicodedata.normalize("NFKC", compatible.casefold()).translate(CASE_EXCEPTIONS)


def shorten_run(match):
    return match[0][:2] if classify_character(match[1]) in "OVS" else match[0]


def classify_character(character):
    """Return S(pace), A(ccent), M(ark), L(etter), K(atakana), V(owel), C(onsonant) or O(ther)."""
    category = unicodedata.category(character)
    if category in ("Zs", "Zl", "Zp", "Cc"):
        return "S"
    if ACCENTS.match(character):
        return "A"
    if category[0] == "M" or character in "ะาๅະາ":
        return "M"
    if category == "Nd":
        return "L"
    if category[0] not in "LN" or IDEOGRAPHS.match(character):
        return "O"
    return next((name for name, regex in LETTER_CLASSES.items() if regex.match(character)), "L")


def remove_accents(character):
    decomposed = unicodedata.normalize("NFD", character)
    if "가" <= character <= "힣":
        return decomposed
    return unicodedata.normalize("NFC", ACCENTS.sub("", decomposed)).translate(STROKED_LETTERS)


def split_words(text):
    text = normalize_text(text)
    classes = "NMM".join("".join(map(classify_character, part)) for part in text.split("n't"))
    words = [text[slice(*match.span())] for match in WORD_PATTERN.finditer(classes)]
    return [Word(word, "".join(map(remove_accents, word))) for word in words]


# Each function below takes the words without accents, and returns (symbol, weight) pairs.


def list_word_ngrams(words, min_length, max_length):
    features = []
    for length in range(min_length, max_length + 1):
        padded = ["¦", *words, "¦"] if length > 1 and words else words
        features += [(" ".join(padded[i : i + length]), 1) for i in range(len(padded) - length + 1)]
    return features


def list_word_pairs(words):
    return [(f"{word} {other}", 1) for i, word in enumerate(words) for other in words[i + 2 :][:2]]


def list_opening_words(words):
    return [(word, 0.75**index) for index, word in enumerate(words[:8])]


def list_stems(words, prefix_length):
    stems = [word[:prefix_length] for word in words if len(word) >= 4]
    return [(stem, 0.3 + 1 / rank) for rank, stem in enumerate(stems, 1)]


def list_shapes(words):
    shapes = ["".join("d" if c.isdecimal() else "x" for c in word) for word in words]
    return [(re.sub(r"(.)\1{4,}", r"\1" * 4, shape), 1) for shape in shapes if "d" in shape]


def list_character_ngrams(words, min_length, max_length, across_words):
    strings = [" ".join(words)] if across_words and words else words
    features = []
    for length in range(min_length, max_length + 1):
        for padded in (f" {string} " for string in strings):
            # No n-gram starts at the final space.
            starts = range(min(len(padded) - length + 1, len(padded) - 1))
            ngrams = [padded[start : start + length] for start in starts]
            if not ngrams and length == min_length and not across_words:
                ngrams = [padded]
            features += [(ngram, 1) for ngram in ngrams]
    return features


def list_negated_words(words, window_size, cues):
    features = []
    for index, word in enumerate(words):
        if word in cues:
            clause = takewhile(lambda other: other not in [*".,;:!?。、،؟"], words[index + 1 :])
            features += [(other, 1) for other in islice(clause, window_size)]
    return features


def list_leading_classes(words, classes):
    names = [classes[word] for word in words if word in classes]
    return [(name, 0.5**index) for index, name in enumerate(names[:5])]
