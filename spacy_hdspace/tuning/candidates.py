"""The settings that are searched, and how examples are converted to them without their texts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..prototypes.examples import Examples
from ..prototypes.settings import ClassifierSettings, Method
from ..prototypes.training_data import TrainingData
from ..vsa.records import FeatureRecords
from ..vsa.space import Space

type Value = float | bool | str

_COST_FACTORS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
_COST_RANGE = (0.001, 1000)
# No family is disabled, since rejection and explanations read some whatever their weight.
_WEIGHT_FACTORS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
_MAX_WEIGHT = 1e6
_OPTIONAL_FAMILY_WEIGHTS = (0.0, 0.5, 1.0, 2.0)


class Parameter(NamedTuple):
    """A classifier setting, by its name in the config, or the weight of the family `name`."""

    name: str
    is_family: bool


# A value for each parameter.
type Candidate = frozendict[Parameter, Value]

COST = Parameter("cost", is_family=False)
RARITY = Parameter("rarity", is_family=False)


@dataclass(frozen=True)
class SearchSpace:
    """The configured values, and the ordered values of each parameter, which include them."""

    baseline: Candidate
    grids: Mapping[Parameter, tuple[Value, ...]]


def build_search_space(data: TrainingData, optional_families: Collection[str]) -> SearchSpace:
    """List the parameters, the most influential first, since a timeout omits the last.

    data (TrainingData): The examples with the configured settings, and with every family enabled.
    optional_families (Collection[str]): The families whose configured weight is 0.
    RETURNS (SearchSpace): The baseline and the grids.
    """
    settings = data.settings
    baseline: dict[Parameter, Value] = {COST: settings.svm_cost, RARITY: settings.use_idf}
    grids: dict[Parameter, tuple[Value, ...]] = {}
    if settings.method == Method.SVM:
        cost = data.objective.positive_cost
        costs = _build_grid(cost, _COST_FACTORS, *_COST_RANGE)
        grids[COST] = tuple(settings.svm_cost if value == cost else value for value in costs)
        grids[RARITY] = (False, "auto", True) if settings.use_idf == "auto" else (False, True)
    families = data.space.families
    feature_counts = np.bincount(data.examples.records.items["family"], minlength=len(families))
    for family, feature_count in sorted(zip(families, feature_counts), key=lambda x: -x[0].weight):
        parameter = Parameter(family.name, is_family=True)
        is_optional = family.name in optional_families
        baseline[parameter] = 0.0 if is_optional else family.weight
        if feature_count and is_optional:
            grids[parameter] = _OPTIONAL_FAMILY_WEIGHTS
        elif feature_count:
            grids[parameter] = _build_grid(family.weight, _WEIGHT_FACTORS, 0, _MAX_WEIGHT)
    return SearchSpace(frozendict(baseline), grids)


def _build_grid(
    value: float, factors: Collection[float], minimum: float, maximum: float
) -> tuple[float, ...]:
    products = (value if factor == 1 else float(f"{value * factor:.3g}") for factor in factors)
    return tuple(product for product in products if minimum <= product <= maximum)


def apply_candidate(data: TrainingData, candidate: Candidate) -> TrainingData:
    """Return `data` as it would be with the candidate's settings. Family indices are unchanged."""
    families = tuple(
        family._replace(weight=float(candidate[Parameter(family.name, is_family=True)]))
        for family in data.space.families
    )
    space = replace(data.space, families=families)
    settings: ClassifierSettings = replace(
        data.settings, svm_cost=candidate[COST], use_idf=_get_rarity(candidate)
    )
    records = _rescale_records(data.examples.records, space.weights / data.space.weights)
    examples = replace(data.examples, records=records)
    return replace(data, settings=settings, space=space, examples=examples)


def convert_examples(examples: Examples, source: Space, target: Space) -> Examples:
    """Convert examples to a space that has a subset of the families, with other weights.

    examples (Examples): Examples in `source`.
    source (Space): The space that they were encoded in.
    target (Space): The space to convert them to.
    RETURNS (Examples): What encoding their texts in `target` gives, up to rounding.
    """
    source_indices = [source.get_family_index(family.name) for family in target.families]
    factors = np.zeros(len(source.families))
    factors[source_indices] = target.weights / source.weights[source_indices]
    target_indices = np.zeros(len(source.families), np.uint8)
    target_indices[source_indices] = np.arange(len(source_indices))
    records = _rescale_records(examples.records, factors)

    # Keys and digests are hashes of the family index too.
    source_keys = records.compute_keys()
    records.items["family"] = target_indices[records.items["family"]]
    names = examples.feature_names
    keys, first_items = np.unique(source_keys, return_index=True)
    is_named = np.isin(keys, np.fromiter(names, np.uint64, len(names)))
    named_records = FeatureRecords.from_single_row(records.items[first_items[is_named]])
    key_pairs = zip(keys[is_named].tolist(), named_records.compute_keys().tolist())
    return replace(
        examples,
        records=records,
        digests=records.compute_digests(),
        feature_names={target_key: names[source_key] for source_key, target_key in key_pairs},
    )


def _get_rarity(candidate: Candidate) -> bool | str:
    value = candidate[RARITY]
    return value if isinstance(value, str) else bool(value)


def _rescale_records(records: FeatureRecords, factors: np.ndarray) -> FeatureRecords:
    """Copy weighted records, scaling each family by its factor and omitting those of factor 0."""
    # A stored weight is proportional to the weight of its family.
    scaled = records.filter_items((factors > 0)[records.items["family"]])
    scaled.items["weight"] *= factors.astype(np.float32)[scaled.items["family"]]
    return scaled
