"""The argument of `learn_descriptions`, as rows to learn."""

from collections.abc import Mapping, Sequence

from ...validation import normalize_name

type Descriptions = Mapping[str, str | Sequence[str]]


def parse_descriptions(descriptions: Descriptions) -> dict[str, list[str]]:
    """Validate descriptions.

    descriptions (Descriptions): One text or a list of texts, by label.
    RETURNS (dict[str, list[str]]): The distinct texts by normalized label.
    RAISES (TypeError): If `descriptions` is not such a mapping.
    RAISES (ValueError): If a label is invalid, or a description is blank.
    """
    if not isinstance(descriptions, Mapping):
        raise TypeError(f"descriptions must map labels to texts, got {descriptions!r:.60}.")
    texts_by_label: dict[str, list[str]] = {}
    for key, value in descriptions.items():
        label = normalize_name("A label in descriptions", key)
        texts = value if isinstance(value, list | tuple) else [value]
        for text in texts:
            if not isinstance(text, str):
                raise TypeError(f"The description of {label!r} must be a string, got {text!r:.60}.")
            if not text.strip():
                raise ValueError(f"The description of {label!r} is blank. Pass [] to remove it.")
        texts_by_label[label] = list(dict.fromkeys([*texts_by_label.get(label, ()), *texts]))
    return texts_by_label
