"""Creating and loading pipelines for the commands, and passing rows to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..atomic_io import lock_path
from ..features.doc_data.context import set_context
from ..pipeline.classifier.component import Classifier
from ..pipeline.export import check_destination, save
from ..pipeline.texts import TextWithContext
from .console import show_progress
from .dataset.column_schema import ColumnSchema
from .dataset.row_parser import Context, ParsedRow
from .output_paths import check_writable


class LoadedPipeline(NamedTuple):
    """A pipeline, its classifier and its stored schema. `name` is its path or package name."""

    name: str
    nlp: Language
    classifier: Classifier
    schema: ColumnSchema


def create_blank_pipeline(language: str | None) -> Language:
    """Create a blank pipeline, by default in English. An unknown `language` is a ValueError."""
    try:
        return spacy.blank(language or "en")
    except ImportError as error:
        if "E048" not in str(error):
            raise
        raise ValueError(
            f"spaCy has no language {language!r}. Pass a code such as en or de, or xx for any."
        ) from None


def load_pipeline(name: str) -> Language:
    """Load a pipeline directory or package. Raises ValueError if `name` is neither."""
    # A directory takes precedence, since one named `models` may share its name with a package.
    if Path(name, "config.cfg").is_file():
        return spacy.load(Path(name))
    if spacy.util.is_package(name):
        return spacy.load(name)
    raise ValueError(
        f"{name} is neither a pipeline directory nor an installed pipeline. Create one with "
        "`hdspace train`, or install one of spaCy's with `python -m spacy download`."
    )


def load_classifier(name: str, *, allow_empty: bool = False) -> LoadedPipeline:
    """Load a pipeline and find its first trained classifier.

    name (str): The pipeline's directory or package name.
    allow_empty (bool): Whether to fall back to a classifier that has no labels.
    RETURNS (LoadedPipeline): The pipeline.
    RAISES (ValueError): If there is no such pipeline or classifier.
    """
    nlp = load_pipeline(name)
    classifiers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Classifier)]
    candidates = [pipe for pipe in classifiers if pipe.labels] or classifiers * allow_empty
    if not candidates:
        raise ValueError(f"{name} has no trained classifier. Create one with `hdspace train`.")
    schema = ColumnSchema.from_meta(nlp.meta, multi_label=candidates[0].multi_label)
    return LoadedPipeline(name, nlp, candidates[0], schema)


@contextmanager
def update_saved_pipeline(directory: str) -> Iterator[LoadedPipeline]:
    """Load a pipeline and, unless the block raises, save it, all under an exclusive lock.

    directory (str): The pipeline directory.
    YIELDS (LoadedPipeline): The pipeline to modify.
    RAISES (ValueError): If `directory` is not a replaceable pipeline with stored examples.
    """
    path = Path(directory).resolve()
    if not path.is_dir():
        raise ValueError(f"{directory} is not a directory. Create a model with `hdspace train`.")
    check_writable(path)
    with lock_path(path):
        check_destination(path)
        pipeline = load_classifier(directory, allow_empty=True)
        if pipeline.classifier.labels and not pipeline.classifier.has_examples:
            raise ValueError(
                f"{directory} was saved with --predict-only and has no examples. Update the full "
                "model, or train again."
            )
        yield pipeline
        save(pipeline.nlp, path)


def learn_rows(classifier: Classifier, rows: Sequence[ParsedRow]) -> None:
    """Add labelled rows to `classifier`. A row replaces any example with the same id."""
    labelled_rows = [row for row in rows if row.labels or classifier.multi_label]
    none_rows = [row for row in rows if not row.labels and not classifier.multi_label]
    with show_progress("Learning", len(labelled_rows)) as add_progress:
        classifier.learn(
            get_row_inputs(labelled_rows),
            get_row_labels(classifier, labelled_rows),
            ids=[row.id for row in labelled_rows],
            weights=[row.weight for row in labelled_rows],
            progress=add_progress,
        )
        if none_rows:
            classifier.learn_none(
                get_row_inputs(none_rows),
                ids=[row.id for row in none_rows],
                weights=[row.weight for row in none_rows],
            )
            classifier.calibrate()


def build_inputs(
    texts: Sequence[str], contexts: Sequence[Context | None] | None
) -> Sequence[str | TextWithContext]:
    """Combine texts and their optional contexts into the classifier's input type."""
    if contexts is None:
        return texts
    return [
        TextWithContext(text, context) if context else text
        for text, context in zip(texts, contexts)
    ]


def get_row_inputs(rows: Sequence[ParsedRow]) -> Sequence[str | TextWithContext]:
    """Return the classifier's input for each row."""
    return build_inputs([row.text for row in rows], [row.context for row in rows])


def get_row_labels(
    classifier: Classifier, rows: Sequence[ParsedRow]
) -> Sequence[list[str] | str | None]:
    """Return each row's labels: a list if multi-label, and else one label or None."""
    if classifier.multi_label:
        return [list(row.labels or ()) for row in rows]
    return [row.labels[0] if row.labels else None for row in rows]


def get_row_groups(rows: Sequence[ParsedRow]) -> dict[str, str] | None:
    """Return each row's cross-validation group by id, or None if no row has one."""
    if not any(row.group for row in rows):
        return None
    # A row with a blank cell is a group of its own.
    return {row.id: f"group {row.group}" if row.group else f"row {row.id}" for row in rows}


def create_doc(nlp: Language, row: ParsedRow) -> Doc:
    """Tokenize a row and attach its context. This adds the row's words to `nlp.vocab`."""
    doc = nlp.make_doc(row.text)
    set_context(doc, row.context)
    return doc
