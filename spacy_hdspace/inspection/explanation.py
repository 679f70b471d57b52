"""Explanations of one prediction, by feature, role, token and nearest example."""

import html
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..features.doc_data.encoding import build_token_share_matrix
from ..features.extraction.extractor import Extraction
from ..prototypes.model import Model
from ..prototypes.prediction import Decision, predict_scored_rows, score_encoded_records
from ..prototypes.training_data import TrainingContext
from ..validation import check_int, remove_control_characters
from ..vsa.encoding import sum_feature_vectors, weight_features
from .attribution import compute_feature_contributions
from .rendering import TokenEffect, render_token_highlights

# A "contribution" and a "margin", with string fields that identify their source.
type Attribution = dict[str, Any]

_DISPLAYED_ATTRIBUTION_COUNT = 6


class _Effect(NamedTuple):
    contribution: float
    margin: float

    def to_dict(self) -> Attribution:
        return {"contribution": self.contribution, "margin": self.margin}


@dataclass(frozen=True)
class Explanation:
    """The result of `Classifier.explain`.

    Each attribution has a "contribution" to the label's score and a "margin" over the runner-up.
    `offset` plus the contributions of `features`, of `roles`, or of `tokens` and `whole`, is
    `score`.

    label (str): The label that is explained.
    decision (str | list[str] | None): The value of `doc._.hd_label`.
    probability (float): The label's probability.
    score (float): The label's score.
    offset (float): The label's intercept.
    runner_up (str | None): The best other label, if there is one.
    runner_up_score (float): Its score.
    runner_up_offset (float): Its intercept.
    features (list[dict]): By "family", "role" and "symbol", largest absolute margin first.
    roles (list[dict]): By "role".
    constructions (list[dict]): The features whose role is "construction".
    tokens (list[dict]): By token, in order, with its "text" and "whitespace".
    whole (dict): The sum over features without a token range: context and sentence embeddings.
    nearest (list[dict]): The "id", "labels" and "cosine" of the most similar examples.
    """

    label: str
    decision: Decision
    probability: float
    score: float
    offset: float
    runner_up: str | None
    runner_up_score: float
    runner_up_offset: float
    features: list[Attribution]
    roles: list[Attribution]
    constructions: list[Attribution]
    tokens: list[Attribution]
    whole: Attribution
    nearest: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Convert the explanation to JSON-serializable values.

        RETURNS (dict[str, Any]): A copy of the attributes, by name.
        """
        return deepcopy(
            {
                "label": self.label,
                "decision": self.decision,
                "probability": self.probability,
                "score": self.score,
                "offset": self.offset,
                "runner_up": self.runner_up,
                "runner_up_score": self.runner_up_score,
                "runner_up_offset": self.runner_up_offset,
                "features": self.features,
                "roles": self.roles,
                "constructions": self.constructions,
                "tokens": self.tokens,
                "whole": self.whole,
                "nearest": self.nearest,
            }
        )

    def __str__(self) -> str:
        sections = {
            "tokens": _format_attributions(self.tokens, "text"),
            "roles": _format_attributions(self.roles, "role"),
            "features": _format_attributions(self.features, "role", "symbol"),
            "constructions": _format_attributions(self.constructions, "symbol"),
            "nearest": ", ".join(
                f"{example['id']} ({'/'.join(example['labels']) or 'none'}) {example['cosine']:.2f}"
                for example in self.nearest
            ),
        }
        lines = [f"  {name:<14}{text}" for name, text in sections.items() if text]
        return "\n".join(map(remove_control_characters, [self._format_summary(), *lines]))

    def _repr_html_(self) -> str:
        highlights = render_token_highlights(
            TokenEffect(token["text"], token["whitespace"], token["margin"])
            for token in self.tokens
        )
        roles = html.escape(_format_attributions(self.roles, "role"))
        return (
            f"<div><b>{html.escape(self._format_summary())}</b>"
            f'<p style="line-height:1.8">{highlights}</p>'
            f"<small>Blue counts for the label, orange against. {roles}</small></div>"
        )

    def _format_summary(self) -> str:
        prefix = "" if self.decision else "None of these. Closest: "
        suffix = (
            f", against {self.runner_up} ({self.runner_up_score:.2f})" if self.runner_up else ""
        )
        return f"{prefix}{self.label}: {self.probability:.0%}, score {self.score:.2f}{suffix}"


def explain_doc(
    model: Model,
    context: TrainingContext,
    doc: Doc,
    extraction: Extraction,
    *,
    label: str | None,
    nearest: int,
    rejection_rate: float,
    is_wordless: bool,
    content_role_ids: Sequence[int],
) -> Explanation:
    """Classify a Doc and attribute the score of one label to its features.

    model (Model): The model.
    context (TrainingContext): The model's space and word vectors.
    doc (Doc): The Doc to explain.
    extraction (Extraction): The features of `doc`, with their names and token ranges.
    label (str | None): The label to explain, or None for the best one.
    nearest (int): The number of nearest examples to list.
    rejection_rate (float): The target false rejection rate.
    is_wordless (bool): Whether `doc` has only punctuation and whitespace.
    content_role_ids (Sequence[int]): See `score_records`.
    RETURNS (Explanation): The explanation.
    RAISES (ValueError): If `nearest` is not an integer >= 0.
    """
    check_int("nearest", nearest, 0)
    records = extraction.records
    word_vectors = context.word_vectors
    weighted, item_weights = weight_features(model.space, records, word_vectors)
    vector, norms = sum_feature_vectors(model.space, weighted, word_vectors)
    scored = score_encoded_records(
        model, records, vector, word_vectors, [is_wordless], content_role_ids
    )
    predictions = predict_scored_rows(model, scored, rejection_rate)
    scores = scored.scores[0, : len(model.labels)]
    ranking = np.argsort(-scores, kind="stable").tolist()
    column = ranking[0] if label is None else model.labels.index(label)
    runner_up = next((other for other in ranking if other != column), None)

    features = records.items.copy()
    features["weight"] = item_weights / (norms[0] or 1)
    columns = [column] if runner_up is None else [column, runner_up]
    contributions = compute_feature_contributions(model, word_vectors, features, columns)
    margins = contributions[:, 0] - contributions[:, 1:].sum(axis=1)
    effects = np.stack([contributions[:, 0], margins], axis=1).astype(float)
    names = [
        (model.space.families[family].name, *name)
        for family, name in zip(
            features["family"].tolist(), extraction.get_names(np.arange(len(features)))
        )
    ]
    by_feature = _sum_effects(("family", "role", "symbol"), names, effects)
    has_tokens = extraction.token_ranges[:, 0] >= 0
    intercepts = model.prototypes.intercepts
    return Explanation(
        label=model.labels[column],
        decision=predictions.labels[0],
        probability=float(predictions.probabilities[0, column]),
        score=float(scores[column]),
        offset=float(intercepts[column]),
        runner_up=None if runner_up is None else model.labels[runner_up],
        runner_up_score=0.0 if runner_up is None else float(scores[runner_up]),
        runner_up_offset=0.0 if runner_up is None else float(intercepts[runner_up]),
        features=by_feature,
        roles=_sum_effects(("role",), [(role,) for _, role, _ in names], effects),
        constructions=[feature for feature in by_feature if feature["role"] == "construction"],
        tokens=_attribute_to_tokens(doc, extraction.token_ranges[has_tokens], effects[has_tokens]),
        whole=_Effect(*effects[~has_tokens].sum(axis=0).tolist()).to_dict(),
        nearest=_find_nearest_examples(model, context, vector.items, nearest),
    )


def _format_attributions(attributions: list[Attribution], *fields: str) -> str:
    ranked = sorted(attributions, key=lambda attribution: -abs(attribution["margin"]))
    return ", ".join(
        f"{' '.join(attribution[field] for field in fields)} {attribution['margin']:+.2f}"
        for attribution in ranked[:_DISPLAYED_ATTRIBUTION_COUNT]
    )


def _sum_effects(
    fields: tuple[str, ...], keys: Sequence[tuple[str, ...]], effects: np.ndarray
) -> list[Attribution]:
    """Sum the rows of `effects` by key, and sort by descending absolute margin."""
    totals: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for key, (contribution, margin) in zip(keys, effects.tolist()):
        totals[key][0] += contribution
        totals[key][1] += margin
    attributions = [
        dict(zip(fields, key)) | _Effect(*total).to_dict() for key, total in totals.items()
    ]
    return sorted(attributions, key=lambda attribution: -abs(attribution["margin"]))


def _attribute_to_tokens(
    doc: Doc, token_ranges: np.ndarray, effects: np.ndarray
) -> list[Attribution]:
    """Divide each feature's effect equally among its tokens."""
    token_effects = build_token_share_matrix(token_ranges, len(doc)) @ effects
    return [
        {"text": token.text, "whitespace": token.whitespace_} | _Effect(*effect).to_dict()
        for token, effect in zip(doc, token_effects.tolist())
    ]


def _find_nearest_examples(
    model: Model, context: TrainingContext, entries: np.ndarray, count: int
) -> list[dict[str, Any]]:
    if (examples := model.examples) is None or not count:
        return []
    query = np.zeros(model.space.width, np.float32)
    query[entries["coordinate"]] = entries["value"]
    cosines = model.estimator.compute_example_cosines(context.build_training_data(examples), query)
    # An inferred label is no evidence for a prediction.
    rows = np.flatnonzero(~examples.is_inferred)
    return [
        {
            "id": examples.ids[row],
            "labels": list(examples.label_lists[row]),
            "cosine": float(cosines[row]),
        }
        for row in rows[np.argsort(-cosines[rows], kind="stable")[:count]].tolist()
    ]
