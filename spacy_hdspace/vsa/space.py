"""The vector space: the settings that determine every seed, permutation and sum."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from .. import defaults
from ..validation import check_format, check_int, check_number, describe_differences
from .hashing import compute_permutation, compute_seed_entries, hash_role, hash_symbols

MAX_WIDTH = 2**24
MAX_FAMILIES = 256
_JSON_FORMAT_VERSION = 1


class EncodingKind(IntEnum):
    """How a family's symbols are converted to vectors. The integer values are stored."""

    SEED = 0  # The symbol's hashed seed.
    PRODUCT = 1  # The symbol packs up to four characters: the product of their permuted seeds.
    WORD_VECTOR = 2  # The symbol is a row index into the pipeline's word vectors.
    AXIS = 3  # The symbol is one dimension of an embedding, and the weight is its value.


class FamilySpec(NamedTuple):
    """The properties of a feature family that encoding depends on."""

    name: str
    kind: int
    weight: float


class SeedEntries(NamedTuple):
    """The non-zero entries of seed vectors. Both arrays have shape (name_count, nonzeros)."""

    coordinates: np.ndarray
    signs: np.ndarray


@dataclass(frozen=True)
class Space:
    """An immutable vector space. Vectors are comparable only if their spaces are equal.

    An encoder sets the fields after `seed`.

    width (int): The number of dimensions, in [16, 16777216].
    nonzeros (int): The number of +1 and -1 entries in a seed: an even number, or `width` for
        dense seeds.
    seed (int): The random seed of all seed vectors and permutations.
    plain (bool): Whether to disable sublinear term frequency and per-family normalization.
    families (tuple[FamilySpec, ...]): The feature families.
    word_vectors_fingerprint (str): A hash of the word vectors, or "" if none are used.
    settings_digest (str): A hash of the families' own settings.
    RAISES (ValueError): If a setting is out of range.
    """

    width: int = defaults.WIDTH
    nonzeros: int = defaults.NONZEROS
    seed: int = defaults.SEED
    plain: bool = False
    families: tuple[FamilySpec, ...] = ()
    word_vectors_fingerprint: str = ""
    settings_digest: str = ""

    def __post_init__(self) -> None:
        check_int("width", self.width, 16, MAX_WIDTH)
        check_int("nonzeros", self.nonzeros, 2, self.width)
        check_int("seed", self.seed, 0, 2**32 - 1)
        check_int("The number of families", len(self.families), 0, MAX_FAMILIES)
        if self.nonzeros % 2 and self.nonzeros != self.width:
            raise ValueError(
                f"nonzeros must be an even number or equal to width, got {self.nonzeros}. "
                "A sparse seed has equally many +1 and -1 entries."
            )
        for family in self.families:
            check_int(f"The kind of family {family.name!r}", family.kind, 0, max(EncodingKind))
            check_number(f"The weight of family {family.name!r}", family.weight, 0, 1e6)

    def get_seed_entries(self, names: Sequence[str], role: str | None = None) -> SeedEntries:
        """Compute the non-zero entries of seed vectors, without allocating the vectors.

        names (Sequence[str]): The names whose seeds to compute.
        role (str | None): A role to bind the seeds to.
        RETURNS (SeedEntries): The coordinates and signs, one row per name.
        """
        symbols = hash_symbols(names)
        coordinates, signs = compute_seed_entries(symbols, self.width, self.nonzeros, self.seed)
        if role is not None:
            coordinates = self.permute_coordinates(coordinates, role)
        return SeedEntries(coordinates, signs)

    def seed_vector(self, name: str, *, dense: bool = False) -> np.ndarray:
        """Compute a name's seed, also called its random index vector.

        name (str): Any string.
        dense (bool): Whether every entry is +1 or -1, instead of only `nonzeros` entries.
        RETURNS (np.ndarray): A float32 vector of shape (width,).
        """
        nonzeros = self.width if dense else self.nonzeros
        symbols = hash_symbols([name])
        coordinates, signs = compute_seed_entries(symbols, self.width, nonzeros, self.seed)
        vector = np.zeros(self.width, np.float32)
        vector[coordinates[0]] = signs[0]
        return vector

    def permute_coordinates(
        self, coordinates: np.ndarray, role: str | int, times: int = 1
    ) -> np.ndarray:
        """Map coordinates through a role's permutation.

        coordinates (np.ndarray): Integers in [0, width).
        role (str | int): The role's name or its hash.
        times (int): How often to apply the permutation. A negative value applies its inverse.
        RETURNS (np.ndarray): The permuted coordinates, in the same shape.
        """
        role_hash = hash_role(role) if isinstance(role, str) else role
        stride, shift = compute_permutation(role_hash, self.width, self.seed)
        if times < 0:
            stride = pow(stride, -1, self.width)
            shift = -stride * shift
        for _ in range(abs(times)):
            coordinates = (stride * coordinates + shift) % self.width
        return coordinates

    def permute(self, vector: np.ndarray, role: str | int, times: int = 1) -> np.ndarray:
        """Bind a vector to a role by permuting its last axis.

        vector (np.ndarray): An array whose last axis has length `width`.
        role (str | int): The role's name or its hash.
        times (int): How often to apply the permutation. A negative value applies its inverse.
        RETURNS (np.ndarray): A permuted copy.
        RAISES (ValueError): If the last axis does not have length `width`.
        """
        self.check_width(vector)
        source_coordinates = self.permute_coordinates(np.arange(self.width), role, -times)
        return np.asarray(vector)[..., source_coordinates]

    def unpermute(self, vector: np.ndarray, role: str | int, times: int = 1) -> np.ndarray:
        """Unbind a vector from a role: the inverse of `permute`.

        vector (np.ndarray): An array whose last axis has length `width`.
        role (str | int): The role's name or its hash.
        times (int): How often to apply the inverse permutation.
        RETURNS (np.ndarray): A permuted copy.
        RAISES (ValueError): If the last axis does not have length `width`.
        """
        return self.permute(vector, role, -times)

    def check_width(self, vector: np.ndarray) -> None:
        """Check that a vector has the width of this space.

        vector (np.ndarray): The array to check.
        RAISES (ValueError): If the last axis does not have length `width`.
        """
        if np.shape(vector)[-1:] != (self.width,):
            raise ValueError(
                f"vector must have width {self.width}, got shape {np.shape(vector)}. "
                "Use the space that the vector was encoded in."
            )

    def get_family_index(self, name: str) -> int:
        """Look up a family by name.

        name (str): The family's name.
        RETURNS (int): Its index in `families`.
        RAISES (ValueError): If the space has no such family.
        """
        names = [family.name for family in self.families]
        if name not in names:
            raise ValueError(f"There is no family {name!r} in this space. Choose from {names}.")
        return names.index(name)

    def describe_differences(self, other: Space) -> str:
        """Describe how an unequal space differs from this one, for an error message.

        other (Space): The actual space. This space is the expected one.
        RETURNS (str): For example "width is 64, expected 32".
        """
        differences = []
        if settings := describe_differences(self._get_settings(), other._get_settings()):
            differences.append(settings)
        if self.families != other.families:
            names = {family.name for family in set(self.families) ^ set(other.families)}
            differences.append(f"other families or weights: {sorted(names)}")
        if self.word_vectors_fingerprint != other.word_vectors_fingerprint:
            differences.append("other word vectors")
        return "; ".join(differences) or "other patterns, lexicons or family settings"

    def _get_settings(self) -> dict[str, int]:
        """Return the scalar settings. The keys and their order are part of the JSON format."""
        return {
            "width": self.width,
            "nonzeros": self.nonzeros,
            "seed": self.seed,
            "plain": self.plain,
        }

    @cached_property
    def kinds(self) -> np.ndarray:
        """RETURNS (np.ndarray): The `EncodingKind` of each family."""
        return np.array([family.kind for family in self.families], np.uint8)

    @cached_property
    def weights(self) -> np.ndarray:
        """RETURNS (np.ndarray): The weight of each family."""
        return np.array([family.weight for family in self.families], np.float64)

    @cached_property
    def has_products(self) -> bool:
        """RETURNS (bool): Whether a family encodes n-gram products, which makes vectors dense."""
        return EncodingKind.PRODUCT in self.kinds

    @cached_property
    def json(self) -> str:
        """RETURNS (str): The serialized space, which `Space.from_json` reads."""
        # The keys and their order are part of the file format.
        fields = {
            "format": _JSON_FORMAT_VERSION,
            **self._get_settings(),
            "families": [[family.name, family.kind, family.weight] for family in self.families],
            "vectors": self.word_vectors_fingerprint,
            "digest": self.settings_digest,
        }
        return json.dumps(fields, separators=(",", ":"))

    @staticmethod
    @lru_cache(maxsize=64)
    def from_json(text: str) -> Space:
        """Deserialize a space.

        text (str): The value of `space.json`.
        RETURNS (Space): An equal space.
        RAISES (ValueError): If `text` is not JSON, has a newer format or has an invalid setting.
        """
        fields = json.loads(text)
        check_format("The stored space", fields["format"], _JSON_FORMAT_VERSION)
        return Space(
            width=fields["width"],
            nonzeros=fields["nonzeros"],
            seed=fields["seed"],
            plain=fields["plain"],
            families=tuple(FamilySpec(*family) for family in fields["families"]),
            word_vectors_fingerprint=fields["vectors"],
            settings_digest=fields["digest"],
        )
