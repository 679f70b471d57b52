"""spaCy components, extensions, the corpus reader and serialization."""
