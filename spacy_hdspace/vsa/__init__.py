"""The vector symbolic algebra: spaces, seeds, bundling, binding and cleanup, without spaCy."""

from .algebra import bind, bundle, cosine, pair, sequence
from .cleanup import CleanupMemory
from .space import Space

__all__ = ["CleanupMemory", "Space", "bind", "bundle", "cosine", "pair", "sequence"]
