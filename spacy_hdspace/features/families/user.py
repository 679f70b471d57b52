"""A user's function as a feature family."""

import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any, override

import spacy
import srsly
from spacy.tokens import Doc

from ..base import ExtractedFeatures, Family
from ..extraction.token_batch import TokenBatch
from ..registry import Feature, families

type FeatureFunction = Callable[[Doc], Iterable[Feature]]

_MAX_FEATURE_WEIGHT = 1e12


class UserFamily(Family):
    """Wraps a function from a Doc to its features, so that it is validated and can be pickled.

    name (str): The family's name in the encoder's config.
    function (FeatureFunction): The function. Its optional `reads` attribute lists the token
        attributes that it depends on.
    config (dict | None): The config block that `function` was resolved from.
    """

    uses_lexemes = True

    def __init__(
        self, name: str, function: FeatureFunction, config: dict[str, Any] | None = None
    ) -> None:
        self.name = name
        self.function = function
        self.config = config

    def __reduce__(self) -> tuple:
        # Workers that are not forked receive the pipeline by pickle, which cannot write a
        # closure. cloudpickle can, also one that was defined in `__main__` or a notebook.
        try:
            return _load_from_function, (self.name, srsly.pickle_dumps(self.function), self.config)
        except pickle.PicklingError, TypeError:
            if not self.config:
                raise
        # The closure holds an unpicklable resource, so the worker calls the factory again.
        factory = families.get(self.config["@hdspace_families"])
        return _load_from_factory, (self.name, srsly.pickle_dumps(factory), self.config)

    @property
    @override
    def reads(self) -> Sequence[str]:
        return ("SPACY", *getattr(self.function, "reads", ()))

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        return ExtractedFeatures.from_rows(
            [
                [self._validate_feature(item, len(doc)) for item in self.function(doc)]
                for doc in batch.docs
            ]
        )

    def _validate_feature(self, item: tuple, token_count: int) -> Feature:
        try:
            feature = Feature(*item)
            role, symbol, start, end, weight = feature
            if (
                isinstance(item, tuple)
                and isinstance(role, str)
                and isinstance(symbol, str)
                and (start == end == -1 or 0 <= start < end <= token_count)
                and math.fabs(weight) < _MAX_FEATURE_WEIGHT
            ):
                return feature
        except TypeError:
            pass
        raise ValueError(
            f"Family {self.name!r} yielded {item!r} for a Doc of {token_count} tokens. Yield "
            "Feature(role: str, symbol: str, start, end, weight) with 0 <= start < end <= len(doc) "
            "(or both omitted) and a finite weight."
        )


def _load_from_function(name: str, function: bytes, config: dict[str, Any] | None) -> UserFamily:
    return UserFamily(name, srsly.pickle_loads(function), config)  # type: ignore[arg-type]


def _load_from_factory(name: str, factory: bytes, config: dict[str, Any]) -> UserFamily:
    families.register(config["@hdspace_families"], func=srsly.pickle_loads(factory))
    return UserFamily(name, spacy.registry.resolve({"family": config})["family"], config)
