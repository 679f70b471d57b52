"""From a table's batches to texts, labels and context, one column at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, cast

from ..tables.cells import Cell, format_cell, format_cells
from ..tables.table import RowBatch, Table
from .cell_parsers import ContextValue, parse_context_value, parse_flag, parse_weight
from .column_schema import ColumnSchema
from .columns import resolve_columns
from .label_parser import ParsedLabels, parse_labels
from .skipped_rows import SkippedRowLog, format_row_error

type Context = dict[str, ContextValue]

_UNLABELLED = ParsedLabels()
_DISCARDING_VERDICTS = frozendict(answer="ignore", status="discarded", was_cancelled="true")
_LABEL_CACHE_SIZE = 2**14


class ParsedRow(NamedTuple):
    """One usable row.

    `labels` is None for an unlabelled row, and empty for "none of these". `location` is
    "TABLE:ROW", and `id` is the value of the id column, or else the location.
    """

    location: str
    row_number: int
    text: str
    context: Context | None
    labels: tuple[str, ...] | None
    negated_labels: tuple[str, ...]
    id: str
    weight: float
    group: str


class ParsedBatch(NamedTuple):
    """The usable rows of `batch`, as columns. `indices` holds each one's index in `batch`.

    `labels` and `contexts` are None if the table has no such columns.
    """

    batch: RowBatch
    indices: Sequence[int]
    texts: list[str]
    labels: list[ParsedLabels] | None
    contexts: list[Context] | None


class RowParser:
    """Parses the rows of one table, and reports those that it skips in `skipped_rows`.

    table (Table): The table.
    schema (ColumnSchema): The meaning of its columns.
    max_text_length (int): The length above which a text is skipped.
    require_labels (bool): Whether the rows are for training or evaluation. An invalid label,
        weight or context value is then an error, since other rows may have been misread too.
    strict (bool): Whether a row that would be skipped is an error.
    RAISES (ValueError): If the table lacks a required column.
    """

    def __init__(
        self,
        table: Table,
        schema: ColumnSchema,
        *,
        max_text_length: int,
        require_labels: bool,
        strict: bool,
    ) -> None:
        self.table = table
        self.columns = resolve_columns(table, schema, require_labels=require_labels)
        self.skipped_rows = SkippedRowLog(table.name, strict=strict)
        self._schema = schema
        self._max_text_length = max_text_length
        self._require_labels = require_labels
        self._parse_label_string = lru_cache(_LABEL_CACHE_SIZE)(
            partial(parse_labels, schema=schema)
        )

    def iter_batches(self, max_rows: int = 1000) -> Iterator[ParsedBatch]:
        """Parse the table in batches of at most `max_rows`. A table can be read only once."""
        yield from map(self._parse_batch, self.table.iter_batches(max_rows))
        self.skipped_rows.flush_ranges()

    def iter_rows(self, table_name: str | None = None) -> Iterator[ParsedRow]:
        """Parse the table row by row. `table_name` replaces the table's name in locations."""
        for parsed in self.iter_batches():
            yield from self.split_batch(parsed, table_name).values()

    def split_batch(
        self, parsed: ParsedBatch, table_name: str | None = None
    ) -> dict[int, ParsedRow]:
        """Convert a batch to rows with ids, weights and groups, keyed by index in the batch."""
        batch = parsed.batch
        ids, weights, groups = (
            [None] * len(batch) if column is None else batch.get_column(column)
            for column in (self.columns.id, self.columns.weight, self.columns.group)
        )
        rows = {}
        for offset, index in enumerate(parsed.indices):
            row_number = batch.row_numbers[index]
            labels = parsed.labels[offset] if parsed.labels else _UNLABELLED
            location = f"{table_name or self.table.name}:{row_number}"
            example_id = location if self.columns.id is None else format_cell(ids[index])
            weight = 1.0
            if labels != _UNLABELLED and not example_id:
                self.skipped_rows.add_row(row_number, "it has no id")
                continue
            if labels != _UNLABELLED and self.columns.weight is not None:
                try:
                    weight = self._parse_cell(parse_weight, weights[index], self.columns.weight)
                except ValueError as error:
                    raise self._build_row_error(batch, index, error) from None
            rows[index] = ParsedRow(
                location=location,
                row_number=row_number,
                text=parsed.texts[offset],
                context=parsed.contexts[offset] if parsed.contexts else None,
                labels=labels.labels,
                negated_labels=labels.negated_labels,
                id=example_id,
                weight=weight,
                group=format_cell(groups[index]),
            )
        return rows

    def _parse_batch(self, batch: RowBatch) -> ParsedBatch:
        # The value is the reason to skip the row, or None for a blank row.
        errors: dict[int, str | None] = dict(batch.errors)
        texts = self._parse_texts(batch, errors)
        labels = self._parse_label_columns(batch, errors)
        contexts = self._parse_contexts(batch, labels, errors)
        if not errors:
            return ParsedBatch(batch, range(len(batch)), texts, labels, contexts)
        for index, message in sorted(errors.items()):
            if message:
                self.skipped_rows.add_row(batch.row_numbers[index], message)
        indices = [index for index in range(len(batch)) if index not in errors]
        return ParsedBatch(
            batch=batch,
            indices=indices,
            texts=[texts[index] for index in indices],
            labels=labels and [labels[index] for index in indices],
            contexts=contexts and [contexts[index] for index in indices],
        )

    def _parse_texts(self, batch: RowBatch, errors: dict[int, str | None]) -> list[str]:
        # Valid batches take no per-row step in Python: each loop runs only after a failed check.
        columns = []
        for cells in map(batch.get_column, self.columns.text):
            if not {list, dict}.isdisjoint(map(type, cells)):
                for index, cell in enumerate(cells):
                    if isinstance(cell, list | dict):
                        errors.setdefault(index, "its text is a list or an object, not a string")
            columns.append(format_cells(cells))
        texts = columns[0]
        if len(columns) > 1:
            texts = ["\n".join(filter(None, parts)) for parts in zip(*columns)]
        limit = self._max_text_length
        if not all(texts) or max(map(len, texts), default=0) > limit:
            for index, text in enumerate(texts):
                if not text:
                    errors.setdefault(index, None if batch.is_blank(index) else "it has no text")
                elif len(text) > limit:
                    errors.setdefault(index, f"its text has over {limit:,} characters. Split it")
        return texts

    def _parse_label_columns(
        self, batch: RowBatch, errors: dict[int, str | None]
    ) -> list[ParsedLabels] | None:
        cells: list[Cell]
        parse: Callable[[Cell], ParsedLabels]
        if self.columns.flags:
            cells = list(map(list, zip(*map(batch.get_column, self.columns.flags.values()))))
            parse = self._parse_flags
        elif self.columns.label is not None:
            cells = batch.get_column(self.columns.label)
            parse = partial(self._parse_cell, self._parse_label_cell, column=self.columns.label)
        else:
            return None
        labels = [_UNLABELLED] * len(batch)
        for index, cell in enumerate(cells):
            if cell is not None and cell != "" and index not in errors:
                try:
                    labels[index] = parse(cell)
                except ValueError as error:
                    # In prediction, a label only decides whether the row is marked for review.
                    if self._require_labels:
                        raise self._build_row_error(batch, index, error) from None
        for name, column in self.columns.verdicts.items():
            for index, verdict in enumerate(format_cells(batch.get_column(column))):
                if verdict.lower() == _DISCARDING_VERDICTS[name]:
                    labels[index] = _UNLABELLED
                elif name == "answer" and verdict.lower() == "reject":
                    # Rejecting a set of labels does not say which of them are wrong.
                    rejected = labels[index].labels or ()
                    labels[index] = ParsedLabels(None, rejected if len(rejected) == 1 else ())
        return labels

    def _parse_label_cell(self, cell: Cell) -> ParsedLabels:
        if isinstance(cell, str):
            return self._parse_label_string(cell)
        return parse_labels(cell, self._schema)

    def _parse_flags(self, cells: Cell) -> ParsedLabels:
        flags = {
            label: self._parse_cell(parse_flag, cell, column)
            for (label, column), cell in zip(self.columns.flags.items(), cast(list[Cell], cells))
        }
        if all(flag is None for flag in flags.values()):
            return _UNLABELLED
        none_label = self._schema.none_label
        return ParsedLabels(tuple(label for label in flags if flags[label] and label != none_label))

    def _parse_contexts(
        self, batch: RowBatch, labels: list[ParsedLabels] | None, errors: dict[int, str | None]
    ) -> list[Context] | None:
        if not self.columns.context:
            return None
        contexts: list[Context] = [{} for _ in range(len(batch))]
        for name, column in self.columns.context.items():
            parse = partial(
                parse_context_value, kind=self._schema.context_kinds[name] or "category"
            )
            for index, cell in enumerate(batch.get_column(column)):
                is_unused = self._require_labels and labels and labels[index] == _UNLABELLED
                if index in errors or is_unused:
                    continue
                try:
                    contexts[index][name] = self._parse_cell(parse, cell, column)
                except ValueError as error:
                    if self._require_labels:
                        raise self._build_row_error(batch, index, error) from None
                    errors[index] = str(error)
        return contexts

    def _parse_cell[T](self, parse: Callable[[Cell], T], cell: Cell, column: int) -> T:
        """Call `parse`, and add the column name and the value to its error."""
        try:
            return parse(cell)
        except ValueError as error:
            name = self.table.header[column]
            raise ValueError(f"{name!r} is {format_cell(cell)!r:.60}. {error}") from None

    def _build_row_error(self, batch: RowBatch, index: int, error: ValueError) -> ValueError:
        return ValueError(format_row_error(self.table.name, batch.row_numbers[index], str(error)))
