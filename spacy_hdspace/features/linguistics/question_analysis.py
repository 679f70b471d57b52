"""The target of a question: "city" in "which city", "river" in "the name of the river".

The rules use word order and parts of speech more than the parse, because parsers trained on news
misanalyze many questions. Saved models depend on their output.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..extraction.token_batch import TokenBatch
from .dependency_parse import NOUNS, VERBS, DependencyParse

_NOUN_PHRASE_POS = NOUNS | {"ADJ", "NUM", "DET", "ADV", "X", "SYM"}
_NOUN_PHRASE_PUNCTUATION = frozenset({"-", "``", "''", '"', "`", "."})
# The number of tokens that are searched for a target. It keeps the search linear in long texts.
_TARGET_WINDOW_SIZE = 24


class Question(NamedTuple):
    """A question or request. The integers are positions in the batch."""

    cue: int  # the question word, or the verb of a request such as "Name a river"
    is_request: bool
    target: int | None
    predicate: int
    asks_for_definition: bool = False


def find_questions(batch: TokenBatch) -> list[Question]:
    """Find the sentences of a batch that are questions or requests, and analyze them."""
    parse = batch.get_or_compute(DependencyParse)
    return [
        question
        for root, sentence in zip(parse.roots, parse.sentences)
        if (question := _analyze_sentence(parse, root, sentence))
    ]


def _analyze_sentence(parse: DependencyParse, root: int, sentence: list[int]) -> Question | None:
    predicate = parse.get_predicate(root)
    candidates = sentence if parse.words[sentence[-1]] == "?" else sentence[:2]
    for index, position in enumerate(candidates):
        if parse.is_listed(position, "question") or "PronType=Int" in parse.morph[position]:
            if index and parse.pos[sentence[index - 1]] in NOUNS and index + 2 < len(sentence):
                continue  # a relative pronoun
            following = sentence[index + 1 : index + _TARGET_WINDOW_SIZE]
            return Question(
                cue=position,
                is_request=False,
                target=_find_target(parse, position, following),
                predicate=predicate,
                asks_for_definition=_is_definition_question(parse, following),
            )
    first = sentence[0]
    if parse.pos[first] == "VERB" or parse.is_listed(first, "light_noun"):
        window = sentence[1:_TARGET_WINDOW_SIZE]
        following = [position for position in window if parse.pos[position] != "PRON"]
        target = _find_head_noun(parse, following)
        return Question(cue=first, is_request=True, target=target, predicate=predicate)
    return None


def _find_target(parse: DependencyParse, question_word: int, following: list[int]) -> int | None:
    # Position 0 is a boundary, so `position or fallback` only replaces None.
    if not following or parse.is_listed(question_word, "adverb_question"):
        return None
    first, *remainder = following
    if parse.is_listed(question_word, "degree_question"):
        if parse.is_listed(first, "quantity"):
            return _find_head_noun(parse, remainder, has_determiner=True) or first
        return first if parse.pos[first] in ("ADJ", "ADV") else None
    if parse.is_listed(first, "of"):
        return _find_head_noun(parse, remainder)
    if parse.pos[first] != "AUX" and not parse.is_listed(first, "possessive"):
        verb = first if parse.pos[first] == "VERB" else None
        return _find_head_noun(parse, following, has_determiner=True) or verb
    # "What is the capital" asks for a capital, but "What do bats eat" does not ask for a bat.
    if parse.relations[first] == "auxiliary" and parse.pos[parse.heads[first]] == "VERB":
        return parse.heads[first]
    if parse.is_listed(first, "do"):
        return next((position for position in remainder if parse.pos[position] == "VERB"), None)
    if _is_definition_question(parse, following):
        return None
    return _find_head_noun(parse, remainder)


def _is_definition_question(parse: DependencyParse, following: list[int]) -> bool:
    """Whether a copula and a bare or indefinite noun follow, as in "What is a caldera?"."""
    phrase = [position for position in following[1:] if parse.pos[position] != "PUNCT"]
    return (
        bool(phrase)
        and parse.pos[following[0]] == "AUX"
        and all(
            parse.pos[position] in NOUNS
            or parse.pos[position] in ("ADJ", "X")
            or "Definite=Ind" in parse.morph[position]
            for position in phrase
        )
    )


def _find_head_noun(
    parse: DependencyParse, positions: list[int], *, has_determiner: bool = False
) -> int | None:
    """Find the last noun of the phrase that `positions` starts with, skipping "name of" and so on.

    `has_determiner` means that the question word is the phrase's determiner, so the phrase ends
    at a possessive: "which city's mayor" asks for a city.
    """
    phrase = list(_iter_noun_phrase(parse, positions, has_determiner))
    nouns = [
        position
        for position in phrase
        if parse.pos[position] in NOUNS or parse.is_listed(position, "light_noun")
    ]
    if not nouns:
        return None
    head = nouns[-1]
    remainder = positions[len(phrase) :]
    if parse.is_listed(head, "light_noun") and remainder and parse.is_listed(remainder[0], "of"):
        return _find_head_noun(parse, remainder[1:]) or head
    return head


def _iter_noun_phrase(
    parse: DependencyParse, positions: list[int], has_determiner: bool
) -> Iterator[int]:
    previous_word = ""
    previous_pos = ""
    for index, position in enumerate(positions):
        pos = parse.pos[position]
        word = parse.words[position]
        next_word = parse.words[positions[index + 1]] if index + 1 < len(positions) else ""
        if parse.is_listed(position, "possessive"):
            if has_determiner or pos in VERBS:
                return
        elif "-" not in (previous_word, next_word):
            starts_next_phrase = previous_pos == "NOUN" and pos in ("DET", "ADV")
            continues_phrase = (
                pos in _NOUN_PHRASE_POS
                or word in _NOUN_PHRASE_PUNCTUATION
                or parse.deps[position] in ("amod", "compound", "poss", "nmod")
            )
            if starts_next_phrase or not continues_phrase:
                return
        previous_word = word
        previous_pos = pos
        yield position
