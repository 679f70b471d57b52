"""The settings of a model's architecture, which are saved, and of one training run."""

from dataclasses import dataclass
from typing import Self

from ..serialization import Content
from ..validation import check_choice, check_flags, check_int, check_number
from .corpus import WINDOW_SIZE

MAX_WIDTH = 4096
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """The architecture settings. `LanguageModel` documents them."""

    width: int
    context_size: int
    history: bool
    nonlinearity: str | None
    hidden_width: int
    min_count: int

    def __post_init__(self) -> None:
        check_int("width", self.width, 1, MAX_WIDTH)
        check_int("context_size", self.context_size, 1, WINDOW_SIZE)
        check_flags(history=self.history)
        check_choice("nonlinearity", self.nonlinearity, (None, "tanh", "relu"))
        check_int("hidden_width", self.hidden_width, 1, MAX_WIDTH)
        check_int("min_count", self.min_count, 1)

    @classmethod
    def from_dict(cls, content: Content) -> Self:
        """Restore the result of `to_dict`."""
        return cls(
            width=content["width"],
            context_size=content["context_size"],
            history=content["history"],
            nonlinearity=content["nonlinearity"],
            hidden_width=content["hidden_width"],
            min_count=content["min_count"],
        )

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {
            "width": self.width,
            "context_size": self.context_size,
            "history": self.history,
            "nonlinearity": self.nonlinearity,
            "hidden_width": self.hidden_width,
            "min_count": self.min_count,
        }


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """The training settings. `LanguageModel.train` documents them."""

    epoch_count: int | None
    dropout: float
    seed: int

    def __post_init__(self) -> None:
        if self.epoch_count is not None:
            check_int("epoch_count", self.epoch_count, 1)
        check_number("dropout", self.dropout, 0, 0.9)
        check_int("seed", self.seed, 0, MAX_SEED)
