"""Word spaces by random indexing."""

from .model import WordSpace

__all__ = ["WordSpace"]
