"""`hdspace convert`."""

from argparse import Namespace

from spacy.tokens import DocBin

from ...atomic_io import write_bytes_atomically
from ..console import format_count, print_status, show_progress
from ..dataset.labelled_rows import read_labelled_rows
from ..output_paths import check_output_file
from ..pipelines import create_blank_pipeline, create_doc
from .options import build_data_source, build_training_schema, get_input_paths


def run_command(args: Namespace) -> None:
    """Write the labelled rows as a DocBin for `spacy train`."""
    if args.output.suffix != ".spacy":
        raise ValueError(f"spaCy reads only files that end in .spacy, got {args.output}.")
    check_output_file(args.output, get_input_paths(args.files), force=args.force)
    nlp = create_blank_pipeline(args.lang)
    schema = build_training_schema(args)
    rows = read_labelled_rows(build_data_source(args, args.files, schema, nlp))
    # textcat treats a label that is missing from `cats` as unknown, so absent labels need a 0.
    absent_cats = dict.fromkeys(sorted({*(row.labels or ()) for row in rows}), 0.0)
    doc_bin = DocBin(attrs=["ORTH", "NORM"], store_user_data=bool(schema.context_kinds))
    with show_progress("Converting", len(rows)) as add_progress:
        for row in rows:
            doc = create_doc(nlp, row)
            doc.cats = absent_cats | dict.fromkeys(row.labels or (), 1.0)
            doc_bin.add(doc)
            add_progress(1)
    write_bytes_atomically(args.output, doc_bin.to_bytes())
    print_status(f"Wrote {format_count(len(rows), 'Doc')} to {args.output}")
