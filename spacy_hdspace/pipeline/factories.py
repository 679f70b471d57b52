"""The component factories. spaCy imports this module for every pipeline, so imports are lazy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe

from ..defaults import (
    CLASS_BALANCE,
    METHOD,
    NONZEROS,
    REJECTION_RATE,
    SEED,
    SVM_COST,
    USE_IDF,
    WIDTH,
)
from ..features import registry  # noqa: F401  Lets configs name `@hdspace_families`.
from .extensions import register_extensions
from .scorer import score_classifier
lazy from ..prototypes.settings import ClassifierSettings
lazy from ..vsa.space import Space
lazy from .classifier.component import Classifier
lazy from .encoder import Encoder
lazy from .encoder_config import EncoderConfig, wrap_user_families
lazy from .similarity_hook import SimilarityHook

# Factories are annotated as returning Pipe, because spaCy evaluates annotations at registration.
register_extensions()


@Language.factory(
    "hdspace",
    assigns=["doc._.hypervector", "span._.hypervector", "token._.hv"],
    default_config={
        "width": WIDTH,
        "nonzeros": NONZEROS,
        "seed": SEED,
        "plain": False,
        "defaults": True,
        "families": {},
        "weights": {},
        "patterns": [],
        "lexicons": {},
        "sentence_model": None,
        "dependency_labels": "auto",
        "annotations": [],
    },
)
def make_encoder(
    nlp: Language,
    name: str,
    width: int,
    nonzeros: int,
    seed: int,
    plain: bool,
    defaults: bool | str,
    families: dict[str, Any],
    weights: dict[str, float],
    patterns: list[Any] | str | Path,
    lexicons: dict[str, Any],
    sentence_model: str | None,
    dependency_labels: str | dict[str, Any],
    annotations: list[str],
) -> Pipe:
    """Create the `hdspace` component. docs/settings.md describes the settings."""
    config = EncoderConfig(
        space=Space(width=width, nonzeros=nonzeros, seed=seed, plain=plain),
        defaults=defaults,
        families=wrap_user_families(families),
        weights=weights,
        patterns=patterns,
        lexicons=lexicons,
        sentence_model=sentence_model,
        dependency_labels=dependency_labels,
        annotations=annotations,
    )
    return Encoder(nlp, name, config)


@Language.factory(
    "hdspace_textcat",
    assigns=["doc.cats", "doc._.hd_label", "doc._.hd_results"],
    requires=["doc._.hypervector"],
    default_config={
        "encoder": None,
        "method": METHOD,
        "multi_label": False,
        "cost": SVM_COST,
        "rarity": USE_IDF,
        "class_balance": CLASS_BALANCE,
        "reject": REJECTION_RATE,
        "spans": None,
        "set_cats": True,
        "threads": 0,
        "scorer": {"@scorers": "spacy_hdspace.Scorer.v1"},
    },
    default_score_weights={
        "cats_score": 1.0,
        "cats_score_desc": None,
        "cats_micro_p": None,
        "cats_micro_r": None,
        "cats_micro_f": None,
        "cats_macro_p": None,
        "cats_macro_r": None,
        "cats_macro_f": None,
        "cats_macro_auc": None,
        "cats_f_per_type": None,
    },
)
def make_classifier(
    nlp: Language,
    name: str,
    encoder: str | None,
    method: str,
    multi_label: bool,
    cost: float | str,
    rarity: bool | str,
    class_balance: float,
    reject: float,
    spans: str | None,
    set_cats: bool,
    threads: int,
    scorer: Callable | None,
) -> Pipe:
    """Create the `hdspace_textcat` component. docs/settings.md describes the settings."""
    settings = ClassifierSettings(
        method=method,
        multi_label=multi_label,
        svm_cost=cost,
        use_idf=rarity,
        threads=threads,
        class_balance=class_balance,
    )
    return Classifier(
        nlp,
        name,
        settings=settings,
        encoder_name=encoder,
        rejection_rate=reject,
        spans_key=spans,
        set_cats=set_cats,
        scorer=scorer,
    )


def make_scorer() -> Callable:
    """Return the function that is registered as `spacy_hdspace.Scorer.v1`."""
    return score_classifier


@Language.factory(
    "hdspace_similarity", requires=["doc._.hypervector"], default_config={"encoder": None}
)
def make_similarity(nlp: Language, name: str, encoder: str | None) -> Pipe:
    """Create the `hdspace_similarity` component; `encoder` is an encoder's component name."""
    return SimilarityHook(nlp, name, encoder)
