"""Linguistic analysis and language data that the families share."""
