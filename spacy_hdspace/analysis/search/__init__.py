"""Exact search and duplicate detection over encoded texts."""

from .index import Index
from .searcher import Duplicate, Hit

__all__ = ["Duplicate", "Hit", "Index"]
