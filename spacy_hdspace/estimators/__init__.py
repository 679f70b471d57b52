"""scikit-learn estimators that take texts. Needs the `sklearn` extra."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError(
        "spacy_hdspace.estimators needs scikit-learn: pip install 'spacy_hdspace[sklearn]'."
    ) from error

from .classifier import HDSpaceClassifier
from .vectorizer import HDSpaceVectorizer

__all__ = ["HDSpaceClassifier", "HDSpaceVectorizer"]
