"""From texts to word ids and back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline.texts import TextWithContext, check_iterable, validate_text
from ..serialization import Content

# One id marks both the start and the end of a text.
BOUNDARY_ID = 0
UNKNOWN_ID = 1
RESERVED_ID_COUNT = 2

type InputText = str | Doc | Span


class TokenizedText(NamedTuple):
    """The tokens of a text other than whitespace, and whether whitespace follows each."""

    words: list[str]
    spaces: list[bool]


def tokenize_texts(nlp: Language, name: str, texts: Iterable[InputText]) -> Iterator[TokenizedText]:
    """Split strings with the tokenizer of `nlp`. Docs and spans keep their own tokens.

    nlp (Language): The pipeline. Its components do not run.
    name (str): The name of `texts` in error messages.
    texts (Iterable[str | Doc | Span]): The texts.
    YIELDS (TokenizedText): The tokens of each text.
    RAISES (TypeError): If `texts` is not an iterable of texts.
    RAISES (ValueError): If a string exceeds `nlp.max_length` or is not valid Unicode.
    """
    check_iterable(name, texts)
    for row, item in enumerate(texts):
        text = validate_text(item, row, nlp.max_length)
        if isinstance(text, TextWithContext):
            text = text.text
        tokenized = TokenizedText([], [])
        for token in nlp.make_doc(text) if isinstance(text, str) else text:
            if not token.is_space:
                tokenized.words.append(token.text)
                tokenized.spaces.append(bool(token.whitespace_))
            elif tokenized.spaces:
                tokenized.spaces[-1] = True
        yield tokenized


@dataclass(frozen=True)
class Vocabulary:
    """The known words, most frequent first, and their usual spacing.

    words (tuple[str, ...]): Word i has the id `RESERVED_ID_COUNT + i`.
    attach_left (frozenset[str]): The words that no space precedes, such as ",".
    attach_right (frozenset[str]): The words that no space follows, such as "(".
    """

    words: tuple[str, ...]
    attach_left: frozenset[str]
    attach_right: frozenset[str]

    @classmethod
    def build(cls, texts: Sequence[TokenizedText], min_count: int) -> Self:
        """Collect the words that occur at least `min_count` times.

        texts (Sequence[TokenizedText]): The training texts.
        min_count (int): The minimum frequency of a known word.
        RETURNS (Vocabulary): The vocabulary.
        RAISES (ValueError): If no word is frequent enough.
        """
        counts = Counter(*text.words for text in texts)
        words = tuple(word for word, count in counts.most_common() if count >= min_count)
        if not words:
            raise ValueError(
                f"No word occurs min_count={min_count} times in the {len(texts):,} training "
                "texts. Pass more texts, or lower min_count."
            )
        # A vote is +1 for an occurrence without a space and -1 for one with a space.
        left_votes: Counter[str] = Counter()
        for text in texts:
            for word, has_space in zip(text.words[1:], text.spaces):
                left_votes[word] += -1 if has_space else 1
        # A missing space that the next word explains, as in "yes,", is no vote for the first.
        right_votes: Counter[str] = Counter()
        for text in texts:
            for (word, next_word), has_space in zip(pairwise(text.words), text.spaces):
                if left_votes[next_word] <= 0:
                    right_votes[word] += -1 if has_space else 1
        return cls(
            words=words,
            attach_left=frozenset(word for word in words if left_votes[word] > 0),
            attach_right=frozenset(word for word in words if right_votes[word] > 0),
        )

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`."""
        return cls(
            words=tuple(content["words"]),
            attach_left=frozenset(content["attach_left"]),
            attach_right=frozenset(content["attach_right"]),
        )

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {
            "words": self.words,
            "attach_left": sorted(self.attach_left),
            "attach_right": sorted(self.attach_right),
        }

    def __len__(self) -> int:
        return RESERVED_ID_COUNT + len(self.words)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: word_id for word_id, word in enumerate(self.words, RESERVED_ID_COUNT)}

    def encode_words(self, words: Sequence[str]) -> np.ndarray:
        """Look up the id of each word, which is UNKNOWN_ID for an unknown one."""
        return np.array([self._ids.get(word, UNKNOWN_ID) for word in words], np.int32)

    def decode_ids(self, word_ids: Iterable[int], *, prefix: TokenizedText | None = None) -> str:
        """Join the known words `word_ids` into a string that starts with the tokens of `prefix`."""
        prefix = prefix or TokenizedText([], [])
        words = prefix.words + [self.words[word_id - RESERVED_ID_COUNT] for word_id in word_ids]
        spaces = prefix.spaces[:-1]
        spaces += [
            word not in self.attach_right and next_word not in self.attach_left
            for word, next_word in pairwise(words[len(spaces) :])
        ]
        return "".join(word + " " * space for word, space in zip(words, [*spaces, False]))
