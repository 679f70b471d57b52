"""The settings of a word space, and their stored form."""

from dataclasses import dataclass
from typing import Any, Self

from ...validation import check_choice, check_int
from .context_vectors import METHODS
from .pair_counts import MAX_WINDOW

# The eigendecompositions of the reflective method take time cubic in the width.
MAX_REFLECTIVE_WIDTH = 2048
MAX_NONZEROS = 64


@dataclass(frozen=True, kw_only=True)
class WordSpaceSettings:
    """The validated arguments of `WordSpace`. `Space` validates the width and the seed."""

    method: str
    width: int
    nonzeros: int
    seed: int
    window: int
    min_count: int

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_int("window", self.window, 1, MAX_WINDOW)
        check_int("min_count", self.min_count, 1, 2**31)
        check_int("nonzeros", self.nonzeros, 2, MAX_NONZEROS)
        if self.method == "reflective":
            check_int("width of the reflective method", self.width, 16, MAX_REFLECTIVE_WIDTH)

    def to_dict(self) -> dict[str, object]:
        """Return the stored form. Its keys are part of the file format."""
        return {
            "method": self.method,
            "width": self.width,
            "nonzeros": self.nonzeros,
            "seed": self.seed,
            "window": self.window,
            "min_count": self.min_count,
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        """Read and validate the stored form."""
        return cls(
            method=content["method"],
            width=content["width"],
            nonzeros=content["nonzeros"],
            seed=content["seed"],
            window=content["window"],
            min_count=content["min_count"],
        )
