"""The normalization steps that depend on more than one character: HTML and composition."""

import html
import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal

# This byte never occurs in UTF-8.
TEXT_SEPARATOR = b"\xff"

# Only HTML's own names are tags: "<unk>", "<PERSON>" and "vector<int>" are text.
_TAG_NAMES = (
    "a|abbr|article|aside|b|big|blockquote|body|br|button|caption|center|cite|code|col|colgroup|"
    "dd|del|div|dl|dt|em|figcaption|figure|font|footer|form|h[1-6]|head|header|hr|html|i|iframe|"
    "img|input|ins|kbd|label|li|link|main|mark|meta|nav|o:p|ol|p|pre|q|s|script|section|small|"
    "span|strike|strong|style|sub|sup|table|tbody|td|tfoot|th|thead|title|tr|tt|u|ul|wbr"
)
# No alternative scans past the next "<", which keeps the search linear. Attributes need an "=",
# so that "x <a and b> y" is text.
_TAG = re.compile(
    r"<(?:(?:script|style)\b[^<>]*+>[^<]*+(?=</(?:script|style)>)"
    rf"|/?(?:{_TAG_NAMES})(?:\s*+/?|\s[^<>=]*+=[^<>]*+)>"
    r"|!(?:--|doctype\s)[^<>]*+>)",
    re.IGNORECASE | re.ASCII,
)
_CHARACTER_REFERENCE = re.compile(r"&(?:\w{2,31}|#\d{1,7}|#x[0-9a-f]{1,6});", re.I | re.ASCII)
# A format character, which segmentation ignores.
_PADDING = "\N{SOFT HYPHEN}"
_HALFWIDTH_VOICED_MARK = "\N{HALFWIDTH KATAKANA VOICED SOUND MARK}"
_HALFWIDTH_SEMI_VOICED_MARK = "\N{HALFWIDTH KATAKANA SEMI-VOICED SOUND MARK}"


def encode_texts(texts: Sequence[str]) -> bytes:
    """Prepare texts for the segmentation kernel.

    texts (Sequence[str]): The texts.
    RETURNS (bytes): The texts as UTF-8, without HTML, composed, and joined by TEXT_SEPARATOR.
    RAISES (UnicodeEncodeError): If a text has a lone surrogate.
    """
    prepared = [
        text
        if text.isascii() and "<" not in text and "&" not in text
        else compose_characters(remove_markup(text))
        for text in texts
    ]
    return TEXT_SEPARATOR.join(map(str.encode, prepared))


def remove_markup(text: str) -> str:
    """Replace HTML tags with spaces and decode character references.

    text (str): The text.
    RETURNS (str): A text of the same length, so that character offsets stay valid.
    """
    if "<" in text:
        text = _TAG.sub(lambda match: " " * len(match[0]), text)
    if "&" in text:
        text = _CHARACTER_REFERENCE.sub(_decode_reference, text)
    return text


def _decode_reference(match: re.Match[str]) -> str:
    # An upper-cased text has "&NBSP;", which HTML does not define.
    decoded = html.unescape(match[0])
    if decoded == match[0]:
        decoded = html.unescape(match[0].lower())
    return decoded.ljust(len(match[0]), _PADDING)


def compose_characters(text: str) -> str:
    """Join base characters with their combining marks.

    The character table applies the rest of NFKC. NFC returns at once for almost every text,
    whereas NFKC would rebuild each one that has a full-width comma.

    text (str): The text.
    RETURNS (str): The composed text, which can have another length.
    """
    return unicodedata.normalize(_select_normal_form(text), text)


def map_character_offsets(text: str, offsets: list[int]) -> list[int]:
    """Convert character offsets in a text to offsets in the form that `encode_texts` gives it.

    text (str): The original text.
    offsets (list[int]): Ascending offsets, from 0 to `len(text)`.
    RETURNS (list[int]): The converted offsets.
    """
    if text.isascii() and "&" not in text:
        return offsets
    text = remove_markup(text)
    composed = compose_characters(text)
    if composed == text:
        return offsets
    # An offset between a base character and its mark has no exact counterpart.
    form = _select_normal_form(text)
    lengths = (
        len(unicodedata.normalize(form, text[start:end])) for start, end in pairwise(offsets)
    )
    starts = [min(start, len(composed)) for start in accumulate(lengths, initial=0)]
    return [*starts[:-1], len(composed)]


def _select_normal_form(text: str) -> Literal["NFC", "NFKC"]:
    is_halfwidth = _HALFWIDTH_VOICED_MARK in text or _HALFWIDTH_SEMI_VOICED_MARK in text
    return "NFKC" if is_halfwidth else "NFC"
