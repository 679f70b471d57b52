"""`hdspace cluster`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...analysis.clustering import Clustering, cluster_texts
from ..console import (
    format_count,
    print_json,
    print_result,
    print_status,
    show_progress,
    truncate_text,
)
from ..dataset.column_schema import ColumnSchema
from ..dataset.row_parser import ParsedRow
from ..pipelines import LoadedPipeline, create_blank_pipeline, get_row_inputs, load_classifier
from ..table_output import TableOutput
from ..tables.table import RowBatch
from .options import build_data_source, get_input_paths

_COLUMN_NAMES = ("hd_cluster", "hd_cluster_name", "hd_cluster_similarity")


class _SelectedRows(NamedTuple):
    """The rows of `batch` to cluster, by index in the batch."""

    batch: RowBatch
    rows: dict[int, ParsedRow]


def run_command(args: Namespace) -> None:
    """Group unlabelled or rejected rows, describe each group and optionally write a copy."""
    output = TableOutput(args.output, get_input_paths(args.files), force=args.force)
    pipeline = load_classifier(args.model) if args.model else None
    if pipeline:
        nlp = pipeline.nlp
        encoder_name = pipeline.classifier.encoder.name
        schema = pipeline.schema.drop_training_columns()
        if args.reject is not None:
            pipeline.classifier.reject = args.reject
    elif args.reject is not None:
        raise ValueError("--reject applies to a model's predictions. Pass --model too.")
    else:
        nlp = create_blank_pipeline(args.lang)
        encoder_name = "hdspace"
        nlp.add_pipe(encoder_name)
        # Any number of labels then counts as labelled.
        schema = ColumnSchema(multi_label=True)
    source = build_data_source(args, args.files, schema, nlp)
    with source.open_tables() as tables:
        selections = []
        for parser in map(source.create_parser, tables):
            for parsed in parser.iter_batches():
                rows = parser.split_batch(parsed)
                rows = rows if args.all else _select_unlabelled(rows, pipeline)
                selections.append(_SelectedRows(parsed.batch, rows))
        all_rows = [*selection.rows.values() for selection in selections]
        if not all_rows:
            raise ValueError(
                f"There are no {'rejected' if pipeline else 'unlabelled'} rows to cluster. Pass "
                "--all to include the other rows."
            )
        with show_progress("Clustering", show_count=False):
            texts = [row.text for row in all_rows]
            clustering = cluster_texts(nlp, texts, args.clusters, encoder=encoder_name)
        if args.output:
            with output.open_writer(tables, _COLUMN_NAMES) as writer:
                start = 0
                for selection in selections:
                    writer.write_batch(
                        selection.batch, _build_columns(selection, clustering, start)
                    )
                    start += len(selection.rows)
            print_status(f"Wrote the clusters to {args.output}")
    _print_clusters(clustering, all_rows, as_json=args.json)


def _select_unlabelled(
    rows: dict[int, ParsedRow], pipeline: LoadedPipeline | None
) -> dict[int, ParsedRow]:
    """Select the rows that have no label in the file, and none from the model if there is one."""
    rows = {index: row for index, row in rows.items() if not row.labels}
    if pipeline is None:
        return rows
    labels = pipeline.classifier.predict_labels(get_row_inputs(list(rows.values())))
    return {index: row for (index, row), label in zip(rows.items(), labels) if not label}


def _build_columns(
    selection: _SelectedRows, clustering: Clustering, start: int
) -> list[list[int | None] | list[str | None] | np.ndarray]:
    """Build the added columns of one batch, whose first selected row is text number `start`."""
    row_count = len(selection.batch)
    numbers: list[int | None] = [None] * row_count
    names: list[str | None] = [None] * row_count
    similarities = np.full(row_count, np.nan)
    for text_index, row_index in enumerate(selection.rows, start):
        cluster_index = int(clustering.assignments[text_index])
        if cluster_index >= 0:
            numbers[row_index] = cluster_index + 1
            names[row_index] = clustering.clusters[cluster_index].name
            similarities[row_index] = clustering.cosines[text_index]
    return [numbers, names, similarities]


def _print_clusters(clustering: Clustering, rows: Sequence[ParsedRow], *, as_json: bool) -> None:
    if as_json:
        clusters = [
            {
                "cluster": number,
                "name": cluster.name,
                "keywords": cluster.keywords,
                "size": cluster.size,
                "examples": [
                    {"location": rows[index].location, "text": rows[index].text}
                    for index in cluster.example_indices
                ],
            }
            for number, cluster in enumerate(clustering.clusters, 1)
        ]
        print_json({"rows": len(rows), "clusters": clusters})
        return
    print_result(
        f"{format_count(len(rows), 'row')} in {format_count(len(clustering.clusters), 'cluster')}"
    )
    for number, cluster in enumerate(clustering.clusters, 1):
        print_result(
            f"\n{number}. {', '.join(cluster.keywords)} ({format_count(cluster.size, 'row')})"
        )
        for index in cluster.example_indices:
            print_result(f"   {rows[index].location}  {truncate_text(rows[index].text, 100)}")
