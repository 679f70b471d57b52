"""Texts as rows of terms, with inverted lists and weights from a collection's statistics."""
