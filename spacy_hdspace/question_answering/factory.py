"""The `hdspace_qa` factory. spaCy imports this module for every pipeline, so imports are lazy."""

from spacy.language import Language
from spacy.pipeline import Pipe

from .extensions import register_extensions
lazy from .component import QuestionAnswerer

register_extensions()


@Language.factory(
    "hdspace_qa",
    assigns=["doc._.hd_query", "doc._.hd_answers"],
    default_config={"relation_scorer": "classifier"},
)
def make_question_answerer(nlp: Language, name: str, relation_scorer: str) -> Pipe:
    """Create the `hdspace_qa` component. docs/question-answering.md describes the setting."""
    return QuestionAnswerer(nlp, name, scorer_name=relation_scorer)
