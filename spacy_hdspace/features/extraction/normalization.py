"""Normalization of token texts for use as symbols.

It depends on the token's text only, never on lexeme attributes: those are zero in a bare Vocab,
and NORM depends on which lookup tables are loaded.
"""

import unicodedata


def normalize_token(text: str) -> str:
    """Apply NFKC and lower-casing, straighten apostrophes, and strip whitespace."""
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'").strip()
