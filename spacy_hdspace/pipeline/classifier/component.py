"""The `hdspace_textcat` component: the classifier's public methods and spaCy's protocol.

Input validation, training, prediction and inspection are implemented in other modules.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from numbers import Integral
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, override

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples

from ...features.doc_data.word_vector_cache import get_word_vectors
from ...inspection.attribution import FeatureContribution, find_strongest_features
from ...inspection.audit import Audit, audit_examples
from ...inspection.evaluation import Evaluation, evaluate_by_cross_validation, evaluate_records
from ...inspection.explanation import Explanation
from ...prototypes import updates
from ...prototypes.example_ids import make_unique_ids
from ...prototypes.examples import Examples
from ...prototypes.folds import CALIBRATION_FOLD_COUNT
from ...prototypes.model import Model
from ...prototypes.prediction import Decision, Predictions
from ...prototypes.serialization import dump_model, load_model
from ...prototypes.settings import ClassifierSettings
from ...prototypes.training_data import TrainingContext, TrainingData
from ...prototypes.weights import PrototypeVectors
from ...validation import check_int, check_number, normalize_name
from ...vsa.space import Space
from ..component import StatefulComponent
from ..corpus import copy_context, is_context_missing
from ..encoder import Encoder
from ..export import save
from ..texts import Text
from . import few_shot
from .descriptions import Descriptions, parse_descriptions
from .example_builder import ExampleBuilder
from .few_shot import StageCallback
from .inference import WORD_ROLE_IDS, Predictor, build_empty_predictions, check_encoder_space
from .inputs import (
    ProgressCallback,
    TrainingInput,
    materialize_iterable,
    validate_texts,
    validate_training_input,
)
from .labels import check_label_lists
from .model_store import ModelStore
from .prediction_writer import PredictionWriter
from .predictions import build_result
from .priorities import compute_priorities
from .spacy_examples import check_training_corpus, convert_spacy_examples
from .teacher import Teacher
from .upstream_monitor import UpstreamMonitor


class SavedState(NamedTuple):
    """The content of `classifier.bin`."""

    model: Model | None
    rejection_rate: float


class Classifier(StatefulComponent[SavedState]):
    """The `hdspace_textcat` component. It is safe with threads, and a failed call has no effect."""

    file_kind = "classifier"
    assignable_attributes = StatefulComponent.assignable_attributes | {"scorer"}
    # spaCy's training loop reads a thinc model from this attribute; there is none.
    model = None

    def __init__(
        self,
        nlp: Language,
        name: str,
        *,
        settings: ClassifierSettings,
        encoder_name: str | None,
        rejection_rate: float,
        spans_key: str | None,
        set_cats: bool,
        scorer: Callable | None,
    ) -> None:
        super().__init__(nlp, name)
        self.scorer = scorer
        self.reject = rejection_rate
        self._configured_rejection_rate = self.reject
        self._settings = settings
        self._encoder_name = encoder_name
        self._store = ModelStore()
        self._writer = PredictionWriter(spans_key=spans_key, set_cats=set_cats)
        self._monitor = UpstreamMonitor()
        self._selected_labels: Sequence[str] | None = None

    def __reduce__(self) -> Any:
        self._prepare_to_save()
        return super().__reduce__()

    # Settings and state

    @property
    def encoder(self) -> Encoder:
        """The encoder that the config names, or else the pipeline's first."""
        for name, component in self.nlp.components:
            if isinstance(component, Encoder) and self._encoder_name in (None, name):
                return component
        argument = f", name={self._encoder_name!r}" if self._encoder_name else ""
        raise ValueError(
            f'{self.name!r} has no encoder. Add one before it: nlp.add_pipe("hdspace"{argument}).'
        )

    @property
    def training_context(self) -> TrainingContext:
        """What training in the encoder's current space reads besides the examples."""
        return self._build_context(self.encoder.space)

    @property
    def multi_label(self) -> bool:
        """Whether a text can have any number of labels."""
        return self._settings.multi_label

    @property
    def set_cats(self) -> bool:
        """Whether the classifier writes `doc.cats`."""
        return self._writer.set_cats

    @property
    def reject(self) -> float:
        """The target false rejection rate, in [0, 0.9]. It can be assigned, and is saved."""
        return self._rejection_rate

    @reject.setter
    def reject(self, rejection_rate: float) -> None:
        check_number("reject", rejection_rate, 0, 0.9)
        self._rejection_rate = float(rejection_rate)

    @property
    def thresholds(self) -> Mapping[str, float]:
        """The minimum probability of each label. It can be assigned, and is saved.

        An assignment replaces earlier ones; labels that it omits use their fitted threshold.
        """
        model = self._store.model
        return frozendict(zip(model.labels, model.thresholds.tolist()) if model else ())

    @thresholds.setter
    def thresholds(self, thresholds: Mapping[str, float]) -> None:
        with self._store.write_lock:
            self._store.model = updates.set_thresholds(self._require_model(), thresholds)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, sorted."""
        model = self._store.model
        return model.labels if model else ()

    @property
    def prototypes(self) -> Mapping[str, np.ndarray]:
        """Each label's unit vector. A score is `gain * cosine + offset`."""
        model = self._store.model
        return PrototypeVectors(model.labels, model.prototypes) if model else {}

    @property
    def gains(self) -> dict[str, float]:
        """The factor of the cosine in each label's score."""
        model = self._store.model
        return dict(zip(model.labels, model.prototypes.gains.tolist())) if model else {}

    @property
    def offsets(self) -> dict[str, float]:
        """The intercept of each label's score."""
        model = self._store.model
        return dict(zip(model.labels, model.prototypes.intercepts.tolist())) if model else {}

    @property
    def has_examples(self) -> bool:
        """False if nothing has been learned, and in a predict-only export."""
        model = self._store.model
        return model is not None and model.examples is not None

    @property
    def example_labels(self) -> dict[str, Decision]:
        """Each example's label by id: a list if multi-label, None for a "none" example.

        Descriptions and inferred examples are omitted.
        """
        return self._list_labels(attrgetter("is_real"))

    @property
    def inferred_labels(self) -> dict[str, Decision]:
        """The label that `learn_unlabelled` inferred for each text, by id; as `example_labels`."""
        return self._list_labels(attrgetter("is_inferred"))

    # Prediction

    def predict_labels(self, texts: Iterable[Text]) -> list[Decision]:
        """Predict what `doc._.hd_label` would be, without adding strings to the vocabulary.

        texts (Iterable[Text]): Strings, Docs or spans, which are read in batches.
        RETURNS (list[Decision]): A label or None per text; a list of labels if multi-label.
        RAISES (TypeError): If `texts` is a single text, or an item is not a text.
        RAISES (ValueError): If a text exceeds `nlp.max_length`.
        """
        predictor = self._get_predictor()
        return predictor.predict_labels(texts) if predictor else self.predict_texts(texts).labels

    def predict_probabilities(self, texts: Iterable[Text]) -> np.ndarray:
        """Predict what `doc.cats` would hold. Raises as `predict_labels` does.

        texts (Iterable[Text]): Strings, Docs or spans, which are read in batches.
        RETURNS (np.ndarray): float32 values of shape (len(texts), len(labels)).
        """
        return self.predict_texts(texts).probabilities

    def predict_texts(self, texts: Iterable[Text]) -> Predictions:
        """Predict labels and probabilities in one pass. Raises as `predict_labels` does.

        texts (Iterable[Text]): Strings, Docs or spans, which are read in batches.
        RETURNS (Predictions): The `labels`, `probabilities` and `typicality` of each text.
        """
        if (predictor := self._get_predictor()) is None:
            return build_empty_predictions(texts, self.nlp.max_length)
        return predictor.predict_texts(texts)

    def classify(self, doc: Doc | Span) -> dict[str, Any]:
        """Classify without modifying the Doc.

        doc (Doc | Span): An encoded Doc, or a span, which is read as a Doc of its own.
        RETURNS (dict[str, Any]): The "label", "cats" and "typicality".
        RAISES (ValueError): If the Doc's record is missing, stale or in another space.
        """
        if (predictor := self._get_predictor()) is None:
            return {"label": None, "cats": {}, "typicality": 0.0}
        (label,), probabilities, typicality = predictor.predict_records(
            predictor.get_record(doc), [doc.text]
        )
        result = build_result(predictor.model.labels, label, probabilities.tobytes())
        return {**result, "typicality": float(typicality[0])}

    def scores(self, doc: Doc | Span, families: Iterable[str] | None = None) -> dict[str, float]:
        """Compute each label's `gain * cosine + offset`.

        doc (Doc | Span): An encoded Doc, or a span, which is read as a Doc of its own.
        families (Iterable[str] | None): Score the vector of these feature families only.
        RETURNS (dict[str, float]): The score by label.
        RAISES (ValueError): If the Doc's record is missing, stale or in another space.
        """
        predictor = self._get_predictor()
        return predictor.compute_scores(doc, families) if predictor else {}

    # Changes

    def learn(
        self,
        texts: Iterable[Text],
        labels: Iterable,
        *,
        ids: Iterable[str | int] | None = None,
        weights: Iterable[float] | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[str]:
        """Add examples.

        texts (Iterable[Text]): Strings, Docs or spans.
        labels (Iterable): A label per text; a list of labels per text if multi-label.
        ids (Iterable[str | int] | None): Distinct ids. An existing id replaces its example.
        weights (Iterable[float] | None): A weight in [1e-6, 1e6] per text; by default 1.
        progress (ProgressCallback | None): Called with the number of texts just read.
        RETURNS (list[str]): The ids; without `ids`, they are derived from the content.
        RAISES (TypeError): If an argument is not a sequence of rows.
        RAISES (ValueError): If a row is invalid; see docs/inputs.md.
        """
        rows = self._validate_input(texts, () if labels is None else labels, ids, weights)
        return self._add_rows(rows, ExampleBuilder(self.encoder, progress))

    def learn_none(
        self,
        texts: Iterable[Text],
        *,
        ids: Iterable[str | int] | None = None,
        weights: Iterable[float] | None = None,
    ) -> list[str]:
        """Add examples of texts that fit no label. Raises as `learn` does.

        texts (Iterable[Text]): Strings, Docs or spans.
        ids (Iterable[str | int] | None): Distinct ids. An existing id replaces its example.
        weights (Iterable[float] | None): A weight in [1e-6, 1e6] per text; by default 1.
        RETURNS (list[str]): The ids.
        """
        rows = self._validate_input(texts, None, ids, weights)
        return self._add_rows(rows, ExampleBuilder(self.encoder))

    def learn_examples(self, examples: Examples) -> None:
        """Add examples that are already encoded in the encoder's space.

        examples (Examples): The examples. An existing id replaces its example.
        """
        with self._store.write_lock:
            context = self._build_context(self._require_current_space())
            self._set_model(updates.add_examples(self._store.model, examples, context))

    def learn_descriptions(self, descriptions: Descriptions) -> list[str]:
        """Learn labels from their descriptions, with or without examples.

        descriptions (Descriptions): A text or a list of texts, by label. They replace that label's
            earlier descriptions, so an empty list removes those.
        RETURNS (list[str]): The id of each distinct description.
        RAISES (TypeError): If `descriptions` does not map labels to strings.
        RAISES (ValueError): If a label is invalid, or a description is blank.
        """
        texts_by_label = parse_descriptions(descriptions)
        labels = [label for label, texts in texts_by_label.items() for _ in texts]
        rows = self._validate_input([*texts for texts in texts_by_label.values()], labels)
        with self._store.write_lock:
            context = self._build_context(self._require_current_space())
            model, ids = few_shot.replace_descriptions(
                self._store.model, texts_by_label, rows, self.encoder, context
            )
            self._set_model(model)
            self._store.release_texts()
            self._store.retain_texts(ids, rows.texts)
        return ids

    def learn_unlabelled(
        self,
        texts: Iterable[Text],
        *,
        teacher: Teacher | None = None,
        progress: StageCallback | None = None,
    ) -> list[str | None]:
        """Infer labels for unlabelled texts, and learn them in place of any inferred earlier.

        texts (Iterable[Text]): Strings, Docs or spans.
        teacher (Teacher | None): The name or directory of a sentence-transformers model, or a
            function from a list of strings to their vectors. It is not needed afterwards. Without
            one, the classifier self-trains.
        progress (StageCallback | None): Called with the stage ("reading", "embedding",
            "inferring" or "training"), and its completed and total number of steps.
        RETURNS (list[str | None]): An id per text; None if the text fits no label, has no words,
            or is already an example.
        RAISES (TypeError): If `texts` is not a sequence of texts, or `teacher` has another type.
        RAISES (ValueError): If there is no example or description, or there are too many texts.
        RAISES (ImportError | OSError): If the sentence model cannot be loaded.
        """
        rows = self._validate_input(materialize_iterable("texts", texts), None)
        with self._store.write_lock:
            self._refresh_examples()
            model, ids = few_shot.replace_inferred_examples(
                self._require_model(),
                rows,
                self.encoder,
                self._build_context(self._require_current_space()),
                teacher=teacher,
                example_texts=self._store.example_texts,
                progress=progress,
            )
            self._set_model(model)
        return ids

    def forget_inferred(self) -> None:
        """Remove all examples that `learn_unlabelled` added.

        RAISES (ValueError): If the classifier has no examples.
        """
        self._change_model(few_shot.remove_inferred_examples)

    def forget(self, ids: Iterable[str | int] | str | int) -> None:
        """Remove examples.

        ids (Iterable[str | int] | str | int): The ids, or one id.
        RAISES (KeyError): If an id is unknown.
        RAISES (ValueError): If only "none" examples would remain.
        """
        values = (
            [ids] if isinstance(ids, str | int | Integral) else materialize_iterable("ids", ids)
        )
        if id_list := [normalize_name("An id", value) for value in values]:
            self._change_model(updates.remove_examples, id_list)

    def forget_label(self, label: str) -> None:
        """Remove a label, and the examples that have no other label.

        label (str): The label.
        RAISES (KeyError): If the label is unknown.
        """
        with self._store.write_lock:
            self._change_model(updates.remove_label, self._require_label(label))

    def rename_label(self, old: str, new: str) -> None:
        """Rename a label.

        old (str): The current name.
        new (str): The new name.
        RAISES (KeyError): If `old` is unknown.
        RAISES (ValueError): If `new` is already another label.
        """
        with self._store.write_lock:
            other_labels = set(self.labels) - {self._require_label(old)}
            if normalize_name("The new label", new) in other_labels:
                raise ValueError(f"There is already a label {new!r}. To join them, merge_labels.")
            self.merge_labels([old], into=new)

    def merge_labels(self, labels: Iterable[str], into: str) -> None:
        """Give the examples of several labels one label.

        labels (Iterable[str]): The labels to replace.
        into (str): A new or existing label.
        RAISES (KeyError): If one of `labels` is unknown.
        """
        new_label = normalize_name("The new label", into)
        with self._store.write_lock:
            old_labels = list(map(self._require_label, materialize_iterable("labels", labels)))
            remaining_labels = set(self.labels).difference(old_labels)
            check_label_lists([[new_label]], remaining_labels, multi_label=False)
            self._change_model(updates.relabel_examples, dict.fromkeys(old_labels, new_label))

    def calibrate(self) -> None:
        """Retrain from the stored examples, refitting probabilities, thresholds and IDF.

        RAISES (ValueError): If the classifier has no examples.
        """
        self._change_model(updates.retrain_model)

    def reencode(self, texts: Mapping[Any, Text], source: Classifier | None = None) -> None:
        """Learn the same examples under new encoder settings, retaining labels and weights.

        texts (Mapping[Any, Text]): The text of every example, by id.
        source (Classifier | None): The classifier that has the examples; by default this one.
        RAISES (KeyError): If an example has no text.
        RAISES (ValueError): If `source` is another classifier and this one has examples.
        """
        source = source or self
        self._check_compatible(source)
        with self._store.write_lock:
            model = source._require_model()
            if source is not self and self._store.model:
                raise ValueError(f"{self.name!r} has examples of its own. Use a new classifier.")
            builder = ExampleBuilder(self.encoder)
            examples = builder.reencode_examples(model.require_examples(), texts)
            context = self._build_context(self.encoder.space)
            self._set_model(updates.retrain_model(model, context, examples))

    def merge(self, *others: Classifier) -> None:
        """Add the examples of classifiers that learned other shards.

        *others (Classifier): Classifiers with the same settings. They are not modified.
        RAISES (ValueError): If settings differ, an id is shared, or one is a predict-only export.
        """
        for other in others:
            self._check_compatible(other)
        models = [model for other in others if (model := other._store.model)]
        with self._store.write_lock:
            context = self._build_context(self._require_current_space())
            self._set_model(updates.merge_models(self._store.model, models, context))

    # Selection of texts to label

    def select_examples(self, texts: Iterable[Text], count: int = 20) -> list[int]:
        """Select the texts that are most worth labelling: uncertain, typical and unlike each other.

        texts (Iterable[Text]): Strings, Docs or spans.
        count (int): The maximum number to select.
        RETURNS (list[int]): Indices into `texts`, best first. Repeats, texts without words and
            labelled examples are never selected.
        RAISES (TypeError): If `texts` is not a sequence of texts.
        RAISES (ValueError): If `count` is not an integer >= 0.
        """
        check_int("count", count, 0)
        priorities = self.compute_priorities(texts)
        order = np.argsort(-priorities, kind="stable")
        return order[: min(count, np.count_nonzero(priorities))].tolist()

    def compute_priorities(self, texts: Iterable[Text]) -> np.ndarray:
        """Rank texts in the order of `select_examples`.

        texts (Iterable[Text]): Strings, Docs or spans.
        RETURNS (np.ndarray): A float32 value in [0, 1] per text, which depends on the other texts:
            1 for the first to select, and 0 for one that is never selected.
        RAISES (TypeError): If `texts` is not a sequence of texts.
        """
        self._refresh_examples()
        if model := self._store.model:
            check_encoder_space(model, self.encoder, self.name)
        text_list = validate_texts(texts, self.nlp.max_length)
        return compute_priorities(model, self.encoder, text_list)

    # Inspection

    def explain(self, doc: Doc, label: str | None = None, *, nearest: int = 3) -> Explanation:
        """Attribute a label's score to tokens, roles and features.

        doc (Doc): An encoded Doc.
        label (str | None): The label to explain; by default the best one.
        nearest (int): The number of nearest examples to list.
        RETURNS (Explanation): The contributions, which sum to the score less the offset.
        RAISES (KeyError): If `label` is unknown.
        RAISES (ValueError): If nothing has been learned, or the Doc's record is missing or stale.
        """
        model = self._require_model()
        if not isinstance(doc, Doc):
            raise TypeError(f"Expected a Doc, got {doc!r:.60}. Pass nlp(text) or nlp(span.text).")
        predictor = Predictor(model, self.encoder, self.reject, self.name)
        known_label = None if label is None else self._require_label(label)
        return predictor.explain_doc(doc, self._build_context(model.space), known_label, nearest)

    def strongest_features(self, label: str, k: int = 10) -> list[FeatureContribution]:
        """List the features that contribute most to a label's score on its own examples.

        label (str): The label.
        k (int): The number of features.
        RETURNS (list[FeatureContribution]): The features, strongest first.
        RAISES (KeyError): If `label` is unknown.
        RAISES (ValueError): If the classifier has no examples.
        """
        model = self._require_model()
        data = self._build_training_data(model)
        return find_strongest_features(model, data, self._require_label(label), k)

    def audit(self) -> Audit:
        """Find mislabelled examples, duplicates with different labels, and overlapping labels.

        RETURNS (Audit): The findings, from held-out scores.
        RAISES (ValueError): If the classifier has no examples.
        """
        model = self._require_model()
        model = few_shot.remove_inferred_examples(model, self._build_context(model.space))
        return audit_examples(model, self._build_training_data(model))

    def evaluate(
        self,
        texts: Iterable[Text] | None = None,
        labels: Iterable | None = None,
        *,
        folds: int = 5,
        groups: Mapping | Sequence | None = None,
        progress: ProgressCallback | None = None,
    ) -> Evaluation:
        """Score the classifier on test texts, or by cross-validation if there are none.

        texts (Iterable[Text] | None): Test texts. Those that were learned are omitted.
        labels (Iterable | None): Their labels, as for `learn`. None marks a "none" text.
        folds (int): The number of cross-validation folds.
        groups (Mapping | Sequence | None): Each example's group, by id or in the order of
            `example_labels`. A group stays in one fold.
        progress (ProgressCallback | None): Called with the number of texts just read.
        RETURNS (Evaluation): The scores.
        RAISES (ValueError): If nothing has been learned, or a row is invalid.
        """
        model = self._require_model()
        if texts is None and labels is None:
            if groups is not None or folds != CALIBRATION_FOLD_COUNT:
                # In other folds, inferred labels would leak the labels of held-out examples.
                model = few_shot.remove_inferred_examples(model, self._build_context(model.space))
            data = self._build_training_data(model)
            return evaluate_by_cross_validation(model, data, folds, groups)
        if groups is not None:
            raise ValueError("groups apply to cross-validation. Omit either groups or texts.")
        if texts is None or labels is None:
            raise TypeError("evaluate takes both texts and labels, or neither.")
        rows = self._validate_input(texts, labels, allow_none=True)
        if not rows.texts:
            raise ValueError("There are no texts to evaluate on. Omit texts to cross-validate.")
        check_encoder_space(model, self.encoder, self.name)
        records = ExampleBuilder(self.encoder, progress).build_records(rows.texts)
        word_vectors = get_word_vectors(model.space, self.nlp.vocab)
        return evaluate_records(model, word_vectors, records, rows.labels)

    def find_examples(self, texts: Iterable[Text]) -> list[list[str]]:
        """Look up the examples that have the same features as each text.

        texts (Iterable[Text]): Strings, Docs or spans.
        RETURNS (list[list[str]]): The matching example ids per text.
        RAISES (ValueError): If the classifier has no examples.
        """
        model = self._require_model()
        check_encoder_space(model, self.encoder, self.name)
        return ExampleBuilder(self.encoder).find_example_ids(model.require_examples(), texts)

    def export(self, path: str | Path) -> None:
        """Save the pipeline for prediction only: without examples, and with a new vocabulary.

        path (str | Path): The output directory.
        RAISES (ValueError): If replacing `path` would delete other data.
        """
        save(self.nlp, path, predict_only=True)

    # spaCy's training protocol

    @property
    def is_trainable(self) -> bool:
        """True, so that `spacy train` initializes and updates the classifier."""
        return True

    @property
    def label_data(self) -> list[str]:
        """The labels, for `spacy init labels`."""
        return list(self.labels)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """Train from scratch on all examples, so that the first checkpoint has seen each one.

        get_examples (Callable[[], Iterable[Example]]): Returns the training examples.
        nlp (Language | None): The pipeline that the component is in.
        labels (Sequence[str] | None): Learn only these, if `cats` also has other labels.
        RAISES (ValueError): If the `cats` are invalid; see docs/inputs.md.
        """
        validate_get_examples(get_examples, "hdspace_textcat.initialize")
        self.nlp = nlp or self.nlp
        self.encoder.initialize(get_examples, nlp=self.nlp)
        examples = list(get_examples())
        rows = convert_spacy_examples(
            examples, selected_labels=labels, known_labels=(), multi_label=self.multi_label
        )
        check_training_corpus(rows, len(examples), multi_label=self.multi_label)
        ids = self._add_rows(rows, ExampleBuilder(self.encoder, include_frozen=True), reset=True)
        self._selected_labels = labels
        self._monitor = UpstreamMonitor()
        self._monitor.retain_texts(self.encoder, ids, rows.texts)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: object = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn the examples that are new, as in a streamed corpus.

        examples (Iterable[Example]): A batch of training examples.
        drop (float): Unused.
        sgd (object): Unused.
        losses (dict[str, float] | None): The losses of the pipeline.
        RETURNS (dict[str, float]): `losses`, with 0 for this component.
        """
        examples = list(examples)
        validate_examples(examples, "hdspace_textcat.update")
        rows = convert_spacy_examples(
            examples,
            selected_labels=self._selected_labels,
            known_labels=self.labels,
            multi_label=self.multi_label,
        )
        with self._store.write_lock:
            known_ids = self._get_example_rows(self._store.model)
            content_ids = rows.compute_content_ids()
            rows = rows.take_rows([i for i, id_ in enumerate(content_ids) if id_ not in known_ids])
            ids = self._add_rows(rows, ExampleBuilder(self.encoder))
            self._monitor.retain_texts(self.encoder, ids, rows.texts)
            self._monitor.has_pending_check = True
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        return losses

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Compute spaCy's textcat scores.

        examples (Iterable[Example]): Examples whose predicted Docs have been classified.
        **kwargs (Any): Passed to the scorer.
        RETURNS (dict[str, Any]): The scores.
        """
        examples = list(examples)
        # spaCy's own reader, which `spacy evaluate` always uses, drops the context.
        for example in filter(is_context_missing, examples):
            copy_context(example)
            self(self.encoder(example.predicted))
        options = {**kwargs, "name": self.name, "multi_label": self.multi_label}
        return super().score(examples, **options)

    # Internals

    def _validate_input(
        self,
        texts: Iterable[Text],
        labels: Iterable | None,
        ids: Iterable[str | int] | None = None,
        weights: Iterable[float] | None = None,
        *,
        allow_none: bool = False,
    ) -> TrainingInput:
        return validate_training_input(
            texts,
            labels,
            ids=ids,
            weights=weights,
            known_labels=self.labels,
            multi_label=self.multi_label,
            max_length=self.nlp.max_length,
            allow_none=allow_none,
        )

    def _add_rows(
        self, rows: TrainingInput, builder: ExampleBuilder, *, reset: bool = False
    ) -> list[str]:
        """Learn `rows` and return their ids. With `reset`, they replace all examples."""
        if not rows.texts:
            return []
        with self._store.write_lock:
            model = None if reset else self._store.model
            space = self.encoder.space if reset else self._require_current_space()
            known_ids = self._get_example_rows(model)
            ids = rows.ids or make_unique_ids(rows.compute_content_ids(), known_ids)
            added = builder.build_examples(rows, ids, has_earlier_examples=model is not None)
            self._set_model(updates.add_examples(model, added, self._build_context(space)))
            if reset:
                self._store.release_texts()
            self._store.retain_texts(ids, rows.texts)
        return list(ids)

    def _change_model(self, change: Callable[..., Model | None], *arguments: object) -> None:
        """Replace the model with `change(model, *arguments, context)`."""
        with self._store.write_lock:
            model = self._require_model()
            self._set_model(change(model, *arguments, self._build_context(model.space)))
            self._store.release_texts()

    def _list_labels(self, get_mask: Callable[[Examples], np.ndarray]) -> dict[str, Decision]:
        if (model := self._store.model) is None:
            return {}
        examples = model.require_examples()
        return {
            id_: list(labels) if self.multi_label else next(iter(labels), None)
            for id_, labels in compress(zip(examples.ids, examples.label_lists), get_mask(examples))
        }

    def _set_model(self, model: Model | None) -> None:
        if model and model.labels != self.labels:
            self._writer.check_label_conflicts(self.nlp, self.name, model.labels)
        self._store.model = model

    def _refresh_examples(self) -> None:
        """Encode the training texts again if spaCy has trained an upstream component."""
        if not self._monitor.has_pending_check:
            return
        with self._store.write_lock:
            if model := self._store.model:
                context = self._build_context(model.space)
                self._store.model = self._monitor.refresh_model(model, self.encoder, context)
            self._monitor.has_pending_check = False

    def _prepare_to_save(self) -> Model | None:
        """Return the model, retrained if it could hold a trace of a removed example."""
        with self._store.write_lock:
            self._refresh_examples()
            if self._store.model and self._store.model.has_removed_examples:
                self.calibrate()
            return self._store.model

    def _get_predictor(self) -> Predictor | None:
        self._refresh_examples()
        if (model := self._store.model) is None:
            return None
        predictor = self._store.predictor
        if predictor is None or not predictor.is_current(model, self.reject, self.nlp):
            predictor = Predictor(model, self.encoder, self.reject, self.name)
            self._store.predictor = predictor
        return predictor

    @staticmethod
    def _get_example_rows(model: Model | None) -> Mapping[str, int]:
        return model.require_examples().id_to_row if model else {}

    def _build_context(self, space: Space) -> TrainingContext:
        word_vectors = get_word_vectors(space, self.nlp.vocab)
        return TrainingContext(self._settings, space, word_vectors, WORD_ROLE_IDS)

    def _build_training_data(self, model: Model) -> TrainingData:
        return self._build_context(model.space).build_training_data(model.require_examples())

    def _require_current_space(self) -> Space:
        """Return the encoder's space, which must be that of the existing examples."""
        if model := self._store.model:
            check_encoder_space(model, self.encoder, self.name)
        return self.encoder.space

    def _require_model(self) -> Model:
        if (model := self._store.model) is None:
            raise ValueError(f"{self.name!r} has learned nothing yet. Call `learn` first.")
        return model

    def _require_label(self, label: object) -> str:
        labels = self._require_model().labels
        if (name := normalize_name("The label", label)) not in labels:
            raise KeyError(f"There is no label {name!r}. The labels are {labels!r:.300}.")
        return name

    def _check_compatible(self, other: object) -> None:
        if not isinstance(other, Classifier):
            raise TypeError(f"Expected a classifier, got {other!r:.60}. Use `nlp.get_pipe`.")
        if other.multi_label != self.multi_label:
            raise ValueError("The classifiers differ in multi_label. Use the same setting in both.")

    @override
    def _annotate_docs(self, docs: Sequence[Doc]) -> None:
        if (predictor := self._get_predictor()) is None:
            self._writer.remove_results(self.name, docs)
            return
        self._writer.check_label_conflicts(self.nlp, self.name, predictor.model.labels)
        self._writer.annotate_docs(predictor, docs)

    @override
    def _dump_state(self, exclude: Iterable[str]) -> dict[str, Any]:
        model = self._prepare_to_save()
        is_configured_rate = self.reject == self._configured_rejection_rate
        return {
            "model": model and dump_model(model, examples="examples" not in exclude),
            # Only a rate that was assigned is saved; otherwise config.cfg can be edited.
            "reject": None if is_configured_rate else self.reject,
        }

    @override
    def _parse_state(self, content: dict[str, Any]) -> SavedState:
        saved_rate = content["reject"]
        return SavedState(
            model=None if content["model"] is None else load_model(content["model"]),
            rejection_rate=float(
                self._configured_rejection_rate if saved_rate is None else saved_rate
            ),
        )

    @override
    def _restore_state(self, state: SavedState) -> None:
        model = state.model
        if model and (differences := model.settings.describe_differences(self._settings)):
            raise ValueError(
                f"The config of {self.name!r} is not the one it was saved with ({differences}). "
                "Restore the config, or `reencode` into a new classifier."
            )
        with self._store.write_lock:
            self.reject = state.rejection_rate
            self._store.model = model
            self._store.example_texts.clear()
            self._monitor = UpstreamMonitor()
