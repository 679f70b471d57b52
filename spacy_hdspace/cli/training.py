"""The stages of `hdspace train` that are optional: tuning, and learning from unlabelled rows."""

from collections.abc import Sequence
from contextlib import ExitStack

from spacy.language import Language

from ..pipeline.classifier.component import Classifier
from .console import format_count, print_status, show_progress
from .dataset.labelled_rows import TrainingRows
from .dataset.row_parser import ParsedRow
from .pipelines import get_row_groups, get_row_inputs, get_row_labels
lazy from ..tuning import TuningReport, tune_pipeline


def tune_on_rows(classifier: Classifier, rows: Sequence[ParsedRow], timeout: float) -> Language:
    """Tune the classifier's pipeline on labelled rows, and print the report.

    classifier (Classifier): The classifier, which is not modified.
    rows (Sequence[ParsedRow]): The labelled rows.
    timeout (float): Seconds for the search.
    RETURNS (Language): A new pipeline that has learned the rows.
    RAISES (ValueError): If there are too few rows.
    """
    groups = get_row_groups(rows)
    with show_progress("Tuning", show_count=False):
        nlp = tune_pipeline(
            classifier.nlp,
            get_row_inputs(rows),
            get_row_labels(classifier, rows),
            timeout,
            ids=[row.id for row in rows],
            weights=[row.weight for row in rows],
            groups=list(groups.values()) if groups else None,
        )
    print_status(str(TuningReport.from_pipeline(nlp)))
    return nlp


def learn_unlabelled_rows(classifier: Classifier, rows: TrainingRows, teacher: str | None) -> None:
    """Infer and learn labels for the unlabelled rows, and print how many were used.

    classifier (Classifier): A classifier that has learned the labelled rows or descriptions.
    rows (TrainingRows): The training data.
    teacher (str | None): The sentence model. Without one, the classifier self-trains.
    """
    with ExitStack() as bars:
        current_stage = None
        previous_count = 0
        add_progress = None

        def show_stage(stage: str, completed: int, total: int) -> None:
            nonlocal current_stage, previous_count, add_progress
            if stage != current_stage or add_progress is None:
                bars.close()
                title = f"Unlabelled rows, {stage}"
                add_progress = bars.enter_context(show_progress(title, total, unit="steps"))
                current_stage = stage
                previous_count = 0
            add_progress(completed - previous_count)
            previous_count = completed

        # The teacher needs the texts of the labelled rows too. They are not learned again.
        inputs = get_row_inputs([*rows.unlabelled, *rows.labelled])
        ids = classifier.learn_unlabelled(inputs, teacher=teacher, progress=show_stage)
    learned_count = sum(map(bool, ids[: len(rows.unlabelled)]))
    print_status(
        f"Learned inferred labels for {learned_count:,} of "
        f"{format_count(len(rows.unlabelled), 'unlabelled row')}"
    )
