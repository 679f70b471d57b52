"""The registry of feature families, which configs refer to as `@hdspace_families`."""

from typing import NamedTuple

import catalogue
import spacy

families = catalogue.create("spacy", "hdspace_families", entry_points=True)
spacy.registry.hdspace_families = families  # type: ignore[attr-defined]


class Feature(NamedTuple):
    """One term of a hypervector: `weight * permute(role, seed(symbol))`.

    role (str): The role that the symbol is bound to, such as "agent".
    symbol (str): The value, such as "dog".
    start (int): The index of the first token that the feature comes from. Omit start and end
        for a document-level feature.
    end (int): The index after its last token.
    weight (float): The weight before the family is normalized.
    """

    role: str
    symbol: str
    start: int = -1
    end: int = -1
    weight: float = 1.0
