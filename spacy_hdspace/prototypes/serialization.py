"""Conversion between a model and plain values.

The keys are part of the file format. Every index is validated on loading, because kernels do not
check bounds.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ..serialization import read_array, read_offsets
from ..validation import check_int, check_number
from ..vsa.hashing import hash_role
from ..vsa.records import FEATURE_DTYPE, FeatureRecords
from ..vsa.space import Space
from .calibration import Calibration
from .centroid import CentroidPrototypes
from .estimator import Estimator
from .examples import Examples, FeatureNames, Origin
from .folds import CALIBRATION_FOLD_COUNT
from .losses import Loss
from .model import Model
from .settings import ClassifierSettings, Method
from .svm import SvmPrototypes
from .updates import set_thresholds
from .weights import PrototypeWeights

type Content = dict[str, Any]

# Large arrays are converted in slices of this many items, to bound temporary memory.
_SLICE_SIZE = 2**16
_FORMAT_1_MIN_CONTENT_COVERAGE = 0.05
_FORMAT_1_WORD_ROLE_IDS = (hash_role("word"),)


def dump_model(model: Model, *, examples: bool = True) -> Content:
    """Convert a model to values that MessagePack can store.

    model (Model): The model to save.
    examples (bool): Whether to include the examples and the state that updates need.
    RETURNS (dict[str, Any]): The content of a classifier file.
    """
    prototypes = model.prototypes
    calibration = model.calibration
    coordinates = np.flatnonzero(prototypes.coordinate_to_row)
    rows = prototypes.coordinate_to_row[coordinates]
    content = {
        "settings": {**model.settings.to_dict(), "threads": 0},
        "space": model.space.json,
        "labels": model.labels,
        "coordinates": coordinates.astype("<i4").tobytes(),
        "familiar": prototypes.coverage_weights[rows].tobytes(),
        **_dump_weights(prototypes, rows),
        "offsets": prototypes.intercepts.tobytes(),
        "slope": calibration.slope,
        "noise": calibration.label_noise_rate,
        "intercepts": calibration.intercepts.astype("<f4").tobytes(),
        "thresholds": calibration.thresholds.astype("<f4").tobytes(),
        "typical": calibration.typicality_scores.astype("<f4").tobytes(),
        "score_ceiling": calibration.score_ceiling,
        "min_content_coverage": calibration.min_content_coverage,
        "typicality_offsets": model.typicality_offsets.astype("<f4").tobytes(),
        "has_none_column": len(prototypes.intercepts) > len(model.labels),
        "manual_thresholds": sorted(model.manual_thresholds.items()),
    }
    if examples and model.examples is not None:
        content["examples"] = _dump_examples(model.examples, model.feature_names)
        content["word_roles"] = model.word_role_ids
        content["changes"] = model.changed_example_count
        if isinstance(model.estimator, SvmPrototypes):
            content["duals"] = _dump_matrix(model.estimator.duals)
            content["rarity"] = model.estimator.idf_weights[np.append(0, rows)].tobytes()
            content["label_scales"] = model.estimator.label_scales.tobytes()
            content["loss"] = model.estimator.loss.value
    return content


def load_model(content: Content) -> Model:
    """Rebuild a model from the result of `dump_model`, in any supported format.

    content (dict[str, Any]): The content of a classifier file.
    RETURNS (Model): The model.
    RAISES (ValueError | LookupError | TypeError): If the content is inconsistent.
    """
    settings = _load_settings(content["settings"])
    space = Space.from_json(content["space"])
    labels = tuple(_load_strings("labels", content["labels"]))
    calibration = _load_calibration(content, settings, len(labels))
    column_count = len(labels) + bool(content.get("has_none_column"))
    prototypes = _load_prototypes(content, space, column_count)
    estimator: Estimator = CentroidPrototypes(prototypes)
    examples = None
    changed_example_count = 0
    if "examples" in content:
        examples = _load_examples(content["examples"], labels, space)
        changed_example_count = content["changes"]
        check_int("changes", changed_example_count, 0)
        if settings.method == Method.SVM:
            estimator = SvmPrototypes(
                weights=prototypes,
                duals=_load_matrix(content["duals"], "<f4", (len(examples), column_count)),
                idf_weights=read_array(content["rarity"], "<f4").reshape(len(prototypes.weights)),
                label_scales=_load_label_scales(content, column_count),
                loss=Loss(content.get("loss", Loss.SQUARED_HINGE)),
            )
    typicality_offsets = content.get("typicality_offsets", bytes(4 * len(labels)))
    model = Model(
        settings=settings,
        space=space,
        labels=labels,
        estimator=estimator,
        calibration=calibration,
        typicality_offsets=read_array(typicality_offsets, "<f4").reshape(len(labels)),
        examples=examples,
        word_role_ids=tuple(map(int, content.get("word_roles", _FORMAT_1_WORD_ROLE_IDS))),
        changed_example_count=changed_example_count,
    )
    return set_thresholds(model, dict(content.get("manual_thresholds", ())))


def _load_settings(content: Content) -> ClassifierSettings:
    return ClassifierSettings(
        method=content["method"],
        multi_label=content["multi_label"],
        svm_cost=content["cost"],
        use_idf=content["rarity"],
        class_balance=content.get("class_balance"),
    )


def _load_label_scales(content: Content, column_count: int) -> np.ndarray:
    if "label_scales" not in content:
        return np.ones(column_count, np.float32)
    scales = read_array(content["label_scales"], "<f4").reshape(column_count)
    if scales.min() < 1:
        raise ValueError(f"label_scales must be at least 1, got {scales.min()}")
    return scales


def _load_calibration(
    content: Content, settings: ClassifierSettings, label_count: int
) -> Calibration:
    check_int("the number of labels", label_count, 1)
    check_number("slope", content["slope"], 0, 1e6)
    check_number("noise", content["noise"], 0, 1)
    score_ceiling = content.get("score_ceiling", np.inf)
    check_number("score_ceiling", score_ceiling, 0, np.inf)
    min_content_coverage = content.get("min_content_coverage", _FORMAT_1_MIN_CONTENT_COVERAGE)
    check_number("min_content_coverage", min_content_coverage, 0, 2)
    return Calibration(
        multi_label=settings.multi_label,
        slope=content["slope"],
        label_noise_rate=content["noise"],
        intercepts=read_array(content["intercepts"], "<f4").reshape(label_count),
        thresholds=read_array(content["thresholds"], "<f4").reshape(label_count),
        typicality_scores=read_array(content["typical"], "<f4"),
        score_ceiling=float(score_ceiling),
        min_content_coverage=float(min_content_coverage),
    )


def _iter_row_slices(row_count: int, column_count: int) -> Iterator[slice]:
    """Split rows so that each slice of a bit mask starts on a byte boundary."""
    step = 8 * max(1, _SLICE_SIZE // (8 * column_count))
    return (slice(start, start + step) for start in range(0, row_count, step))


def _dump_weights(prototypes: PrototypeWeights, rows: np.ndarray) -> Content:
    """Store a bit mask of the non-zero weights in `rows`, and their values."""
    column_count = len(prototypes.intercepts)
    mask = bytearray()
    values = bytearray()
    for row_slice in _iter_row_slices(len(rows), column_count):
        weights = prototypes.weights[rows[row_slice], :column_count]
        is_nonzero = weights != 0
        mask += np.packbits(is_nonzero).data
        values += weights[is_nonzero].data
    return {"nonzero": mask, "weights": values}


def _load_prototypes(content: Content, space: Space, column_count: int) -> PrototypeWeights:
    is_used = np.zeros(space.width, bool)
    is_used[read_array(content["coordinates"], "<i4", below=space.width)] = True
    prototypes = PrototypeWeights.allocate_zeros(is_used, column_count)
    table = prototypes.weights[1:, :column_count]
    prototypes.coverage_weights[1:] = read_array(content["familiar"], "u1").reshape(len(table))
    prototypes.intercepts[:] = read_array(content["offsets"], "<f4").reshape(column_count)
    byte_offset = 0
    for row_slice in _iter_row_slices(len(table), column_count):
        weights = table[row_slice]
        mask_slice = slice(row_slice.start * column_count // 8, row_slice.stop * column_count // 8)
        mask = read_array(content["nonzero"][mask_slice], "u1")
        is_nonzero = np.unpackbits(mask)[: weights.size].view(bool).reshape(weights.shape)
        value_count = int(np.count_nonzero(is_nonzero))
        value_slice = slice(byte_offset, byte_offset + value_count * weights.itemsize)
        weights[is_nonzero] = read_array(content["weights"][value_slice], "<f4").reshape(
            value_count
        )
        byte_offset = value_slice.stop
    if byte_offset != len(content["weights"]):
        raise ValueError("weights has more values than nonzero has set bits")
    return prototypes


def _dump_examples(examples: Examples, feature_names: FeatureNames) -> Content:
    """Store each distinct feature once, and an index for each of its occurrences."""
    records = examples.records
    features, item_indices = examples.find_distinct_features()
    return {
        "ids": examples.ids,
        "features": features.tobytes(),
        "numbers": item_indices.data.cast("B"),
        "feature_weights": records.items["weight"].tobytes(),
        "offsets": records.offsets.tobytes(),
        "targets": _dump_matrix(examples.targets),
        "weights": examples.weights.tobytes(),
        "origins": examples.origins.tobytes(),
        "fold_targets": list(map(_dump_matrix, examples.fold_targets)),
        "name_keys": np.fromiter(feature_names, "<u8").tobytes(),
        "names": list(feature_names.values()),
    }


def _load_examples(content: Content, labels: tuple[str, ...], space: Space) -> Examples:
    ids = _load_strings("ids", content["ids"])
    items = _load_record_items(content, space)
    offsets = read_offsets(content["offsets"], len(items)).reshape(len(ids) + 1)
    records = FeatureRecords(items, offsets)
    targets = _load_matrix(content["targets"], "i1", (len(ids), len(labels)))
    if len(invalid := np.flatnonzero(~np.isin(targets.data, (-1, 1)))):
        raise ValueError(
            f"targets must contain only -1 or 1, got {targets.data[invalid[0]]} for example "
            f"{ids[targets.indices[invalid[0]]]!r}"
        )
    weights = read_array(content["weights"], "<f4").reshape(len(ids))
    if len(invalid := np.flatnonzero(weights <= 0)):
        raise ValueError(
            f"weights must be positive, got {weights[invalid[0]]} for example {ids[invalid[0]]!r}"
        )
    origins = read_array(content.get("origins", bytes(len(ids))), "u1", below=len(Origin))
    fold_targets = content.get("fold_targets", ())
    if len(fold_targets) != CALIBRATION_FOLD_COUNT * (Origin.INFERRED in origins):
        raise ValueError(f"fold_targets has {len(fold_targets)} items, which origins contradicts")
    keys = read_array(content["name_keys"], "<u8").tolist()
    return Examples(
        ids=ids,
        records=records,
        digests=records.compute_digests(),
        labels=labels,
        targets=targets,
        weights=weights,
        origins=origins.reshape(len(ids)),
        fold_targets=tuple(_load_matrix(matrix, "i1", targets.shape) for matrix in fold_targets),
        feature_names={key: (role, symbol) for key, (role, symbol) in zip(keys, content["names"])},
    )


def _load_record_items(content: Content, space: Space) -> np.ndarray:
    features = read_array(content["features"], FEATURE_DTYPE)
    read_array(features["family"].tobytes(), "u1", below=len(space.families))
    if len(content["numbers"]) != len(content["feature_weights"]):
        raise ValueError("numbers and feature_weights must have the same length")
    items = np.empty(len(content["numbers"]) // 4, FEATURE_DTYPE)
    for start in range(0, len(items), _SLICE_SIZE):
        part = items[start : start + _SLICE_SIZE]
        byte_slice = slice(4 * start, 4 * (start + _SLICE_SIZE))
        indices = read_array(content["numbers"][byte_slice], "<i4", below=len(features))
        features.take(indices, out=part, mode="clip")
        part["weight"] = read_array(content["feature_weights"][byte_slice], "<f4")
    return items


def _load_strings(name: str, values: object) -> list[str]:
    if not isinstance(values, list) or {*map(type, values)} - {str} or len({*values}) < len(values):
        raise ValueError(f"{name} must be a list of distinct strings")
    return values


def _dump_matrix(matrix: csc_array) -> list[bytes]:
    arrays = matrix.data, matrix.indices.astype("<i4"), matrix.indptr.astype("<i8")
    return [array.tobytes() for array in arrays]


def _load_matrix(parts: list[bytes], dtype: str, shape: tuple[int, int]) -> csc_array:
    values = read_array(parts[0], dtype)
    rows = read_array(parts[1], "<i4", below=shape[0])
    matrix = csc_array((values, rows, read_offsets(parts[2], len(values))), shape)
    matrix.sum_duplicates()
    return matrix
