"""Recovering features from a vector alone (Karlgren and Kanerva, sections 3.3 and 4)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...features.doc_data.context import normalize_context_value
from ...features.families.context import compute_context_symbols, get_context_role
from ...validation import check_number, describe_differences
from ...vsa.algebra import normalize_l2
from ...vsa.cleanup import CleanupMemory
from ...vsa.space import Space
from .null_distribution import DEFAULT_FALSE_POSITIVE_RATE, NullDistribution

# An overlap of exactly 0.5, as when one of two non-zeros collides, does not count as present.
_MIN_OVERLAP = 0.5001


class Reading(NamedTuple):
    """The result of testing whether a vector contains a feature. Its truth value is `present`.

    role (str | None): The role that was tested, or None for an unbound symbol.
    symbol (object): The symbol or context value that was tested.
    present (bool): Whether `chance` is at most the false positive rate and `overlap` exceeds 0.5.
    cosine (float): The cosine between the vector and the feature.
    overlap (float): The fraction of the feature on which the vector has the same sign.
    chance (float): The p-value: the probability that an absent feature scores as high.
    sigmas (float): The p-value as a number of standard deviations.
    """

    role: str | None
    symbol: object
    present: bool
    cosine: float
    overlap: float
    chance: float
    sigmas: float

    def __bool__(self) -> bool:
        return self.present


class Probe:
    """Tests one hypervector for features.

    vector (np.ndarray): A 1-D vector, such as `doc._.hypervector`.
    space (Space): The space that the vector was encoded in.
    false_positives (float): The maximum rate at which an absent feature is reported as present.
    RAISES (TypeError): If `space` is not a Space.
    RAISES (ValueError): If `vector` is not a finite 1-D vector of the space's width, or
        `false_positives` is out of range.
    """

    def __init__(
        self,
        vector: np.ndarray,
        space: Space,
        *,
        false_positives: float = DEFAULT_FALSE_POSITIVE_RATE,
    ) -> None:
        check_number("false_positives", false_positives, 1e-12, 0.5)
        if not isinstance(space, Space):
            raise TypeError(f"space must be a Space, got {space!r:.60}. Pass `encoder.space`.")
        space.check_width(vector)
        if np.ndim(vector) != 1:
            raise ValueError(f"vector must be 1-D, got shape {np.shape(vector)}.")
        if not np.isfinite(vector).all():
            raise ValueError("vector must contain only finite numbers, got NaN or infinity.")
        self.space = space
        self.false_positives = false_positives
        self._vector = normalize_l2(vector)
        self._null_distribution = NullDistribution.from_vector(self._vector)
        support = np.flatnonzero(self._vector != 0)
        self._scores = np.zeros(space.width, np.int8)
        self._scores[support] = self._null_distribution.compute_scores(self._vector[support])

    def feature(self, role: str | None, symbol: str) -> Reading:
        """Test for one feature.

        role (str | None): The feature's role, or None for an unbound symbol.
        symbol (str): The feature's symbol.
        RETURNS (Reading): The test result.
        RAISES (TypeError): If `role` or `symbol` is not a string.
        """
        _check_name("symbol", symbol)
        coordinates, signs = self.space.get_seed_entries([symbol])
        return self._compute_readings(role, [symbol], coordinates, signs)[0]

    def fillers(self, role: str | None, memory: CleanupMemory | Iterable[str]) -> list[Reading]:
        """Find the symbols that are bound to one role.

        role (str | None): The role, or None for unbound symbols.
        memory (CleanupMemory | Iterable[str]): The candidate symbols.
        RETURNS (list[Reading]): The candidates that are present, by descending cosine.
        RAISES (TypeError): If the role or a candidate is not a string.
        RAISES (ValueError): If `memory` belongs to a space with other seeds.
        """
        return self.decompose([role], memory)

    def decompose(
        self, roles: Iterable[str | None], memory: CleanupMemory | Iterable[str]
    ) -> list[Reading]:
        """Find the symbols that are bound to each of several roles.

        roles (Iterable[str | None]): The roles. None stands for unbound symbols.
        memory (CleanupMemory | Iterable[str]): The candidate symbols.
        RETURNS (list[Reading]): The (role, candidate) pairs present, by descending cosine.
        RAISES (TypeError): If a role or a candidate is not a string.
        RAISES (ValueError): If `memory` belongs to a space with other seeds.
        """
        memory = self._to_memory(memory)
        readings = []
        for role in [roles] if isinstance(roles, str) else roles:
            readings += self._compute_readings(
                role, memory.seed_names, memory.coordinates, memory.signs, present_only=True
            )
            for name, vector in memory.added.items():
                support = np.flatnonzero(vector != 0)[None]
                readings += self._compute_readings(
                    role, [name], support, vector[support], present_only=True
                )
        return sorted(readings, key=lambda reading: -reading.cosine)

    def context(self, key: str, value: object) -> Reading:
        """Test whether `doc._.hd_context[key]` was equal or close to a value.

        key (str): The context key.
        value (object): A category, number, time, date, location or list of those.
        RETURNS (Reading): The test result. Its `overlap` decreases with the distance.
        RAISES (ValueError): If `value` is an empty list or not a valid context value.
        """
        weights_by_symbol = dict(compute_context_symbols(normalize_context_value(key, value)))
        if not weights_by_symbol:
            raise ValueError(f"Context {key!r} must not be empty, got {value!r:.60}.")
        coordinates, signs = self.space.get_seed_entries(list(weights_by_symbol))
        values = signs * np.array(list(weights_by_symbol.values()), np.float32)[:, None]
        return self._compute_readings(
            get_context_role(key), [value], coordinates.reshape(1, -1), values.reshape(1, -1)
        )[0]

    def _to_memory(self, memory: CleanupMemory | Iterable[str]) -> CleanupMemory:
        """Return the candidates as a cleanup memory with this probe's seeds."""
        if isinstance(memory, str):
            raise TypeError(f"memory must be a list of symbols, got the string {memory!r:.60}.")
        if not isinstance(memory, CleanupMemory):
            symbols = list(memory)
            for symbol in symbols:
                _check_name("symbol", symbol)
            return CleanupMemory(self.space, symbols)
        differences = describe_differences(
            _get_seed_settings(self.space), _get_seed_settings(memory.space)
        )
        if differences:
            raise ValueError(
                f"memory belongs to another space ({differences}). Build it with the space that "
                "the vector was encoded in."
            )
        return memory

    def _compute_readings(
        self,
        role: str | None,
        symbols: Sequence[object],
        coordinates: np.ndarray,
        values: np.ndarray,
        *,
        present_only: bool = False,
    ) -> list[Reading]:
        """Test each symbol. Row i of `coordinates` and `values` holds `symbols[i]`'s non-zeros."""
        if role is not None:
            _check_name("role", role)
            coordinates = self.space.permute_coordinates(coordinates, role)
        totals = np.einsum("ij,ij->i", self._scores[coordinates], np.sign(values)).astype(np.int64)
        p_values = self._null_distribution.compute_p_values(totals, coordinates.shape[1])
        is_significant = p_values <= self.false_positives
        rows = np.flatnonzero(is_significant) if present_only else np.arange(len(symbols))

        unit_values = normalize_l2(values[rows])
        products = self._vector[coordinates[rows]] * unit_values
        cosines = products.sum(axis=1)
        overlaps = np.minimum((unit_values**2 * (products > 0)).sum(axis=1), 1)
        is_present = is_significant[rows] & (overlaps > _MIN_OVERLAP)
        sigmas = np.maximum(-ndtri(np.maximum(p_values[rows], 1e-300)), 0)
        return [
            Reading(
                role=role,
                symbol=symbols[row],
                present=bool(is_present[index]),
                cosine=float(cosines[index]),
                overlap=float(overlaps[index]),
                chance=float(p_values[row]),
                sigmas=float(sigmas[index]),
            )
            for index, row in enumerate(rows.tolist())
            if is_present[index] or not present_only
        ]


def _get_seed_settings(space: Space) -> dict[str, int]:
    return {"width": space.width, "nonzeros": space.nonzeros, "seed": space.seed}


def _check_name(parameter_name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(
            f"{parameter_name} must be a string, got {value!r:.60}. For a context value, call "
            "`context`."
        )
