"""What both estimators share: their input type, and the pipeline that `fit` creates."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path

import numpy as np
import spacy
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from spacy.language import Language

from ..pipeline.classifier.inputs import materialize_iterable
from ..pipeline.texts import Text

DEFAULT_PIPELINE = "blank:en"
ENCODER_NAME = "hdspace"


class TextEstimator(BaseEstimator):
    """An estimator whose X is one column of texts, and that holds a spaCy pipeline once fitted."""

    nlp: str | Path | Language
    encoder_config: Mapping[str, object] | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _build_pipeline(self) -> Language:
        """Return a new pipeline that has an encoder. The parameters are not modified."""
        if isinstance(self.nlp, Language):
            nlp = deepcopy(self.nlp)
        elif isinstance(self.nlp, str | Path):
            nlp = spacy.load(self.nlp)
        else:
            raise TypeError(
                f'nlp must be a Language, or a name for spacy.load such as "blank:de", got '
                f"{self.nlp!r:.60}."
            )
        if ENCODER_NAME not in nlp.component_names:
            nlp.add_pipe(ENCODER_NAME, config=convert_numpy_scalars(self.encoder_config or {}))
        elif self.encoder_config:
            raise ValueError(
                f"encoder_config cannot be applied, because nlp already has the component "
                f"{ENCODER_NAME!r}. Omit encoder_config, or remove that component."
            )
        return nlp


def convert_numpy_scalars(config: Mapping[str, object]) -> dict[str, object]:
    """Copy a config with built-in scalars, since parameter grids are often NumPy arrays."""
    converted = dict(config)
    for key, value in config.items():
        if isinstance(value, Mapping):
            converted[key] = convert_numpy_scalars(value)
        elif isinstance(value, np.generic):
            converted[key] = value.item()
    return converted


def list_texts(X: Iterable[Text]) -> list[Text]:
    """Convert an iterable of texts, or a data frame or array with one column, to a list."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2:
        return materialize_iterable("X", X)
    if shape[1] != 1:
        raise ValueError(
            f"X must be one column of texts, got shape {shape}. Select the column by name, for "
            "example with a ColumnTransformer."
        )
    return np.asarray(X, dtype=object)[:, 0].tolist()
