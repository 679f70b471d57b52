"""Rendering of users' text as HTML, for notebooks and reports."""

import html
from collections.abc import Iterable
from typing import NamedTuple

_POSITIVE_RGB = "33,113,181"
_NEGATIVE_RGB = "217,95,2"
_MAX_OPACITY = 0.55


class TokenEffect(NamedTuple):
    """A token's text, its trailing whitespace and its signed effect on a decision."""

    text: str
    whitespace: str
    effect: float


def render_token_highlights(tokens: Iterable[TokenEffect]) -> str:
    """Highlight tokens: blue for a positive effect, orange for a negative one.

    tokens (Iterable[TokenEffect]): The tokens in order. Opacity is relative to the largest effect.
    RETURNS (str): HTML in which all text is escaped.
    """
    tokens = list(tokens)
    scale = max((abs(token.effect) for token in tokens), default=0) or 1
    return "".join(
        f'<span title="{effect:+.3f}" style="border-radius:3px;background:rgba('
        f"{_POSITIVE_RGB if effect > 0 else _NEGATIVE_RGB},"
        f'{_MAX_OPACITY * abs(effect) / scale:.2f})">{html.escape(text)}</span>'
        f"{html.escape(whitespace)}"
        for text, whitespace, effect in tokens
    )
