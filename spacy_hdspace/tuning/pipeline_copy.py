"""A copy of the user's pipeline, whose encoder and classifier can be replaced."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, cast

from spacy.language import Language

from ..features.defaults import DEFAULT_WEIGHTS
from ..pipeline.classifier.component import Classifier
from ..pipeline.encoder import Encoder


def find_classifier(nlp: Language, name: str | None) -> Classifier:
    """Return the classifier to tune.

    nlp (Language): The pipeline.
    name (str | None): The classifier's name; optional if there is only one.
    RETURNS (Classifier): The component.
    RAISES (TypeError): If `nlp` is not a pipeline.
    RAISES (ValueError): If there is no such classifier, or a trained one shares its encoder.
    """
    if not isinstance(nlp, Language):
        raise TypeError(f"nlp must be a spaCy pipeline, got {nlp!r:.60}.")
    classifiers = {key: pipe for key, pipe in nlp.components if isinstance(pipe, Classifier)}
    if not classifiers:
        raise ValueError('nlp has no classifier. Add one: nlp.add_pipe("hdspace_textcat").')
    if name is None and len(classifiers) == 1:
        (name,) = classifiers
    if name is None or name not in classifiers:
        raise ValueError(f"name must be one of the classifiers {list(classifiers)}, got {name!r}.")
    classifier = classifiers.pop(name)
    for other in classifiers.values():
        if other.labels and other.encoder is classifier.encoder:
            raise ValueError(
                f"The trained classifier {other.name!r} shares the encoder of {name!r}, and other "
                "family weights would invalidate it. Give each classifier its own encoder."
            )
    return classifier


class PipelineCopy:
    """A deep copy of a pipeline, in which one classifier has no examples.

    nlp (Language): The pipeline to copy. It is not modified.
    classifier (Classifier): Its classifier.
    """

    def __init__(self, nlp: Language, classifier: Classifier) -> None:
        self._classifier_name = classifier.name
        self._encoder_name = classifier.encoder.name
        # The memo omits the classifier: copying it would copy, and could retrain, its model.
        self.nlp = deepcopy(nlp, {id(classifier): None})
        configs = self.nlp.config.interpolate()["components"]
        self._encoder_config = dict(configs[self._encoder_name])
        self._classifier_config = {**configs[self._classifier_name], "reject": classifier.reject}
        self._patterns = _get_patterns(self.encoder)
        self.replace_classifier({})

    @property
    def encoder(self) -> Encoder:
        return cast(Encoder, self.nlp.get_pipe(self._encoder_name))

    @property
    def classifier(self) -> Classifier:
        return cast(Classifier, self.nlp.get_pipe(self._classifier_name))

    def list_optional_families(self) -> list[str]:
        """List the available families that are disabled by default, and not by the config."""
        return [
            name
            for name in self.encoder.list_available_families()
            if DEFAULT_WEIGHTS.get(name) == 0 and name not in self._encoder_config["weights"]
        ]

    def replace_encoder(self, weights: Mapping[str, object]) -> None:
        """Replace the encoder with one that has the original config, updated with `weights`."""
        all_weights = {**self._encoder_config["weights"], **weights}
        self._replace_component(self._encoder_name, self._encoder_config | {"weights": all_weights})
        # Those from `add_patterns` are not in the config.
        configured = _get_patterns(self.encoder)
        if added := [pattern for pattern in self._patterns if pattern not in configured]:
            self.encoder.add_patterns(added)

    def replace_classifier(self, settings: Mapping[str, object]) -> None:
        """Replace the classifier with one that has the original config, updated with `settings`."""
        self._replace_component(self._classifier_name, {**self._classifier_config, **settings})

    def _replace_component(self, name: str, config: dict[str, Any]) -> None:
        self.nlp.replace_pipe(name, config.pop("factory"), config=config)


def _get_patterns(encoder: Encoder) -> list[dict]:
    families = dict(zip(encoder.families, encoder.spec.families))
    return getattr(families.get("patterns"), "patterns", [])
