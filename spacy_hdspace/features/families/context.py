"""Extra-linguistic context (the paper's equation 4).

A continuous value is interpolated over the surrounding points of grids at several resolutions.
Close values therefore share features, and have similar vectors.
"""

import datetime as dt
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..base import ExtractedFeatures, Family
from ..doc_data.context import CONTEXT_KEY, ContextValue, get_context, parse_iso_time
from ..extraction.token_batch import TokenBatch

type WeightedSymbol = tuple[str, float]

# These values are part of the symbols, so saved models depend on them.
_NUMBER_STEPS = (3.0, 1.0, 0.3, 0.1, 0.02, 0.004)  # on a log scale: 0.1 is about 10%
_POINTS_PER_DAY = (4, 8, 24)
_POINTS_PER_YEAR = (4, 12)
_DATE_STEPS_DAYS = (3650, 365, 30, 4)
_LOCATION_STEPS_KM = (4000, 600, 100, 15, 2)
_EARTH_RADIUS_KM = 6371


@dataclass
class Context(Family):
    """The values of `doc._.hd_context`, each bound to the role "context.KEY"."""

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        if not any(CONTEXT_KEY in doc.user_data for doc in batch.docs):
            return None
        return ExtractedFeatures.from_rows(
            [
                [
                    (get_context_role(key), symbol, -1, -1, weight)
                    for key, value in get_context(doc).items()
                    for symbol, weight in compute_context_symbols(value)
                ]
                for doc in batch.docs
            ]
        )


def get_context_role(key: str) -> str:
    """Get the role that the values of a context key are bound to."""
    return f"context.{key}"


def compute_context_symbols(value: ContextValue) -> list[WeightedSymbol]:
    """Compute the symbols that represent a context value.

    value (ContextValue): The result of `normalize_context_value`.
    RETURNS (list[tuple[str, float]]): Symbols with weights whose squares sum to 1.
    """
    symbols = [(symbol, weight) for symbol, weight in _iter_symbols(value) if weight > 1e-6]
    norm = math.sqrt(sum(weight**2 for _, weight in symbols))
    return [(symbol, weight / norm) for symbol, weight in symbols]


def _iter_symbols(value: ContextValue) -> Iterator[WeightedSymbol]:
    if isinstance(value, bool):
        yield str(value).lower(), 1.0
    elif isinstance(value, int | float):
        for step in _NUMBER_STEPS:
            yield from _interpolate_point(f"number/{step}", [math.asinh(10 * value) / step])
    elif isinstance(value, list):
        yield from ((item, 1.0) for item in dict.fromkeys(value))
    elif isinstance(value, dict):
        yield from _iter_location_symbols(math.radians(value["lat"]), math.radians(value["lon"]))
    elif timestamp := parse_iso_time(value):
        if timestamp.date:
            yield from _iter_date_symbols(timestamp.date)
        if timestamp.time:
            day_fraction = (timestamp.time.hour + timestamp.time.minute / 60) / 24
            for count in _POINTS_PER_DAY:
                yield from _interpolate_point(f"clock/{count}", [day_fraction * count], count)
    else:
        yield value, 1.0


def _iter_location_symbols(latitude: float, longitude: float) -> Iterator[WeightedSymbol]:
    # Cartesian coordinates are continuous at the date line and at the poles.
    unit_vector = (
        math.cos(latitude) * math.cos(longitude),
        math.cos(latitude) * math.sin(longitude),
        math.sin(latitude),
    )
    for step in _LOCATION_STEPS_KM:
        point = [coordinate * _EARTH_RADIUS_KM / step for coordinate in unit_vector]
        yield from _interpolate_point(f"place/{step}km", point)


def _iter_date_symbols(date: dt.date) -> Iterator[WeightedSymbol]:
    yield f"weekday {date.isoweekday()}", 1.0
    year_fraction = (date.timetuple().tm_yday - 1) / 365.25
    for count in _POINTS_PER_YEAR:
        yield from _interpolate_point(f"season/{count}", [year_fraction * count], count)
    for step in _DATE_STEPS_DAYS:
        yield from _interpolate_point(f"date/{step}d", [date.toordinal() / step])


def _interpolate_point(
    grid_name: str, point: list[float], period: int = 0
) -> Iterator[WeightedSymbol]:
    """Yield the corners of the unit cell around `point`, with the roots of multilinear weights."""
    axes = [[(math.floor(x), 1 - x % 1), (math.floor(x) + 1, x % 1)] for x in point]
    for corner in itertools.product(*axes):
        indices = ",".join(str(index % period if period else index) for index, _ in corner)
        yield f"{grid_name} {indices}", math.sqrt(math.prod(weight for _, weight in corner))
