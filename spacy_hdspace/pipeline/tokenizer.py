"""`spacy_hdspace.SpaceTokenizer.v1`: a tokenizer that splits at whitespace only."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokenizer import Tokenizer


def make_space_tokenizer() -> Callable[[Language], Tokenizer]:
    """Create the tokenizer factory for `[nlp.tokenizer]`.

    RETURNS (Callable[[Language], Tokenizer]): A function from a pipeline to its tokenizer.
    """
    return lambda nlp: Tokenizer(nlp.vocab)
