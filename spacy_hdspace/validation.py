"""Validation of settings, ids and other user input.

spaCy's config validation accepts "7" for an int, so components validate their settings again.
"""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real

import numpy as np

from .defaults import MAX_EXAMPLE_WEIGHT, MIN_EXAMPLE_WEIGHT


def check_int(name: str, value: object, minimum: int, maximum: int | None = None) -> None:
    """Raise ValueError unless `value` is an int in [minimum, maximum]. A bool is refused."""
    upper_bound = math.inf if maximum is None else maximum
    if isinstance(value, bool) or not isinstance(value, int) or not minimum <= value <= upper_bound:
        bounds = f">= {minimum}" if maximum is None else f"in [{minimum}, {maximum}]"
        raise ValueError(f"{name} must be an integer {bounds}, got {value!r:.60}.")


def check_number(name: str, value: object, minimum: float, maximum: float) -> None:
    """Raise ValueError unless `value` is a real number in [minimum, maximum]. A bool is refused."""
    # An int is compared without conversion, because float() overflows above 1e308.
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or value < minimum
        or not value <= maximum
    ):
        raise ValueError(
            f"{name} must be a number in [{minimum:g}, {maximum:g}], got {value!r:.60}."
        )


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise ValueError unless `value` equals one of `choices` and has the same type."""
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {list(choices)}, got {value!r:.60}.")


def check_flags(**flags: object) -> None:
    """Raise ValueError unless every keyword argument is a bool."""
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise ValueError(
                f"{name} must be a boolean (true or false, without quotes), got {value!r:.60}."
            )


def check_format(source: str, version: object, latest_version: int) -> None:
    """Raise ValueError unless the format `version` of `source` is in [1, latest_version]."""
    if version not in range(1, latest_version + 1):
        raise ValueError(
            f"{source} has format {version!r}, and this spacy_hdspace reads formats up to "
            f"{latest_version}. Upgrade spacy_hdspace."
        )


def check_weight(name: str, weight: object) -> None:
    """Raise ValueError unless `weight` is a valid example weight."""
    check_number(name, weight, MIN_EXAMPLE_WEIGHT, MAX_EXAMPLE_WEIGHT)


def check_coordinates(latitude: float, longitude: float) -> None:
    """Raise ValueError unless the values are geographic coordinates in degrees."""
    check_number("latitude", latitude, -90, 90)
    check_number("longitude", longitude, -360, 360)


def check_unicode(name: str, text: str) -> None:
    """Raise ValueError if `text` has a lone surrogate, which no UTF-8 file can store."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name} must be valid Unicode, got {text!r:.60} with a lone surrogate at index "
            f"{error.start}."
        ) from None


def normalize_name(name: str, value: object) -> str:
    """Convert a classifier's label or example id to a plain string.

    Integers, integral floats (as pandas produces them) and booleans become their string form,
    so 7, 7.0 and "7" are the same id. Compare `normalize_index_id`.

    name (str): The subject of the error message, such as "ids[3]".
    value (object): The label or id.
    RETURNS (str): The label or id as a built-in string.
    RAISES (ValueError): If `value` is blank, has another type or has a lone surrogate.
    """
    if isinstance(value, str) and value.strip():
        check_unicode(name, value)
        return _to_builtin_str(value)
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(float(value)))
    raise ValueError(f"{name} must be a non-empty string or an integer, got {value!r:.60}.")


def normalize_index_id(name: str, value: object) -> str | int:
    """Convert a search index's document id to a built-in string or integer.

    Unlike the classifier, the index keeps integers, because saved indexes return them as they
    were added: 7 and "7" are different ids.

    name (str): The subject of the error message, such as "ids[3]".
    value (object): The id.
    RETURNS (str | int): The id.
    RAISES (ValueError): If `value` is neither a valid Unicode string nor a 64-bit integer.
    """
    if isinstance(value, str):
        check_unicode(name, value)
        return _to_builtin_str(value)
    if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63:
        return int(value)
    raise ValueError(f"{name} must be a string or a 64-bit integer, got {value!r:.60}.")


def _to_builtin_str(value: str) -> str:
    """Return the characters of a str subclass. For an enum member, str() may return its name."""
    return str.__str__(value)


def describe_differences(expected: Mapping[str, object], actual: Mapping[str, object]) -> str:
    """Describe the settings that differ, for an error message.

    expected (Mapping[str, object]): The reference settings, by their documented names.
    actual (Mapping[str, object]): The settings to compare. A missing key counts as None.
    RETURNS (str): For example "width is 64, expected 32; seed is 1, expected 0". It is empty
        if the settings are equal.
    """
    return "; ".join(
        f"{name} is {actual.get(name)!r}, expected {expected.get(name)!r}"
        for name in {**expected, **actual}
        if actual.get(name) != expected.get(name)
    )


def remove_control_characters(text: str, *, keep_newlines: bool = False) -> str:
    """Replace non-printable characters with spaces, so that `text` cannot control a terminal."""
    return "".join(
        character if character.isprintable() or (keep_newlines and character == "\n") else " "
        for character in text
    )
