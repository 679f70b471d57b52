"""The meaning of each input column. A model stores it, so that later files are parsed alike."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ...defaults import LABEL_COLUMN_NAMES, TEXT_COLUMN_NAMES

META_KEY = "hdspace_columns"


@dataclass(frozen=True, kw_only=True)
class ColumnSchema:
    """Column names and the options for parsing their cells.

    text_column_names (tuple[str, ...]): Candidate names of the text column, in priority order.
    extra_text_columns (tuple[str, ...]): Columns to append to the first candidate's text.
    label_column_names (tuple[str, ...]): Candidate names of the label column, in priority order.
    multi_label (bool): Whether a row may have several labels.
    label_separator (str | None): The separator between labels. None is any of `,`, `;` and `|`.
    literal_labels (bool): Whether brackets, quotes and other separators are part of a label.
    flag_columns (tuple[str, ...]): One boolean column per label, instead of a label column.
    none_label (str | None): The label that marks a "none of these" example.
    fine_labels (bool): Whether TREC lines give their fine label instead of the coarse one.
    context_kinds (Mapping[str, str | None]): The kind of each context column. None is a category
        that the user did not declare.
    id_column (str | None): The column of example ids.
    weight_column (str | None): The column of example weights.
    require_weights (bool): Whether a table must have `weight_column`. False once it is stored.
    group_column (str | None): The column of cross-validation groups. It is not stored.
    """

    text_column_names: tuple[str, ...] = TEXT_COLUMN_NAMES
    extra_text_columns: tuple[str, ...] = ()
    label_column_names: tuple[str, ...] = LABEL_COLUMN_NAMES
    multi_label: bool = False
    label_separator: str | None = None
    literal_labels: bool = False
    flag_columns: tuple[str, ...] = ()
    none_label: str | None = None
    fine_labels: bool = False
    context_kinds: Mapping[str, str | None] = frozendict()
    id_column: str | None = None
    weight_column: str | None = None
    require_weights: bool = True
    group_column: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Serialize the schema for `nlp.meta`. The keys are part of the file format."""
        return {
            "text": list(self.text_column_names),
            "extra_text": list(self.extra_text_columns),
            "label": list(self.label_column_names),
            "multi_label": self.multi_label,
            "separator": self.label_separator,
            "literal_labels": self.literal_labels,
            "flags": list(self.flag_columns),
            "none_label": self.none_label,
            "fine_labels": self.fine_labels,
            "context": {name: kind or "category" for name, kind in self.context_kinds.items()},
            "id": self.id_column,
            "weight": self.weight_column,
            # Format 1 has this key, always null.
            "group": None,
        }

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any], *, multi_label: bool) -> Self:
        """Deserialize a model's schema. The default column names follow the stored ones.

        meta (Mapping[str, Any]): The pipeline's meta. One trained in Python has no schema.
        multi_label (bool): The classifier's setting, which takes precedence over the stored one.
        RETURNS (ColumnSchema): The schema, with the default for each missing key.
        RAISES (ValueError): If the stored schema has an unknown key or a value of the wrong type.
        """
        stored = meta.get(META_KEY, {})
        defaults = cls().to_dict()
        if not isinstance(stored, dict) or not all(
            key in defaults and _has_type_of(value, defaults[key]) for key, value in stored.items()
        ):
            raise ValueError(
                f"{META_KEY!r} in the model's meta.json was edited or written by a newer "
                f"spacy_hdspace: {stored!r:.300}. Restore it, or upgrade."
            )
        stored = defaults | stored
        return cls(
            text_column_names=tuple(dict.fromkeys([*stored["text"], *TEXT_COLUMN_NAMES])),
            extra_text_columns=tuple(stored["extra_text"]),
            label_column_names=tuple(dict.fromkeys([*stored["label"], *LABEL_COLUMN_NAMES])),
            multi_label=multi_label,
            label_separator=stored["separator"],
            literal_labels=stored["literal_labels"],
            flag_columns=tuple(stored["flags"]),
            none_label=stored["none_label"],
            fine_labels=stored["fine_labels"],
            context_kinds=stored["context"],
            id_column=stored["id"],
            weight_column=stored["weight"],
            require_weights=False,
        )

    def drop_training_columns(self) -> ColumnSchema:
        """Return a copy without the id, weight and group columns, which only training needs."""
        return copy.replace(self, id_column=None, weight_column=None, group_column=None)


def _has_type_of(value: object, default: object) -> bool:
    return isinstance(value, str | None if default is None else type(default))
