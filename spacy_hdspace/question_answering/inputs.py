"""Validation of triples and answers, before the component is changed."""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from os import PathLike
from typing import Any

from ..pipeline.classifier.inputs import materialize_iterable
from ..pipeline.texts import check_iterable
from ..validation import normalize_name
from .knowledge_base import Triple

_TRIPLE_FIELDS = ("subject", "relation", "object")


def parse_triples(triples: Iterable) -> list[Triple]:
    """Convert rows or a pandas DataFrame to triples of strings. Errors count rows from 0."""
    if isinstance(triples, str | PathLike):
        raise TypeError(
            f"triples must be rows or a DataFrame, got {triples!r:.60}. To read a file, pass "
            "pandas.read_csv(path, dtype=str, keep_default_na=False)."
        )
    if hasattr(triples, "itertuples"):
        triples = _iter_frame_rows(triples)
    check_iterable("triples", triples)
    # Equal names share one string object, which saves memory in a large knowledge base.
    names: dict[str, str] = {}
    parsed = []
    for row, triple in enumerate(triples):
        values = _unpack_triple(row, triple)
        subject, relation, object_ = (
            names.setdefault(name := _parse_value(f"The {field} in row {row}", value), name)
            for field, value in zip(_TRIPLE_FIELDS, values)
        )
        parsed.append((subject, relation, object_))
    return parsed


def parse_answers(answers: Iterable, question_count: int) -> list[list[str]]:
    """Convert one collection of answers per question to lists of strings."""
    answer_lists = []
    for row, values in enumerate(materialize_iterable("answers", answers, question_count)):
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise TypeError(
                f"The answers in row {row} must be a list, got {values!r:.60}. Pass a single "
                "answer as a list of one."
            )
        answer_lists.append([_parse_value(f"An answer in row {row}", value) for value in values])
    return answer_lists


def _iter_frame_rows(frame: Any) -> Iterable[tuple]:
    """Select the columns by name if the frame has all three names, and otherwise by position."""
    columns = {str(column).strip().lower(): column for column in frame.columns}
    if columns.keys() >= set(_TRIPLE_FIELDS):
        frame = frame[[columns[field] for field in _TRIPLE_FIELDS]]
    return frame.itertuples(index=False, name=None)


def _unpack_triple(row: int, triple: object) -> list:
    if isinstance(triple, Mapping):
        values = [triple[field] for field in _TRIPLE_FIELDS if field in triple]
    elif isinstance(triple, Iterable) and not isinstance(triple, str | bytes | Set):
        values = list(triple)
    else:
        values = []
    if len(values) != len(_TRIPLE_FIELDS):
        raise ValueError(
            f"The triple in row {row} must be (subject, relation, object), got {triple!r:.100}."
        )
    return values


def _parse_value(name: str, value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral) and math.isfinite(value):
        return str(value).removesuffix(".0")
    return normalize_name(name, value).strip()
