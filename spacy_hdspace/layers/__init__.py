"""Thinc layers, and the architectures that spaCy's trainable components take."""
