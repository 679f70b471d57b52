"""`doc._.hd_query` and `doc._.hd_answers`. A Doc stores plain values, so DocBin can save them."""

from typing import NamedTuple

from spacy.tokens import Doc

from ..pipeline.extensions import refuse_assignment

# The value is [relation, entity, is_inverse, answers]. A Doc without a query has no entry.
_RESULT_KEY = "hdspace.qa"


class Query(NamedTuple):
    """The logical form of a question.

    relation (str): The relation.
    entity (str): The entity that the question names, spelled as in the triples.
    is_inverse (bool): False if the entity is the subject and the answers are objects. True if
        the entity is the object and the answers are subjects.
    """

    relation: str
    entity: str
    is_inverse: bool


def register_extensions() -> None:
    """Register the extension attributes on Doc."""
    Doc.set_extension("hd_query", getter=_get_query, setter=refuse_assignment, force=True)
    Doc.set_extension("hd_answers", getter=_get_answers, setter=refuse_assignment, force=True)


def set_result(doc: Doc, query: Query | None, answers: list[str]) -> None:
    """Replace the values of both attributes."""
    if query is None:
        doc.user_data.pop(_RESULT_KEY, None)
    else:
        doc.user_data[_RESULT_KEY] = [*query, answers]


def _get_query(doc: Doc) -> Query | None:
    result = doc.user_data.get(_RESULT_KEY)
    return Query(*result[:-1]) if result else None


def _get_answers(doc: Doc) -> list[str]:
    result = doc.user_data.get(_RESULT_KEY)
    return list(result[-1]) if result else []
