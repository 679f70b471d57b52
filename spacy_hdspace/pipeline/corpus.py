"""`spacy_hdspace.Corpus.v1`: spaCy's reader of `.spacy` files, retaining each Doc's context."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.training.corpus import create_docbin_reader

from ..features.doc_data.context import CONTEXT_KEY


def is_context_missing(example: Example) -> bool:
    """Return whether the reference Doc has context and the predicted Doc has none."""
    has_context = CONTEXT_KEY in example.reference.user_data
    return has_context and CONTEXT_KEY not in example.predicted.user_data


def copy_context(example: Example) -> None:
    """Copy the reference Doc's context to the predicted Doc, unless that has its own."""
    if is_context_missing(example):
        example.predicted.user_data[CONTEXT_KEY] = example.reference.user_data[CONTEXT_KEY]


def make_corpus(path: Path | None, limit: int = 0) -> Callable[[Language], Iterator[Example]]:
    """Create a corpus reader whose predicted Docs have the stored context.

    path (Path | None): A `.spacy` file, or a directory of them.
    limit (int): The maximum number of examples; 0 means no limit.
    RETURNS (Callable[[Language], Iterator[Example]]): The reader.
    """

    def read_examples(nlp: Language) -> Iterator[Example]:
        # Created here, so that `spacy debug config` passes before the paths are set.
        corpus = create_docbin_reader(path, gold_preproc=False, limit=limit)
        for example in corpus(nlp):
            copy_context(example)
            yield example

    return read_examples
