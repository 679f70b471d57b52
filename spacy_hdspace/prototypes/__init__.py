"""Training, updating and scoring of label prototypes. This package does not import spaCy."""
