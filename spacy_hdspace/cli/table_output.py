"""Writing the input tables again with added columns, to a file or to standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..atomic_io import open_atomic_writer
from .output_paths import check_output_file
from .tables.formats import get_output_format
from .tables.table import Table
from .tables.writer import TableWriter, get_default_output_format, open_table_writer


class TableOutput:
    """The destination of an annotated copy. The constructor validates it.

    path (Path | None): The output file, or None for standard output.
    input_paths (Sequence[Path | None]): The inputs, which are never overwritten.
    force (bool): Whether an existing output file may be replaced.
    output_format (str | None): The format. Defaults to that of `path`, or else of the input.
    RAISES (ValueError): If `path` has an unknown suffix or must not be written.
    """

    def __init__(
        self,
        path: Path | None,
        input_paths: Sequence[Path | None],
        *,
        force: bool,
        output_format: str | None = None,
    ) -> None:
        self.path = path
        self._format = output_format
        if path:
            self._format = output_format or get_output_format(path)
            check_output_file(path, input_paths, force=force)

    @contextmanager
    def open_writer(
        self,
        tables: Sequence[Table],
        column_names: Sequence[str],
        list_separator: str | None = None,
    ) -> Iterator[TableWriter]:
        """Open a writer that adds `column_names` to `tables`. A file appears only on success."""
        with (
            open_atomic_writer(self.path) if self.path else nullcontext(sys.stdout.buffer) as file,
            open_table_writer(
                tables,
                file,
                output_format=self._format or get_default_output_format(tables),
                column_names=column_names,
                output_path=self.path,
                list_separator=list_separator or "; ",
            ) as writer,
        ):
            yield writer
