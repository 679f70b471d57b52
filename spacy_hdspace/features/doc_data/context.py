"""`doc._.hd_context`: the values that it accepts, and their storage as one JSON string."""

import datetime as dt
import json
import re
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.util import SimpleFrozenDict

from ...validation import check_coordinates

# A value as it is stored. Dates and times are ISO 8601 strings, and a dict is a location.
type ContextValue = str | bool | int | float | list[str] | dict[str, float]

CONTEXT_KEY = "hdspace.context"

# `time.fromisoformat` rejects "9:30", and accepts strings such as "12" that are categories here.
_CLOCK_PATTERN = r"(?P<hour>\d\d?):(?P<minute>\d\d)(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?"
_TIMESTAMP_PATTERN = re.compile(
    rf"(?P<date>\d{{4}}-\d\d-\d\d)?(?(date)([T ]|$))({_CLOCK_PATTERN})?", re.ASCII
)
_MAX_MAGNITUDE = 1e300


class Timestamp(NamedTuple):
    """A date, a time of day to the minute, or both."""

    date: dt.date | None
    time: dt.time | None


def parse_iso_time(text: str) -> Timestamp | None:
    """Parse an ISO 8601 date, time or both. Seconds and the UTC offset are ignored.

    text (str): Any string.
    RETURNS (Timestamp | None): The timestamp, or None if text has another format.
    RAISES (ValueError): If text has this format but a field is out of range.
    """
    match = _TIMESTAMP_PATTERN.fullmatch(text) if text[:1].isdigit() else None
    if not match:
        return None
    return Timestamp(
        date=dt.date.fromisoformat(match["date"]) if match["date"] else None,
        time=dt.time(int(match["hour"]), int(match["minute"])) if match["hour"] else None,
    )


def _convert_value(value: Any) -> ContextValue:
    if isinstance(value, str):
        parse_iso_time(value)  # raises for an impossible date or time
        return value
    if isinstance(value, np.datetime64):
        # `tolist` would turn nanosecond precision into an integer.
        return _validate_timestamp(str(np.datetime_as_string(value)))
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dt.date | dt.time):
        return _validate_timestamp(value.isoformat())
    if isinstance(value, str | bool):
        return value
    if isinstance(value, Real | Decimal):
        if not abs(float(value)) < _MAX_MAGNITUDE:
            raise ValueError(f"a number must be finite, with a magnitude below {_MAX_MAGNITUDE:g}")
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, list | tuple | set | frozenset):
        if all(isinstance(item, str) for item in value):
            return list(value) if isinstance(value, list | tuple) else sorted(value)
        if isinstance(value, list | tuple) and len(value) == 2:
            value = {"lat": value[0], "lon": value[1]}
    if isinstance(value, Mapping) and set(value) == {"lat", "lon"}:
        location = {"lat": float(value["lat"]), "lon": float(value["lon"])}
        check_coordinates(location["lat"], location["lon"])
        return location
    raise ValueError(f"this {type(value).__name__} is not a supported value")


def _validate_timestamp(text: str) -> str:
    if not parse_iso_time(text):
        raise ValueError(f"{text!r} is neither a date nor a time with hours and minutes")
    return text


def normalize_context_value(key: str, value: object) -> ContextValue:
    """Convert a context value to its stored form.

    key (str): The context key, for the error message.
    value (object): A string, list or set of strings, bool, number, date, time or location.
    RETURNS (ContextValue): The JSON-compatible value.
    RAISES (ValueError): If key is not a string, or value is unsupported or out of range.
    """
    try:
        if not isinstance(key, str):
            raise ValueError("the key must be a string")
        return _convert_value(value)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(
            f"Context {key!r} cannot be {value!r:.80}: {str(error).rstrip('.')}. Use a string, a "
            'list of strings, a bool, a number, a date or time, or {"lat": ..., "lon": ...}.'
        ) from error


def serialize_context(context: Mapping[str, object] | None) -> str | None:
    """Convert a context to the JSON string that a Doc stores.

    context (Mapping[str, object] | None): Values by key. A key whose value is None is omitted.
    RETURNS (str | None): The JSON object with sorted keys, or None if it would be empty.
    RAISES (ValueError): If context is not a mapping, or a value is invalid.
    """
    if context is not None and not isinstance(context, Mapping):
        raise ValueError(f"hd_context must be a dict of keys and values, got {context!r:.80}.")
    values = {
        key: normalize_context_value(key, value)
        for key, value in (context or {}).items()
        if value is not None
    }
    return json.dumps(values, sort_keys=True) if values else None


def set_context(doc: Doc, context: Mapping[str, object] | None) -> None:
    """Replace a Doc's context.

    doc (Doc): The Doc to modify.
    context (Mapping[str, object] | None): Values by key. A key whose value is None is omitted.
    RAISES (ValueError): If context is not a mapping or a value is invalid. The Doc is unchanged.
    """
    if serialized := serialize_context(context):
        doc.user_data[CONTEXT_KEY] = serialized
    else:
        doc.user_data.pop(CONTEXT_KEY, None)


def get_context(doc: Doc) -> dict[str, ContextValue]:
    """Get a Doc's context.

    doc (Doc): Any Doc.
    RETURNS (dict[str, ContextValue]): The stored values by key, as a read-only dict.
    """
    return SimpleFrozenDict(
        json.loads(doc.user_data.get(CONTEXT_KEY, "{}")),
        error="hd_context cannot be changed in place. Assign a new dict to doc._.hd_context.",
    )
