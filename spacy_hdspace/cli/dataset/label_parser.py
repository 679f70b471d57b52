"""From a label cell to a list of labels. A cell that could be misread is an error."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...pipeline.classifier.labels import check_label
from ..tables.cells import Cell, format_cell
from .cell_parsers import is_error_value, parse_flag
from .column_schema import ColumnSchema

_SEPARATORS = ",;|\n"
_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
# These also occur inside ordinary labels, such as "sci/tech" and "food and drink".
_WEAK_SEPARATOR = re.compile(rf"[{_SEPARATORS}/+&#，、；]|\sand\s")
# A collection as Python, NumPy, JSON, R, Spark or PostgreSQL prints it.
_CONTAINER = re.compile(
    r"(?P<constructor>(?:frozen)?set|list|c|(?:np\.|Wrapped)?[aA]rray)?"
    r"(?P<opening>[\[({])(?P<body>.*?)(?:,\s*dtype=[^()]*)?[\])}]",
    re.DOTALL,
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"(?:np\.str_\(|u)?(?P<quoted>{_QUOTED})\)?|(?P<bare>[^,\s][^,]*)")
_CLOSING_BRACKETS = frozendict({"[": "]", "(": ")", "{": "}"})
_INDICATOR = re.compile(r"[01](?:\.0*)?|true|false", re.IGNORECASE)
_SPACED_INDICATORS = re.compile(r"[01](?:\.0*)?(\s+[01](?:\.0*)?)+")
_PROBABILITY = re.compile(r"0\.\d+|[01](?:\.0*)?")
_INDICATOR_HINT = (
    "is an indicator or probability vector, which does not name its labels. List the label names, "
    "or use one column per label with --flag-columns"
)


class ParsedLabels(NamedTuple):
    """What a row states about its labels.

    labels (tuple[str, ...] | None): None for an unlabelled row, and empty for "none of these".
    negated_labels (tuple[str, ...]): If `labels` is None, the labels that the row rules out.
    """

    labels: tuple[str, ...] | None = None
    negated_labels: tuple[str, ...] = ()


def parse_labels(cell: Cell, schema: ColumnSchema) -> ParsedLabels:
    """Parse a label cell: a string, a list, a mapping from label to flag, or a serialized one.

    cell (Cell): The cell.
    schema (ColumnSchema): The label options.
    RETURNS (ParsedLabels): The distinct labels in the cell's order, without the "none" label.
    RAISES (ValueError): If the cell is ambiguous, or has several labels for a single-label model.
    """
    if isinstance(cell, str) and not schema.literal_labels:
        if is_error_value(cell):
            return ParsedLabels()
        cell = _deserialize_container(format_cell(cell), multi_label=schema.multi_label)
    if isinstance(cell, dict) and isinstance(cell.get("choices"), list):
        # Label Studio's form for a row with several choices.
        cell = cell["choices"]
    if isinstance(cell, dict):
        flags = {format_cell(label): parse_flag(value) for label, value in cell.items()}
        labels = [label for label, flag in flags.items() if flag]
        if not labels:
            return ParsedLabels(negated_labels=tuple(x for x in flags if flags[x] is not None))
    else:
        labels = _split_labels(cell, schema)
        if not labels and not (schema.multi_label and cell == []):
            return ParsedLabels()
    if len(labels) > 1 and not schema.multi_label:
        if all(map(_INDICATOR.fullmatch, labels)):
            raise ValueError(f"It {_INDICATOR_HINT}")
        raise ValueError("It has several labels. Keep one, or train with --multi-label")
    return ParsedLabels(tuple(label for label in labels if label != schema.none_label))


def _split_labels(cell: Cell, schema: ColumnSchema) -> list[str]:
    if isinstance(cell, list):
        if any(isinstance(item, list | dict) for item in cell):
            raise ValueError("It has a nested list or object. Use a flat list of label names")
        labels = list(map(format_cell, cell))
    elif schema.label_separator:
        labels = format_cell(cell).split(schema.label_separator)
    elif schema.multi_label:
        labels = _SEPARATOR.split(format_cell(cell))
    else:
        labels = [format_cell(cell)]
    labels = [label.strip() for label in labels]
    if not schema.literal_labels:
        labels = list(map(_strip_label, labels))
        if _is_indicator_vector(labels):
            raise ValueError(f"It {_INDICATOR_HINT}")
    for label in labels:
        _check_not_fragment(label)
    return list(dict.fromkeys(filter(None, labels)))


def _deserialize_container(text: str, *, multi_label: bool) -> Cell:
    """Return the list or dict that `text` serializes, or else `text`."""
    match = _CONTAINER.fullmatch(text)
    if not match or text[-1] != _CLOSING_BRACKETS[match["opening"]]:
        return text
    body = match["body"].strip()
    if match["constructor"] and _CONTAINER.fullmatch(body):
        return _deserialize_container(body, multi_label=True)
    if match["opening"] == "{" and re.match(rf"({_QUOTED})\s*:", body):
        return _evaluate_literal(text)
    if _SPACED_INDICATORS.fullmatch(body):
        return list(body.split())
    items = list(_ITEM.finditer(body))
    if any(item["bare"] and re.search(r"[\[\]{}]", item["bare"]) for item in items):
        if re.match(r"[\[({]", body):
            return _evaluate_literal(text)
        return text  # Such as "[bug] [urgent]".
    is_single_word = len(items) == 1 and items[0]["bare"] and "," not in body
    if is_single_word and not match["constructor"]:
        # "(other)" and "[URGENT]" are ordinary labels, unless a row may have a list of labels.
        return body if multi_label and match["opening"] != "(" else text
    return [item["bare"] or _evaluate_literal(item["quoted"]) for item in items]


def _evaluate_literal(text: str) -> Cell:
    for parse in (json.loads, ast.literal_eval):
        try:
            # The round trip converts tuples to lists, and rejects what is not a cell value.
            return json.loads(json.dumps(parse(text)))
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    raise ValueError("It is not a valid JSON or Python literal. List the label names")


def _strip_label(label: str) -> str:
    """Remove the separators and quotes around `label`. Punctuation alone may be a label."""
    if any(map(str.isalnum, label)):
        label = label.strip(_SEPARATORS + " \t")
    return label[1:-1].strip() if re.fullmatch(_QUOTED, label) else label


def _check_not_fragment(label: str) -> None:
    try:
        check_label("label", label)
    except ValueError:
        raise ValueError(
            f"{label!r:.60} is part of a serialized list or mapping. Write the label names only"
        ) from None


def _is_indicator_vector(items: list[str]) -> bool:
    """Whether `items` cannot be label names. `[0, 1]` may be two integer labels."""
    if len(items) == 1:
        parts = re.split(r"[,;|\s]+", items[0])
        return len(parts) > 2 and _is_indicator_vector(parts)
    if all(map(_INDICATOR.fullmatch, items)):
        return len(set(items)) < len(items)
    return all(map(_PROBABILITY.fullmatch, items))


def check_label_set(
    locations: dict[tuple[str, ...], str], schema: ColumnSchema, known_labels: Collection[str]
) -> None:
    """Check for mistakes that are visible only when all rows are compared.

    locations (dict[tuple[str, ...], str]): For each distinct list of labels, its first row.
    schema (ColumnSchema): The label options.
    known_labels (Collection[str]): The model's labels, which are accepted as they are.
    RAISES (ValueError): If the lists are indicator vectors, or a label joins several labels.
    """
    if schema.literal_labels or schema.flag_columns:
        return
    label_locations = {
        label: locations[labels] for labels in reversed(locations) for label in labels
    }
    all_labels = {*label_locations, *known_labels}
    if all(len(labels) == 2 and all(map(_INDICATOR.fullmatch, labels)) for labels in locations):
        for labels, location in locations.items():
            raise ValueError(f"{location}: {list(labels)} {_INDICATOR_HINT}.")
    part_indices = defaultdict(set)
    for label in all_labels:
        for index, part in enumerate(_SEPARATOR.split(label)):
            part_indices[part.strip()].add(index)
    for label, location in reversed(label_locations.items()):
        if label not in known_labels and _is_joined_label(label, all_labels, part_indices):
            separator = _WEAK_SEPARATOR.findall(label)[0]
            if separator in _SEPARATORS and not schema.multi_label:
                option = "--multi-label"
            else:
                option = f"--multi-label --label-separator {separator!r}"
            raise ValueError(
                f"{location}: {label!r:.80} joins several labels. Train with {option}, or with "
                "--literal-labels if it is one label."
            )


def _is_joined_label(label: str, labels: set[str], part_indices: Mapping[str, set[int]]) -> bool:
    parts = [part.strip() for part in _WEAK_SEPARATOR.split(label)]
    if len(parts) > 1 and labels.issuperset(parts):
        return True
    # In a hierarchy such as "card|lost" and "card|stolen", each part has one index.
    parts = [part.strip() for part in _SEPARATOR.split(label) if part]
    return len(parts) > 1 and any(part in labels or len(part_indices[part]) > 1 for part in parts)
