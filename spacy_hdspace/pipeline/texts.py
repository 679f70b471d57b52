"""The types that are accepted as a text, and their validation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple, TypeGuard, cast

from spacy.tokens import Doc, Span

from ..validation import check_unicode

# The limits of one chunk: the texts that are processed at the same time.
MAX_CHUNK_TEXT_COUNT = 1000
_MAX_CHUNK_LENGTH = 1_000_000


class TextWithContext(NamedTuple):
    """A string with the values that `doc._.hd_context` would hold for it."""

    text: str
    context: Mapping[str, object] | None


# A plain union, because isinstance rejects a `type` alias.
Text = str | Doc | Span | TextWithContext


class TextChunk(NamedTuple):
    """Consecutive valid texts, and whether all of them are strings."""

    texts: Sequence[Text]
    has_only_strings: bool


def iter_text_chunks(texts: Iterable[object], max_length: int) -> Iterator[TextChunk]:
    """Validate texts as `validate_text` does, and group them into chunks of bounded size."""
    check_iterable("texts", texts)
    for index, items in enumerate(batched(texts, MAX_CHUNK_TEXT_COUNT, strict=False)):
        if are_short_strings(items, max_length):
            yield TextChunk(items, has_only_strings=True)
            continue
        chunk: list[Text] = []
        chunk_length = 0
        for offset, item in enumerate(items):
            text = validate_text(item, index * MAX_CHUNK_TEXT_COUNT + offset, max_length)
            chunk.append(text)
            chunk_length += len(text.text if isinstance(text, TextWithContext) else text)
            if chunk_length >= _MAX_CHUNK_LENGTH or offset == len(items) - 1:
                yield TextChunk(chunk, all(isinstance(text, str) for text in chunk))
                chunk = []
                chunk_length = 0


def are_short_strings(items: Sequence[object], max_length: int) -> TypeGuard[Sequence[str]]:
    """Return whether all items are valid strings that fit in one chunk, without a Python loop."""
    if not {*map(type, items)} <= {str}:
        return False
    strings = cast("Sequence[str]", items)
    length = sum(map(len, strings))
    if length > max_length or length > _MAX_CHUNK_LENGTH:
        return False
    try:
        "".join(strings).encode()
    except UnicodeEncodeError:
        return False
    return True


def check_iterable(name: str, values: object) -> None:
    """Raise TypeError unless iterating over `values` yields one item per row."""
    if hasattr(values, "columns"):
        raise TypeError(
            f"{name} must have one item per row, got a {type(values).__name__}, which iterates "
            'over its columns. Pass one column: frame["name"], not frame[["name"]].'
        )
    if isinstance(values, Text | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list with one item per row, got {values!r:.60}.")


def validate_text(text: object, row: int, max_length: int) -> Text:
    """Validate one item of `texts`.

    text (object): The item.
    row (int): Its index, for the error message.
    max_length (int): The pipeline's `nlp.max_length`.
    RETURNS (Text): The item, with a str subclass converted to str.
    RAISES (TypeError): If the item is not a string, Doc or Span.
    RAISES (ValueError): If a string exceeds `max_length` or is not valid Unicode.
    """
    if isinstance(text, str):
        if len(text) > max_length:
            raise ValueError(
                f"The text in row {row} has {len(text):,} characters, and nlp.max_length is "
                f"{max_length:,}. Split the text, or raise that limit."
            )
        if not text.isascii():
            check_unicode(f"The text in row {row}", text)
        return str.__str__(text)
    if isinstance(text, Doc | Span):
        return text
    if isinstance(text, TextWithContext) and isinstance(text.text, str):
        return TextWithContext(str(validate_text(text.text, row, max_length)), text.context)
    raise TypeError(f"The text in row {row} must be a string, Doc or Span, got {text!r:.60}.")
