"""The `._.` attributes. Their getters are module-level functions, so workers can unpickle them."""

from typing import NoReturn

import numpy as np
from spacy.tokens import Doc, Span, Token

from ..features.doc_data.context import get_context, set_context
from .classifier.predictions import get_label, get_results
lazy from ..features.doc_data.encoding import compute_hypervector


def register_extensions() -> None:
    """Register the extension attributes on Doc, Span and Token."""
    Doc.set_extension("hd_context", getter=get_context, setter=set_context, force=True)
    Token.set_extension("hv", getter=_get_hypervector, setter=refuse_assignment, force=True)
    for container in (Doc, Span):
        for name, getter in (
            ("hypervector", _get_hypervector),
            ("hd_label", get_label),
            ("hd_results", get_results),
        ):
            container.set_extension(name, getter=getter, setter=refuse_assignment, force=True)


def _get_hypervector(item: Doc | Span | Token) -> np.ndarray:
    # Registering `compute_hypervector` itself would import Numba.
    return compute_hypervector(item)


def refuse_assignment(item: object, value: object) -> NoReturn:
    # Without a setter, spaCy would silently ignore the assignment.
    raise AttributeError("This attribute is computed by spacy_hdspace and cannot be set.")
