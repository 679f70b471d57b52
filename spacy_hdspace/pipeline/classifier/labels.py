"""Checks for labels that are artifacts of how the data was serialized. Imports no spaCy."""

import re
from collections.abc import Collection, Container, Iterable, Sequence
from numbers import Real

import numpy as np

_SEPARATORS = ",;|"
_INDICATOR_PATTERN = re.compile(rf"[01]([{_SEPARATORS}\s]+[01])+")
_SEPARATOR_PATTERN = re.compile(f"[{_SEPARATORS}]")
_CONTAINER_PATTERN = re.compile(
    r"""
      \w* [\[({]+ \s* ['"] .*                           # ['a', 'b']  ('a',)  {"a": 1}  c("a")
    | (\w+\()? [\[{] (.*[,;|'"].* | [-\d.\s]*) [\]}] \)?  # [a, b]  {a,b}  [1 0 0]  []
    | (set|frozenset|tuple|list)? \(\)                  # ()  set()
    | \( [-\d.\s]+ , ([-\d.,\s]*) \)                    # (1, 2)
    | [\[{] [^\])}]* \w [^\])}]*                        # [a     the first part of a split list
    | [^\[({]* \w [^\[({]* ([\]}] | ['"]\))             # 'b']   the last part of a split list
    """,
    re.VERBOSE | re.DOTALL,
)
# Only both ends of a longer label are matched, which bounds backtracking.
_MAX_MATCHED_LENGTH = 200


def check_label(name: str, label: str) -> None:
    """Refuse a label that is a serialized container, a fragment of one, or has a stray separator.

    name (str): The subject of the error message, such as "The label in row 3".
    label (str): The label.
    RAISES (ValueError): If the label is such an artifact.
    """
    text = label.strip()
    if len(text) > _MAX_MATCHED_LENGTH:
        text = text[: _MAX_MATCHED_LENGTH // 2] + text[-_MAX_MATCHED_LENGTH // 2 :]
    if _CONTAINER_PATTERN.fullmatch(text):
        raise ValueError(
            f"{name} is {label!r:.60}, which is a serialized list or mapping, or part of one. "
            "Parse it into a list of label names, with json.loads or ast.literal_eval, and set "
            "multi_label to true if a text can have several."
        )
    # Labels without letters or digits are exempt: "," and "$," are part-of-speech tags.
    if text != text.strip(_SEPARATORS) and any(map(str.isalnum, text)):
        raise ValueError(
            f"{name} is {label!r:.60}, which starts or ends with a separator. Remove the "
            "separator, or split the value into a list of labels."
        )


def check_label_lists(
    label_lists: Sequence[Sequence[str]], known_labels: Collection[str], *, multi_label: bool
) -> None:
    """Check each new label once, alone and against the other labels.

    label_lists (Sequence[Sequence[str]]): The labels of each row.
    known_labels (Collection[str]): The classifier's labels, which are accepted unchecked.
    multi_label (bool): Whether a text can have any number of labels.
    RAISES (ValueError): If `check_label` refuses a label, if two labels differ only in surrounding
        whitespace, if all labels are indicator rows such as "0,1", or if a multi-label value
        joins other labels with separators.
    """
    checked = set(known_labels)
    all_labels = checked.union(*label_lists)
    if len(all_labels) > 1 and all(map(_INDICATOR_PATTERN.fullmatch, all_labels)) and not checked:
        raise ValueError(
            f"The labels are serialized indicator rows such as {min(all_labels)!r:.60}, not label "
            "names. Pass the names of the labels that apply."
        )
    label_by_stripped = {label.strip(): label for label in checked}
    for row, labels in enumerate(label_lists):
        for label in labels:
            if label in checked:
                continue
            checked.add(label)
            name = f"The label in row {row}"
            check_label(name, label)
            if (other := label_by_stripped.setdefault(label.strip(), label)) != label:
                raise ValueError(
                    f"{name} is {label!r:.60}, which differs from the label {other!r:.60} only in "
                    "surrounding whitespace. Strip the labels."
                )
            if multi_label:
                _check_not_joined(name, label, all_labels)


def check_not_indicator_rows(rows: Sequence[Iterable[object]]) -> None:
    """Refuse one-hot or multi-hot rows, whose values would be read as the labels "0" and "1".

    rows (Sequence[Iterable[object]]): The list of labels of each row.
    RAISES (ValueError): If every value is a flag, and the rows have one length above 1 or a row
        repeats a value.
    """
    if not all(_is_flag(value) for row in rows for value in row):
        return
    lists = [list(row) for row in rows]
    has_repeats = any(len(set(row)) < len(row) for row in lists)
    has_strings = any(isinstance(value, str) for row in lists for value in row)
    lengths = set(map(len, lists))
    if has_repeats or (not has_strings and len(lengths) == 1 and max(lengths) > 1):
        raise ValueError(
            f"The labels are indicator rows such as {np.array(lists[0]).tolist()!r:.60}, not "
            "label names. Pass the names of the labels that apply: "
            "[name for name, flag in zip(names, row) if flag > 0]. "
            'If the labels really are 0 and 1, pass them as the strings "0" and "1".'
        )


def _is_flag(value: object) -> bool:
    if isinstance(value, str):
        return value.lower() in ("0", "1", "0.0", "1.0", "true", "false")
    return isinstance(value, Real | np.bool_) and value in (-1, 0, 1)


def _check_not_joined(name: str, label: str, all_labels: Container[str]) -> None:
    parts = [part.strip() for part in _SEPARATOR_PATTERN.split(label)]
    if len(parts) > 1 and all(part in all_labels for part in parts):
        raise ValueError(
            f"{name} is {label!r:.60}, which joins other labels in one string. Pass the list "
            f"{parts!r:.60}."
        )
